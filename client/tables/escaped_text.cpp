#include "client/tables/escaped_text.hpp"

#include <fmt/format.h>

#include "schemas/base/utf8.hpp"

namespace tunemq {

std::string escape_controls(std::string_view text, std::string_view kept, Escapes escapes) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    // Nearly all text is printable ASCII, which needs no decoding.
    if (const char first = text.front(); first >= ' ' && first <= '~') {
      safe += first;
      text.remove_prefix(1);
      continue;
    }
    const auto [bytes, code, valid] = utf8::take_character(text);
    if (valid && (!utf8::is_control(code) || kept.find(bytes) != std::string_view::npos)) {
      safe += bytes;
    } else if (code == '\n' || code == '\t') {
      safe += code == '\n' ? "\\n" : "\\t";
    } else if (escapes == Escapes::plain && bytes.size() == 1) {
      safe += fmt::format("\\x{:02x}", std::uint32_t{code});
    } else {
      safe += fmt::format("\\u{:04x}", std::uint32_t{code});
    }
  }
  return safe;
}

}  // namespace tunemq
