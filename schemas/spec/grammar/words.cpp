#include "schemas/spec/grammar/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"

namespace tunemq::grammar {
namespace {

constexpr std::size_t kShownBytes = 120;
constexpr std::size_t kShownWords = 40;

/// The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) - first + 1);
}

bool is_digit(char character) { return character >= '0' && character <= '9'; }

bool is_word_character(char character) {
  return is_digit(character) || character == '_' || (character >= 'a' && character <= 'z') ||
         (character >= 'A' && character <= 'Z');
}

std::optional<Value> parse_decimal(std::string_view text) {
  const bool has_sign = text.starts_with('+') || text.starts_with('-');
  const std::string_view digits = text.substr(has_sign ? 1 : 0);
  if (digits.empty() || (!is_digit(digits.front()) && digits.front() != '.')) return std::nullopt;
  if (text.starts_with('+')) text = digits;
  if (std::ranges::all_of(digits, is_digit)) return parse_integer(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

Value parse_unquoted(std::string_view text) {
  const std::string word = lowercase(text.substr(0, 6));
  if (word.empty() || word == "~" || word == "null") return {};
  if (word == "true" || word == "false") return word == "true";
  return parse_decimal(text).value_or(text);
}

std::string displayable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [bytes, code, valid] = utf8::take_character(text);
    shown += valid && !utf8::is_control(code) ? bytes : "?";
  }
  return shown;
}

std::string show(const Value& value) {
  std::string shown;
  std::vector<std::string> parts;
  if (const auto* text = value.get_if<std::string>()) {
    shown = fmt::format("'{}'", text->substr(0, kShownBytes));
  } else if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) {
      if (parts.size() < kShownBytes) parts.push_back(show(item));
    }
    shown = fmt::format("[{}]", join(parts, ", "));
  } else if (const auto* map = value.get_if<Map>()) {
    for (const auto& [key, item] : *map) {
      if (parts.size() < kShownBytes) parts.push_back(fmt::format("{}: {}", key, show(item)));
    }
    shown = fmt::format("{{{}}}", join(parts, ", "));
  } else {
    shown = format_value(value);
  }
  if (shown.size() <= kShownBytes) return displayable(shown);
  return displayable(utf8::truncate(shown, kShownBytes)) + "...";
}

std::string alternatives(const Keywords& words) {
  std::string listed;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (index == kShownWords) return listed + ", ...";
    if (index > 0) listed += index + 1 == words.size() ? " or " : ", ";
    listed += words[index];
  }
  return listed;
}

std::string suggest(std::string_view word, const Keywords& known) {
  if (known.empty()) return "there are none";
  const std::string typed = lowercase(word.substr(0, kShownBytes));
  const std::size_t too_far = (typed.size() / 3) + 2;
  std::size_t least = too_far;
  std::string_view nearest;
  for (const std::string_view candidate : known) {
    const std::string other = lowercase(candidate);
    // A word that shares its start with a key, or contains it, counts as near. `num_trials` and
    // `retry` are many edits from the keys that they plainly mean.
    const bool overlaps =
        std::min(typed.size(), other.size()) >= 3 &&
        (typed.substr(0, 4) == other.substr(0, 4) || typed.find(other) != std::string::npos ||
         other.find(typed) != std::string::npos);
    const std::size_t distance =
        std::min(edit_distance(typed, other), overlaps ? too_far - 1 : too_far);
    if (distance < least && distance < std::max<std::size_t>(typed.size(), 2)) {
      least = distance;
      nearest = candidate;
    }
  }
  if (nearest.empty()) return "expected " + alternatives(known);
  return fmt::format("did you mean '{}'?", nearest);
}

}  // namespace tunemq::grammar
