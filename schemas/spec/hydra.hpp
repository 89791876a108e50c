/// Values in the grammar of Hydra's command-line overrides.
#pragma once

#include <string>

#include "schemas/base/value.hpp"

namespace tunemq {

/// The text after `name=` that Hydra reads back as `value`, with the same type.
[[nodiscard]] std::string hydra_literal(const Value& value);

}  // namespace tunemq
