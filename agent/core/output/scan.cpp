#include "agent/core/output/scan.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::agent {
namespace {

constexpr bool is_quote(char c) { return c == '"' || c == '\''; }
constexpr bool is_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr char at(std::string_view text, std::size_t index) {
  return index < text.size() ? text[index] : '\0';
}

bool starts_with_folded(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text.substr(0, lower.size()), lower, {}, to_lower);
}

/// The size of the last character of `text` if a name that follows would be joined to it, else 0.
std::size_t joining_size(std::string_view text) {
  const char last = at(text, text.size() - 1);
  const char previous = at(text, text.size() - 2);
  if (is_word(last) || last == '-' || last == '@') return 1;
  if (last == '.' || last == '/') return is_word(previous) ? 1 : 0;  // Not the dots of `wait...`.
  // Letters of two bytes: Latin, Greek, Cyrillic. Longer characters draw bars and boxes.
  const auto lead = static_cast<unsigned char>(previous);
  return is_continuation(last) && lead >= 0xC3 && lead <= 0xDF ? 2 : 0;
}

std::size_t count_digits(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

/// Removes `tensor(`, `np.float64(` and their like.
void unwrap(std::string_view& text) {
  static constexpr auto kWrappers = std::to_array<std::string_view>(
      {"tensor", "array", "devicearray", "float", "int", "bfloat", "decimal", "some", "optional"});
  std::size_t end = 0;
  while (is_word(at(text, end)) || (end > 0 && at(text, end) == '.')) ++end;
  if (at(text, end) != '(') return;
  std::string_view word = text.substr(0, end);
  word.remove_prefix(word.rfind('.') + 1);
  while (!word.empty() && is_digit(word.back())) word.remove_suffix(1);
  const auto matches = [&](std::string_view wrapper) {
    return word.size() == wrapper.size() && starts_with_folded(word, wrapper);
  };
  if (std::ranges::any_of(kWrappers, matches)) text.remove_prefix(end + 1);
}

std::optional<double> consume_decimal(std::string_view& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  const std::string_view taken = text.substr(0, static_cast<std::size_t>(end - text.data()));
  text.remove_prefix(taken.size());
  if (error == std::errc{}) return value;
  return contains(taken, "-") ? 0 : std::numeric_limits<double>::infinity();
}

enum class Lone : std::uint8_t { ambiguous, thousands };

/// `1,234.5` and `1,234,567` are certain. In `1,234` the comma could be a decimal one.
std::optional<double> consume_grouped(std::string_view& text, Lone comma) {
  std::string digits{text.substr(0, count_digits(text))};
  if (digits.size() > 3 || digits.starts_with('0')) return std::nullopt;
  text.remove_prefix(digits.size());
  int groups = 0;
  for (; text.starts_with(',') && is_digit(at(text, 1)); ++groups) {
    if (count_digits(text.substr(1)) != 3) return std::nullopt;
    digits += text.substr(1, 3);
    text.remove_prefix(4);
  }
  const std::size_t fraction = text.starts_with('.') ? count_digits(text.substr(1)) : 0;
  if (groups == 1 && fraction == 0 && comma == Lone::ambiguous) return std::nullopt;
  if (fraction > 0) {
    digits += text.substr(0, fraction + 1);
    text.remove_prefix(fraction + 1);
  }
  std::string_view plain = digits;
  return consume_decimal(plain);
}

std::optional<double> consume_unsigned(std::string_view& text, Lone comma) {
  if (text.starts_with('-')) return std::nullopt;
  const std::size_t digits = count_digits(text);
  if (digits > 0 && at(text, digits) == ',' && is_digit(at(text, digits + 1))) {
    return consume_grouped(text, comma);
  }
  const bool hexadecimal = starts_with_folded(text, "0x");
  const bool spelled = is_letter(at(text, 0));  // nan, inf
  const std::optional<double> value = consume_decimal(text);
  const char next = at(text, 0);
  // Versions, times of day, dates and numbers with dots between their thousands.
  const bool goes_on = contains(".:-_", {&next, 1}) && is_digit(at(text, 1));
  const bool decimal_comma = next == ',' && is_digit(at(text, 1));
  if (hexadecimal || goes_on || decimal_comma || (spelled && is_word(next))) return std::nullopt;
  return value;
}

std::optional<double> step_after(std::string_view line, std::string_view word) {
  for (std::size_t start = 0; start < line.size(); ++start) {
    if (to_lower(line[start]) != word[0] || !starts_with_folded(line.substr(start), word) ||
        joining_size(line.substr(0, start)) > 0) {
      continue;
    }
    std::string_view rest = line.substr(start + word.size());
    const std::size_t gap = rest.find_first_not_of(" \t\u00A0:=[#'\"");
    if (gap == 0 || gap == std::string_view::npos || !is_digit(rest[gap])) continue;
    rest.remove_prefix(gap);
    const std::optional<double> step = consume_unsigned(rest, Lone::thousands);
    // A unit makes it a duration or a share, as in `time per step: 12ms`.
    if (step && std::isfinite(*step) && !is_word(at(rest, 0)) && at(rest, 0) != '%') return step;
  }
  return std::nullopt;
}

/// `[7]` is also how ranks and process ids are shown, so it counts only before a tab or before
/// a name such as `eval-rmse`.
std::optional<double> boosting_round(std::string_view line) {
  if (!consume(line, "[") || count_digits(line) == 0) return std::nullopt;
  const std::optional<double> round = consume_decimal(line);
  if (!consume(line, "]") || !std::isfinite(*round)) return std::nullopt;
  const std::string_view name = trim_start(line.substr(0, line.find(':')));
  const bool hyphenated = contains(name, "-") && !contains(name, " ") && is_letter(name[0]);
  return line.starts_with('\t') || hyphenated ? round : std::nullopt;
}

}  // namespace

