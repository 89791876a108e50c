#include "agent/core/output/scan/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kMinusSign = "\u2212";

std::size_t count_digits(std::string_view text) {
  std::size_t count = 0;
  while (is_digit(char_at(text, count))) ++count;
  return count;
}

/// Removes `tensor(`, `np.float64(` and their like.
void skip_wrapper(std::string_view& text) {
  static constexpr auto kWrappers = std::to_array<std::string_view>(
      {"tensor", "array", "devicearray", "float", "int", "bfloat", "decimal", "some", "optional"});
  std::size_t end = 0;
  while (is_word(char_at(text, end)) || (end > 0 && char_at(text, end) == '.')) ++end;
  if (char_at(text, end) != '(') return;
  std::string_view word = text.substr(0, end);
  word.remove_prefix(word.rfind('.') + 1);
  while (!word.empty() && is_digit(word.back())) word.remove_suffix(1);
  if (is_one_of(word, kWrappers)) text.remove_prefix(end + 1);
}

/// A number as C writes it. One that is out of range is 0 or infinite.
std::optional<double> take_decimal(std::string_view& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  const std::string_view taken = text.substr(0, static_cast<std::size_t>(end - text.data()));
  text.remove_prefix(taken.size());
  if (error == std::errc{}) return value;
  return contains(taken, "-") ? 0 : kInfinity;
}

/// What the comma of `1,234` is. Those of `1,234.5` and `1,234,567` always separate thousands.
enum class LoneComma : std::uint8_t { ambiguous, thousands };

std::optional<double> take_grouped(std::string_view& text, LoneComma comma) {
  std::string digits{text.substr(0, count_digits(text))};
  if (digits.size() > 3 || digits.starts_with('0')) return std::nullopt;
  text.remove_prefix(digits.size());
  int groups = 0;
  for (; text.starts_with(',') && is_digit(char_at(text, 1)); ++groups) {
    if (count_digits(text.substr(1)) != 3) return std::nullopt;
    digits += text.substr(1, 3);
    text.remove_prefix(4);
  }
  const std::size_t fraction = text.starts_with('.') ? count_digits(text.substr(1)) : 0;
  if (groups == 1 && fraction == 0 && comma == LoneComma::ambiguous) return std::nullopt;
  if (fraction > 0) {
    digits += text.substr(0, fraction + 1);
    text.remove_prefix(fraction + 1);
  }
  std::string_view plain = digits;
  return take_decimal(plain);
}

/// Whether `rest`, which follows some digits, makes them part of a version, a time of day, a date
/// or a number with other separators.
bool continues_number(std::string_view rest) {
  const char next = char_at(rest, 0);
  if (next == '.' || next == ':' || next == '-' || next == '_' || next == ',') {
    return is_digit(char_at(rest, 1));
  }
  constexpr std::string_view kNarrowSpace = "\u202F";
  const bool may_group = consume(rest, "'") || consume(rest, kNarrowSpace);
  return may_group && count_digits(rest) == 3;
}

std::optional<double> take_digits(std::string_view& text, LoneComma comma) {
  const std::size_t digits = count_digits(text);
  if (digits > 0 && char_at(text, digits) == ',' && is_digit(char_at(text, digits + 1))) {
    return take_grouped(text, comma);
  }
  if (digits == 1 && starts_with_folded(text, "0x")) return std::nullopt;
  const std::optional<double> value = take_decimal(text);
  return continues_number(text) ? std::nullopt : value;
}

/// `nan` and `inf` in any case, Julia's `NaN32`, YAML's `.nan`, Lisp's `nan.0` and `∞`.
std::optional<double> take_not_finite(std::string_view& text) {
  if (consume(text, "\u221E")) return kInfinity;
  consume(text, ".");
  if (!is_letter(char_at(text, 0))) return std::nullopt;
  const std::optional<double> value = take_decimal(text);
  for (const std::string_view suffix : {"16", "32", "64", "f", ".0"}) {
    if (consume(text, suffix)) break;
  }
  return is_word(char_at(text, 0)) ? std::nullopt : value;
}

