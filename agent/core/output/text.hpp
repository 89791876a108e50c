/// Small tools for text that a trial wrote, which may be anything.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tunemq::agent {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char to_lower(char c) { return is_letter(c) ? static_cast<char>(c | 0x20) : c; }
/// A byte of UTF-8 that is not the first of its character.
constexpr bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

/// Trimmed like any other space. French puts one before a colon.
inline constexpr std::string_view kNoBreakSpace = "\u00A0";

constexpr std::string_view trim_start(std::string_view text) {
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}
constexpr std::string_view trim_end(std::string_view text) {
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}
constexpr std::string_view trim(std::string_view text) { return trim_end(trim_start(text)); }

/// Removes `prefix` if `text` starts with it, and says whether it did.
constexpr bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Without their trailing spaces.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

/// Valid UTF-8 with no control character but tabs and newlines; `...` stands for what lies past
/// `limit` bytes.
[[nodiscard]] std::string printable(std::string_view text, std::size_t limit);

}  // namespace tunemq::agent
