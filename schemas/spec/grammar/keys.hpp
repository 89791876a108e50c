/// The keys of a spec, and the rules that hold between them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schemas/spec/grammar/rule.hpp"
#include "schemas/spec/grammar/scalars.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// Reads each key by itself, and writes and describes them all.
[[nodiscard]] const Rule<Spec>& spec_rule();

/// Validates a whole spec. `default_name` comes before the name of the program or the function.
Result<Spec> read_spec(const Field& document, std::string_view default_name = "");

/// Sets the key at a dotted path in a spec that is not yet validated.
Result<> set_key(Value& document, std::string_view path, Value value);

/// As set_key, for a value that comes from `place`, such as a flag.
Result<> override_key(SpecDraft& spec, const std::string& path, Value value,
                      const std::string& place);

/// Defines a parameter in a spec that is not yet validated, in place of any with that name.
void add_parameter(SpecDraft& spec, const std::string& name, Value parameter,
                   const std::string& place);

/// The file name in `path`, less its last extension.
[[nodiscard]] std::string stem_of(std::string_view path);

/// One amount that a worker needs.
struct NeededAmount {
  std::string path;
  const Quantity* quantity;
  Measure measure;
};
[[nodiscard]] std::vector<NeededAmount> needed_amounts(const Spec& spec);

}  // namespace tunemq::grammar
