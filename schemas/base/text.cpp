#include "schemas/base/text.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "schemas/codec/json.hpp"

namespace tunemq {
namespace {

template <class... Format>
std::string digits(double number, Format... format) {
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format...).ptr};
}

double to_tenths(double number) { return std::round(number * 10) / 10; }

}  // namespace

std::string format_float(double number) {
  if (std::isnan(number)) return "nan";
  // Python's rule for when to use an exponent, since most trials are Python programs.
  const double size = std::abs(number);
  const bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
  if (!plain) return digits(number, std::chars_format::scientific);
  const std::string text = digits(number, std::chars_format::fixed);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string format_number(double number) {
  if (std::isnan(number)) return "nan";
  const bool whole = number == std::floor(number) && std::abs(number) < 1e15;
  return whole ? digits(number, std::chars_format::fixed)
               : digits(number, std::chars_format::general, 6);
}

std::string format_value(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return *text;
  if (const auto* real = value.get_if<double>()) return format_float(*real);
  if (const auto* whole = value.get_if<std::int64_t>()) return std::to_string(*whole);
  return to_json(value);
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  if (seconds > 0 && seconds < 0.9995) return format_number(std::round(seconds * 1000)) + "ms";
  if (seconds < 59.95) return format_number(to_tenths(seconds)) + "s";

  const auto two_units = [](std::int64_t total, std::int64_t ratio, char large, char small) {
    const std::string head = std::to_string(total / ratio) + large;
    return total % ratio == 0 ? head : head + std::to_string(total % ratio) + small;
  };
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return two_units(whole, 60, 'm', 's');
  if (whole < 86'400) return two_units(whole / 60, 60, 'h', 'm');
  return two_units(whole / 3600, 24, 'd', 'h');
}

std::string format_size(std::int64_t bytes) {
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (size < 1024) return format_number(to_tenths(size)) + unit;
    size /= 1024;
  }
  return format_number(to_tenths(size)) + "TiB";
}

std::string counted(std::int64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::vector<std::string_view> split_text(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace tunemq
