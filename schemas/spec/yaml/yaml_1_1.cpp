#include "schemas/spec/yaml/yaml_1_1.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
namespace {

std::optional<Value> integer_in_base(std::string_view digits, int base, int sign) {
  std::int64_t number = 0;
  const auto error = std::from_chars(digits.begin(), digits.end(), number, base).ec;
  return error == std::errc{} ? std::optional<Value>(sign * number) : std::nullopt;
}

/// `1:30` is 90, and `1:30.5` is 90.5.
std::optional<Value> number_in_base_60(std::string_view digits, int sign) {
  const bool is_float = digits.find('.') != std::string_view::npos;
  double number = 0;
  while (!digits.empty()) {
    const std::string_view part = digits.substr(0, digits.find(':'));
    number = (number * 60) + grammar::parse_unquoted(part).number().value_or(HUGE_VAL);
    digits.remove_prefix(std::min(part.size() + 1, digits.size()));
  }
  if (number >= 0x1p53) return std::nullopt;
  return is_float ? Value(sign * number) : Value(sign * std::llround(number));
}

}  // namespace

std::optional<Value> parse_yaml_1_1_scalar(std::string_view text) {
  static const RE2 kTrue("yes|Yes|YES|on|On|ON");
  static const RE2 kFalse("no|No|NO|off|Off|OFF");
  static const RE2 kBinary("[-+]?0b[01_]+");
  static const RE2 kOctal("[-+]?0[0-7_]+");
  // Digits after a zero that are not octal, such as `09`, are text.
  static const RE2 kLeadingZero(R"([-+]?0\d+)");
  static const RE2 kHexadecimal("[-+]?0x[0-9a-fA-F_]+");
  static const RE2 kBase60(R"([-+]?([1-9][0-9_]*(:[0-5]?\d)+|\d[0-9_]*(:[0-5]?\d)+\.[0-9_]*))");
  static const RE2 kDecimal(R"([-+]?[1-9][0-9_]*|([-+]?\d[0-9_]*\.|\.\d)[0-9_]*([eE][-+]\d+)?)");
  const auto matches = [&](const RE2& pattern) {
    return RE2::FullMatch({text.data(), text.size()}, pattern);
  };
  if (matches(kTrue) || matches(kFalse)) return matches(kTrue);

  std::string number(text);
  std::erase(number, '_');
  if (matches(kDecimal)) return grammar::parse_decimal(number);
  const int sign = number.starts_with('-') ? -1 : 1;
  if (number.starts_with('-') || number.starts_with('+')) number.erase(0, 1);
  if (matches(kBinary)) return integer_in_base(number.substr(2), 2, sign);
  if (matches(kOctal)) return integer_in_base(number, 8, sign);
  if (matches(kHexadecimal)) return integer_in_base(number.substr(2), 16, sign);
  if (matches(kLeadingZero)) return Value(text);
  return matches(kBase60) ? number_in_base_60(number, sign) : std::nullopt;
}

}  // namespace tunemq::formats
