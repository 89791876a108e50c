/// Converts a Value to and from MessagePack. For structs, see codec.hpp.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "../base/result.hpp"
#include "../base/value.hpp"

namespace tunemq {

/// MessagePack in which every float is a float64, so that `1.0` stays a float.
[[nodiscard]] std::string pack(const Value& value);

/// Reads exactly one value, within the bounds of limits.hpp.
Result<Value> unpack(std::string_view bytes);

/// Splits values that were packed one after another. If the rest cannot be parsed, it is returned
/// as the last piece.
[[nodiscard]] std::vector<std::string_view> split_packed(std::string_view bytes);

}  // namespace tunemq
