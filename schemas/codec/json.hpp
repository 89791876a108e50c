/// Writes and reads JSON text.
#pragma once

#include <string>
#include <string_view>

#include "../base/result.hpp"
#include "../base/value.hpp"

namespace tunemq {

struct Node;

/// Strict JSON on one line, or indented by `indent` spaces. A number that is not finite becomes
/// null, and invalid UTF-8 becomes U+FFFD.
[[nodiscard]] std::string to_json(const Value& value, int indent = -1);
[[nodiscard]] std::string to_json(const Node& node, int indent = -1);

/// Reads strict JSON, within the bounds of limits.hpp. Of duplicate keys the last wins.
Result<Value> parse_json(std::string_view text);

}  // namespace tunemq
