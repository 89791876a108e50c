/// The project's one way to validate UTF-8 and walk through its characters. It rests on utf8proc,
/// so the supervisor, which links no library, cannot use it.
#pragma once

#include <cstddef>
#include <string_view>

namespace tunemq::utf8 {

struct Character {
  std::string_view bytes;
  char32_t code = 0;
  bool valid = true;  ///< If false, this is one stray byte, and `code` is that byte's value.
};

/// Removes the first character from `text`, which must not be empty, and returns it.
Character take_character(std::string_view& text);

/// The number of bytes before the first one that is not valid UTF-8.
[[nodiscard]] std::size_t valid_prefix_size(std::string_view text);
[[nodiscard]] bool is_valid(std::string_view text);

/// The longest start of `text` that has at most `max_bytes` and does not cut a character in two.
[[nodiscard]] std::string_view truncate(std::string_view text, std::size_t max_bytes);

/// Whether a terminal would act on the character instead of showing it: the C0 and C1 controls
/// (with tab and newline), the line and paragraph separators, and the marks that reorder text.
[[nodiscard]] bool is_control(char32_t code);

/// How many terminal columns a printable character takes: 0, 1 or 2.
[[nodiscard]] std::size_t column_width(char32_t code);

}  // namespace tunemq::utf8