bool Pair::is_named(std::string_view name) const {
  if (!before.ends_with(name)) return false;
  const std::string_view rest = before.substr(0, before.size() - name.size());
  return quote != 0 ? rest.ends_with(quote) : joining_size(rest) == 0;
}

std::string_view Pair::name() const {
  const std::string_view reach =
      before.substr(before.size() - std::min(before.size(), limits::kMetricNameBytes));
  if (quote != 0) {
    const std::size_t opening = reach.rfind(quote);
    return opening == std::string_view::npos ? std::string_view{} : reach.substr(opening + 1);
  }
  std::string_view rest = reach;
  while (const std::size_t size = joining_size(rest)) rest.remove_suffix(size);
  return reach.substr(rest.size());
}

std::optional<Pair> next_pair(std::string_view line, std::size_t& from) {
  const auto* found =
      std::find_if(line.begin() + from, line.end(), [](char c) { return c == ':' || c == '='; });
  if (found == line.end()) return std::nullopt;
  from = static_cast<std::size_t>(found - line.begin()) + 1;
  Pair pair{trim_end(line.substr(0, from - 1)), trim_start(line.substr(from))};
  if (!pair.before.empty() && is_quote(pair.before.back())) {
    pair.quote = pair.before.back();
    pair.before.remove_suffix(1);
  }
  return pair;
}

std::optional<double> leading_number(std::string_view text) {
  unwrap(text);
  const char opening = at(text, 0);
  if (is_quote(opening)) text.remove_prefix(1);
  while (consume(text, "[")) text = trim_start(text);
  const bool negative = consume(text, "-") || consume(text, "\u2212");
  if (!negative) consume(text, "+");
  const std::optional<double> value = consume_unsigned(text, Lone::ambiguous);
  const bool several = opening == '[' && !trim_start(text).starts_with(']');
  const bool prose = is_quote(opening) && at(text, 0) != opening && at(text, 0) != '%';
  if (!value || several || prose) return std::nullopt;
  return negative ? -*value : *value;
}

std::optional<double> printed_step(std::string_view line) {
  if (const auto step = step_after(line, "step")) return step;
  if (const auto epoch = step_after(line, "epoch")) return epoch;
  return boosting_round(line);
}

Result<Value> parse_python_json(std::string_view text) {
  if (!contains(text, "NaN") && !contains(text, "Infinity")) return parse_json(text);
  std::string strict;
  bool in_string = false;
  while (!text.empty()) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && consume(text, word)) strict += '"' + std::string(word) + '"';
    }
    if (text.starts_with('"')) in_string = !in_string;
    const std::string_view taken = text.substr(0, text.starts_with('\\') ? 2 : 1);
    strict += taken;
    text.remove_prefix(taken.size());
  }
  return parse_json(strict);
}

std::optional<double> number_in(const Value& value) {
  const auto* text = value.get_if<std::string>();
  return text != nullptr ? leading_number('"' + *text + '"') : value.number();
}

}  // namespace tunemq::agent
