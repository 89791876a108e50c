#include "schemas/base/utf8.hpp"

#include <utf8proc.h>

namespace tunemq::utf8 {

Character take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const Character character =
      size > 0 ? Character{text.substr(0, size), static_cast<char32_t>(code)}
               : Character{text.substr(0, 1), static_cast<unsigned char>(text.front()), false};
  text.remove_prefix(character.bytes.size());
  return character;
}

std::size_t valid_prefix_size(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    if (!take_character(rest).valid) return offset;
  }
  return text.size();
}

bool is_valid(std::string_view text) { return valid_prefix_size(text) == text.size(); }

std::string_view truncate(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  // Every byte of a character but its first has the form 10xxxxxx.
  std::size_t end = max_bytes;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return text.substr(0, end);
}

bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t column_width(char32_t code) {
  return static_cast<std::size_t>(utf8proc_charwidth(static_cast<utf8proc_int32_t>(code)));
}

}  // namespace tunemq::utf8
