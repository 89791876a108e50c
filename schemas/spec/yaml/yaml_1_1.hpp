/// The unquoted scalars that YAML 1.1 reads differently from YAML 1.2. W&B reads sweep files with
/// PyYAML, which follows YAML 1.1.
#pragma once

#include <optional>
#include <string_view>

#include "schemas/base/value.hpp"

namespace tunemq::formats {

/// The value of `no`, `on`, `250_000`, `1_000.5`, `0x10`, `0b11`, `010` (eight) or `1:30` (ninety).
/// For any other text, such as `1e-5`, which W&B too takes for a number in the end, nothing.
[[nodiscard]] std::optional<Value> parse_yaml_1_1_scalar(std::string_view text);

}  // namespace tunemq::formats