/// `-5` or `⁻⁵`, returned as the former. Empty if `text` starts with neither.
std::string take_power(std::string_view& text, bool superscript) {
  using Spellings = std::array<std::string_view, 12>;
  static constexpr Spellings kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹", "⁻", "⁺"};
  static constexpr Spellings kPlain{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "-", "+"};
  const Spellings& spellings = superscript ? kRaised : kPlain;
  std::string power;
  if (consume(text, spellings[10]) || consume(text, kMinusSign)) {
    power = "-";
  } else {
    consume(text, spellings[11]);
  }
  for (std::size_t digit = 0; digit < 10;) {
    const bool found = consume(text, spellings.at(digit));
    if (found) power += kPlain.at(digit);
    digit = found ? 0 : digit + 1;
  }
  return power == "-" ? "" : power;
}

/// An exponent that C does not know: Julia's `f-5`, Fortran's `D-05` and `Q-05`, `×10^-5`, `*^-5`.
/// If `text` starts with one, removes it and returns its power of ten.
std::string take_foreign_exponent(std::string_view& text, std::string_view mantissa) {
  std::string_view rest = text;
  std::string power;
  const char letter = to_lower(char_at(rest, 0));
  if (letter == 'f' || letter == 'd' || letter == 'q') {
    rest.remove_prefix(1);
    // Those languages always print a point. Without one, `3d2` could be anything.
    if (contains(mantissa, ".")) power = take_power(rest, false);
  } else if (consume(rest, "*^")) {
    power = take_power(rest, false);
  } else {
    consume(rest, " ");
    if (!consume(rest, "x") && !consume(rest, "*") && !consume(rest, "\u00D7") &&
        !consume(rest, "\u00B7")) {
      return {};
    }
    consume(rest, " ");
    if (!consume(rest, "10")) return {};
    const bool has_operator = consume(rest, "^") || consume(rest, "**");
    power = take_power(rest, !has_operator);
  }
  if (!power.empty()) text = rest;
  return power;
}

std::optional<double> take_unsigned(std::string_view& text) {
  if (!is_digit(char_at(text, text.starts_with('.') ? 1 : 0))) return take_not_finite(text);
  const std::string_view start = text;
  const std::optional<double> value = take_digits(text, LoneComma::ambiguous);
  if (!value) return std::nullopt;
  if (text.empty() || text[0] == ',') return value;
  const std::string_view mantissa = start.substr(0, start.size() - text.size());
  if (mantissa == "1." && text.starts_with('#')) {  // Microsoft's C library: `1.#INF`, `1.#QNAN`.
    const bool infinite = text.starts_with("#INF");
    text.remove_prefix(1);
    while (is_word(char_at(text, 0))) text.remove_prefix(1);
    return infinite ? kInfinity : kNotANumber;
  }
  if (text.starts_with('^')) return std::nullopt;
  const std::string power = take_foreign_exponent(text, mantissa);
  if (power.empty()) return value;
  // Going through text rounds once, so `8.5f-5` is exactly what `8.5e-5` is.
  const std::string spelled = fmt::format("{}e{}", mantissa, power);
  std::string_view unread = spelled;
  const std::optional<double> scaled = take_decimal(unread);
  return unread.empty() ? scaled : std::nullopt;
}

struct TimeUnit {
  std::string_view symbol;
  double seconds;
  std::array<std::string_view, 5> other_spellings;
};

