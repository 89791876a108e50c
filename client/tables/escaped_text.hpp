/// Makes users' text safe to print. Parameters, logs and errors may come from anyone, and a
/// terminal would obey the control characters in them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tunemq {

enum class Escapes : std::uint8_t {
  plain,  ///< `\x1b`
  json,   ///< `\u001b`
};

/// Spells out invalid UTF-8, and the control characters that are not in `kept`.
[[nodiscard]] std::string escape_controls(std::string_view text, std::string_view kept,
                                          Escapes escapes = Escapes::plain);

}  // namespace tunemq
