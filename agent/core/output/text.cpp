#include "agent/core/output/text.hpp"

#include <tuple>

#include "schemas/base/utf8.hpp"

namespace tunemq::agent {

std::string lower_case(std::string_view text) {
  std::string lower(text.size(), ' ');
  std::ranges::transform(text, lower.begin(), to_lower);
  return lower;
}

bool is_worded_alike(std::string_view first, std::string_view second) {
  const auto* left = first.begin();
  const auto* right = second.begin();
  const auto is_numeric = [](char c) { return is_digit(c) || c == '.' || c == '-' || c == ' '; };
  while (true) {
    std::tie(left, right) = std::mismatch(left, first.end(), right, second.end());
    if (left != first.end() && is_numeric(*left)) {
      ++left;
    } else if (right != second.end() && is_numeric(*right)) {
      ++right;
    } else {
      return left == first.end() && right == second.end();
    }
  }
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(trim_end(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string printable(std::string_view text, std::size_t limit) {
  std::string result;
  while (!text.empty()) {
    const utf8::Character character = utf8::take_character(text);
    const std::string_view bytes = character.valid ? character.bytes : "\uFFFD";
    if (result.size() + bytes.size() > limit) return result + "...";
    const bool is_layout = character.code == '\t' || character.code == '\n';
    if (!character.valid || is_layout || !utf8::is_control(character.code)) result += bytes;
  }
  return result;
}

std::string_view last_bytes(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return text;
  // Walking starts before the cut, far enough to take in the character that it may fall in.
  constexpr std::size_t kLongestCharacter = 4;
  text.remove_prefix(text.size() - std::min(text.size(), limit + kLongestCharacter));
  while (text.size() > limit) utf8::take_character(text);
  return text;
}

}  // namespace tunemq::agent