const TimeUnit* find_time_unit(std::string_view word) {
  static constexpr auto kUnits = std::to_array<TimeUnit>({
      {"s", 1, {"sec", "secs", "second", "seconds"}},
      {"ms", 1e-3, {"msec", "msecs", "millis", "millisecond", "milliseconds"}},
      {"us", 1e-6, {"\u00B5s", "\u03BCs", "usec", "microsecond", "microseconds"}},
      {"ns", 1e-9, {"nsec", "nanosecond", "nanoseconds"}},
      {"min", 60, {"mins", "minute", "minutes"}},
      {"m", 60, {}},  // By itself it could also be metres or thousandths, so it keeps its symbol.
      {"h", 3600, {"hr", "hrs", "hour", "hours"}},
      {"d", 86'400, {"day", "days"}},
  });
  if (word.empty()) return nullptr;
  const auto* found = std::ranges::find_if(kUnits, [&](const TimeUnit& unit) {
    return word == unit.symbol || std::ranges::count(unit.other_spellings, word) > 0;
  });
  return found == kUnits.end() ? nullptr : found;
}

/// Whether a word that stands apart from a number is its unit, and not the next word of the line.
bool is_known_unit(std::string_view word) {
  static constexpr auto kBases = std::to_array<std::string_view>(
      {"b", "byte", "bytes", "bit", "bits", "bps", "hz", "w", "wh", "j", "flops", "op", "ops"});
  if (const std::size_t slash = word.find('/'); slash != std::string_view::npos) {
    return find_time_unit(word.substr(slash + 1)) != nullptr ||
           is_known_unit(word.substr(0, slash));
  }
  if (word == "%" || find_time_unit(word) != nullptr || is_one_of(word, kBases)) return true;
  if (word.empty() || !contains("kKMGTmun", word.substr(0, 1))) return false;
  if (word.size() == 1) return contains("kKMG", word);
  return is_one_of(word.substr(word[1] == 'i' ? 2 : 1), kBases);
}

/// The letters, slashes and micro signs at the start of `text`, or a percent sign.
std::string_view leading_unit_word(std::string_view text) {
  if (text.starts_with('%')) return text.substr(0, 1);
  std::string_view rest = text;
  while (true) {
    const bool is_inner_slash = rest.size() < text.size() && rest.starts_with('/');
    if (is_letter(char_at(rest, is_inner_slash ? 1 : 0))) {
      rest.remove_prefix(1);
    } else if (!consume(rest, "\u00B5") && !consume(rest, "\u03BC")) {
      return text.substr(0, text.size() - rest.size());
    }
  }
}

/// Whether `text` is the rest of a name and then its separator, as `_loss=0.3` is.
bool ends_a_name(std::string_view text) {
  std::size_t end = 0;
  while (is_word(char_at(text, end))) ++end;
  return char_at(text, end) == '=' || char_at(text, end) == ':';
}

/// Adds the smaller parts of a duration, as in `1h30m` or `2 min 3 s`, to its first part.
void add_duration_parts(PrintedNumber& number, const TimeUnit* unit) {
  double seconds = number.value * unit->seconds;
  while (true) {
    std::string_view rest = number.rest;
    // After seconds, a comma more likely starts another measurement.
    if (unit->seconds > 1) consume(rest, ",");
    consume(rest, " and");
    for (int spaces = 0; spaces < 2; ++spaces) consume(rest, " ");
    const std::optional<double> part =
        is_digit(char_at(rest, 0)) ? take_decimal(rest) : std::nullopt;
    const TimeUnit* smaller = part ? find_time_unit(take_unit(rest)) : nullptr;
    if (smaller == nullptr || smaller->seconds >= unit->seconds) return;
    seconds += *part * smaller->seconds;
    unit = smaller;
    number = {seconds, number.text, "s", rest};
  }
}

/// Whether digits that belong to the value follow its unit: `3k5`, `1h30`, `1 day, 2:03:04`.
bool has_unread_digits(const PrintedNumber& number) {
  if (number.unit.empty() || number.unit == "%") return false;
  std::string_view rest = number.rest;
  if (number.unit == "d") consume(rest, ", ");
  return is_digit(char_at(rest, 0));
}

}  // namespace

