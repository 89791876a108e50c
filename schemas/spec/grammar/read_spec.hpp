/// Validates a whole spec: each key by its own rule, and then the rules that involve several keys.
#pragma once

#include <string_view>

#include "schemas/spec/grammar/field.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// A spec with no `name` gets `default_name`, or else the name of its program or function.
Result<Spec> read_spec(const Field& document, std::string_view default_name = "");

}  // namespace tunemq::grammar
