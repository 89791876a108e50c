#include "agent/core/output/text.hpp"

#include <algorithm>

namespace tunemq::agent {
namespace {

/// The bytes in the first character, or 0 if it is not well formed (RFC 3629, section 4).
std::size_t character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  const std::size_t size = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (text.size() < size || !std::ranges::all_of(text.substr(1, size - 1), is_continuation)) {
    return 0;
  }
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (first == 0xE0 && second < 0xA0) || (first == 0xF0 && second < 0x90);
  const bool unassigned = (first == 0xED && second > 0x9F) || (first == 0xF4 && second > 0x8F);
  return overlong || unassigned ? 0 : size;
}

bool is_control(std::string_view character) {
  const auto last = static_cast<unsigned char>(character.back());
  if (character.size() == 1) return (last < 0x20 && last != '\t' && last != '\n') || last == 0x7F;
  return character[0] == '\xC2' && last < 0xA0;
}

}  // namespace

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
    const std::size_t size = character_size(text);
    const std::string_view character = size == 0 ? "\uFFFD" : text.substr(0, size);
    if (result.size() + character.size() > limit) return result + "...";
    if (!is_control(character)) result += character;
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

}  // namespace tunemq::agent
