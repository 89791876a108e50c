/// Small tools for text that a trial wrote, which may be anything.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tunemq::agent {

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }
constexpr char to_lower(char c) { return is_letter(c) ? static_cast<char>(c | 0x20) : c; }

/// NUL if `index` is outside the text.
constexpr char char_at(std::string_view text, std::size_t index) {
  return index < text.size() ? text[index] : '\0';
}

/// Where `part`, which is a view into `text`, starts.
constexpr std::size_t offset_in(std::string_view text, std::string_view part) {
  return static_cast<std::size_t>(part.data() - text.data());
}

/// Trimmed like any other space. French puts one before a colon.
inline constexpr std::string_view kNoBreakSpace = "\u00A0";

constexpr std::string_view trim_start(std::string_view text) {
  while (!text.empty() &&
         (is_space(text.front()) || (!is_ascii(text.front()) && text.starts_with(kNoBreakSpace)))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}
constexpr std::string_view trim_end(std::string_view text) {
  while (!text.empty() &&
         (is_space(text.back()) || (!is_ascii(text.back()) && text.ends_with(kNoBreakSpace)))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}
constexpr std::string_view trim(std::string_view text) { return trim_end(trim_start(text)); }

/// Removes `prefix` if `text` starts with it, and says whether it did.
/// Inlined, most calls cost one comparison of a byte with a constant.
[[gnu::always_inline]] constexpr bool consume(std::string_view& text, std::string_view prefix) {
  if (!prefix.empty() && (text.empty() || text[0] != prefix[0])) return false;
  if (prefix.size() > 1 && !text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes the upright line between two cells of a table, and says whether there was one.
constexpr bool take_cell_border(std::string_view& text) {
  return consume(text, "|") || consume(text, "│") || consume(text, "┃");
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// These three ignore the case of `text`. What it is compared with must be in lower case.
constexpr bool equals_folded(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, to_lower);
}
constexpr bool starts_with_folded(std::string_view text, std::string_view lower) {
  return equals_folded(text.substr(0, lower.size()), lower);
}
constexpr bool is_one_of(std::string_view text, std::span<const std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return equals_folded(text, word); });
}

[[nodiscard]] std::string lower_case(std::string_view text);

/// Whether they differ only in their numbers, as two lines from one print statement do.
[[nodiscard]] bool is_worded_alike(std::string_view first, std::string_view second);

/// Without their trailing spaces.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

/// Valid UTF-8 with no control character but tabs and newlines; `...` stands for what lies past
/// `limit` bytes.
[[nodiscard]] std::string printable(std::string_view text, std::size_t limit);

/// The longest end of `text` that has at most `limit` bytes and does not cut a character in two.
[[nodiscard]] std::string_view last_bytes(std::string_view text, std::size_t limit);

}  // namespace tunemq::agent
