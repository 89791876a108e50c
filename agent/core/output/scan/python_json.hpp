/// Reads JSON as Python writes it, for printed lines and for the report socket.
#pragma once

#include <optional>
#include <string_view>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::agent {

/// A bare `NaN`, `Infinity` or `-Infinity`, which JSON lacks, is read as that text.
Result<Value> parse_python_json(std::string_view text);

/// The value as a number, if it is one or is text that spells one.
[[nodiscard]] std::optional<double> number_in(const Value& value);

}  // namespace tunemq::agent