bool PrintedNumber::is_whole() const {
  return std::ranges::none_of(text, [](char c) { return c == '.' || is_letter(c); }) &&
         std::isfinite(value);
}

double PrintedNumber::rounding() const {
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos || !std::isfinite(value)) return 0;
  const std::size_t decimals = count_digits(text.substr(point + 1));
  const bool has_exponent = point + 1 + decimals < text.size();
  // A little over a half, since the subtraction that this is compared with also rounds.
  double half_digit = 0.501;
  for (std::size_t digit = 0; digit < decimals; ++digit) half_digit /= 10;
  return has_exponent ? half_digit * std::abs(value) : half_digit;
}

bool PrintedNumber::could_be(double other) const {
  if (!std::isfinite(value) || !std::isfinite(other)) {
    return !std::isfinite(value) && !std::isfinite(other);
  }
  return std::abs(value - other) <= std::min(rounding(), std::abs(value) / 20);
}

std::string_view take_unit(std::string_view& text) {
  if (text.empty()) return {};
  std::string_view rest = text;
  const bool stands_apart = consume(rest, " ") || consume(rest, kNoBreakSpace);
  const std::string_view word = leading_unit_word(rest);
  rest.remove_prefix(word.size());
  if (word.empty() || (stands_apart && (is_word(char_at(rest, 0)) || ends_a_name(rest)))) return {};
  const TimeUnit* time = find_time_unit(word);
  // Output with no newline runs into the next name, as in `loss=0.3acc=0.9`.
  if (time == nullptr && word != "%" && ends_a_name(rest)) return {};
  if (stands_apart) {
    // In `loss 0.3 ms/batch 12`, the word is the name of the next number.
    const bool names_next = contains(word, "/") && is_digit(char_at(rest, 1)) && rest[0] == ' ';
    if (names_next || !is_known_unit(word)) return {};
  }
  text = rest;
  return time != nullptr ? time->symbol : word;
}

std::optional<PrintedNumber> read_number(std::string_view text) {
  if (is_letter(char_at(text, 0))) skip_wrapper(text);
  const char opening = char_at(text, 0);
  if (is_quote(opening)) text.remove_prefix(1);
  while (consume(text, "[")) text = trim_start(text);
  const std::string_view start = text;
  const bool negative = consume(text, "-") || consume(text, kMinusSign);
  if (!negative) consume(text, "+");
  const std::optional<double> value = take_unsigned(text);
  const bool is_list = opening == '[' && !trim_start(text).starts_with(']');
  const bool is_prose = is_quote(opening) && !text.starts_with(opening) && !text.starts_with('%');
  if (!value || is_list || is_prose) return std::nullopt;

  PrintedNumber number{.value = *value, .text = start.substr(0, start.size() - text.size())};
  number.unit = take_unit(text);
  number.rest = text;
  if (const TimeUnit* time = find_time_unit(number.unit); time != nullptr && number.is_whole()) {
    add_duration_parts(number, time);
  }
  if (has_unread_digits(number)) return std::nullopt;
  if (negative) number.value = -number.value;
  return number;
}

std::optional<double> take_count(std::string_view& text) {
  if (!is_digit(char_at(text, 0))) return std::nullopt;
  const std::optional<double> count = take_digits(text, LoneComma::thousands);
  return count && std::isfinite(*count) ? count : std::nullopt;
}

bool starts_with_placeholder(std::string_view text) {
  static constexpr auto kPlaceholders = std::to_array<std::string_view>(
      {"na", "n/a", "none", "null", "nil", "nothing", "missing", "undefined", "undef", "nat",
       "indeterminate", "nanq", "nans", "qnan", "snan"});
  if (text.starts_with("***")) return true;  // Fortran, for a number too wide for its field.
  if (!text.empty() && (is_quote(text[0]) || text[0] == '<' || text[0] == '#')) {
    text.remove_prefix(1);
  }
  return is_one_of(leading_unit_word(text), kPlaceholders);
}

}  // namespace tunemq::agent
