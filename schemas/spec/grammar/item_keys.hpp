/// Reads and checks the keys that give a batch its items: `each`, `glob` and `columns`.
#pragma once

#include <vector>

#include "schemas/spec/grammar/rule.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// A map from names to files or patterns, which keeps its order.
[[nodiscard]] Rule<std::vector<ItemSource>> item_sources();

/// Refuses a name that is in use, and any search that cannot give each item the same grid.
Result<> check_item_keys(const Spec& spec, const SourceMap& source_map);

}  // namespace tunemq::grammar
