#include "schemas/base/quantities.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "schemas/spec/grammar/words.hpp"

namespace tunemq {
namespace {

using grammar::show;

struct Unit {
  std::string_view name;
  double size;
};

/// A century, which keeps a deadline within what a clock's 64 bits of nanoseconds can hold.
constexpr double kLongestDuration = 100 * 365 * 86'400.0;
constexpr double kLargestSize = 0x1p53;

/// In milliseconds, so that every factor is exact.
constexpr auto kTimeUnits =
    std::to_array<Unit>({{"d", 864e5}, {"h", 36e5}, {"m", 6e4}, {"s", 1e3}, {"ms", 1}});
constexpr auto kTimeWords = std::to_array<Unit>({{"day", 864e5},
                                                 {"hour", 36e5},
                                                 {"hr", 36e5},
                                                 {"minute", 6e4},
                                                 {"min", 6e4},
                                                 {"second", 1e3},
                                                 {"sec", 1e3}});
constexpr auto kSizeUnits = std::to_array<Unit>({{"TiB", 0x1p40},
                                                 {"TB", 1e12},
                                                 {"GiB", 0x1p30},
                                                 {"GB", 1e9},
                                                 {"MiB", 0x1p20},
                                                 {"MB", 1e6},
                                                 {"KiB", 0x1p10},
                                                 {"kB", 1e3},
                                                 {"B", 1}});

std::optional<double> unit_size(std::span<const Unit> units, std::string_view name) {
  for (const Unit& unit : units) {
    if (grammar::lowercase(unit.name) == name) return unit.size;
  }
  return std::nullopt;
}

std::optional<double> time_unit_size(const std::string& name) {
  if (const auto size = unit_size(kTimeUnits, name)) return size;
  return unit_size(kTimeWords, name.ends_with('s') ? name.substr(0, name.size() - 1) : name);
}

std::optional<double> byte_unit_size(const std::string& name) {
  if (const auto size = unit_size(kSizeUnits, name)) return size;
  return unit_size(kSizeUnits, name + (name.ends_with('i') ? "b" : "ib"));
}

/// Takes one number and its unit off the front of `text`, and multiplies them.
std::optional<double> take_term(std::string_view& text, auto size_of) {
  const auto take = [&](std::size_t end) {
    const std::string_view taken = text.substr(0, end);
    text = grammar::trim(text.substr(taken.size()));
    return taken;
  };
  const auto count = grammar::parse_decimal(take(text.find_first_not_of("0123456789.")));
  const std::string_view unit = take(text.find_first_of("0123456789. "));
  const auto size = size_of(grammar::lowercase(unit));
  if (!count || unit.empty() || !size) return std::nullopt;
  return *count->number() * *size;
}

std::optional<double> bare_number(const Value& value) {
  const auto* text = value.get_if<std::string>();
  if (text == nullptr) return value.number();
  return grammar::parse_decimal(grammar::trim(*text)).value_or(Value{}).number();
}

std::string_view text_of(const Value& value) {
  const auto* text = value.get_if<std::string>();
  return text == nullptr ? "" : grammar::trim(*text);
}

std::optional<double> seconds_in(const Value& value) {
  if (const auto seconds = bare_number(value)) return seconds;
  std::string_view text = text_of(value);
  double milliseconds = 0;
  do {
    const auto term = take_term(text, time_unit_size);
    if (!term) return std::nullopt;
    milliseconds += *term;
  } while (!text.empty());
  return milliseconds / 1000;
}

std::optional<double> bytes_in(const Value& value) {
  if (const auto bytes = bare_number(value)) return bytes;
  std::string_view text = text_of(value);
  const auto bytes = take_term(text, byte_unit_size);
  return text.empty() ? bytes : std::nullopt;
}

/// Some unit always divides `amount`, because it is whole and the last unit has the size 1.
std::string in_largest_unit(double amount, std::span<const Unit> units) {
  const Unit& unit = *std::ranges::find_if(
      units, [&](const Unit& candidate) { return std::fmod(amount, candidate.size) == 0; });
  return std::to_string(std::llround(amount / unit.size)).append(unit.name);
}

}  // namespace

Result<Seconds> parse_duration(const Value& value) {
  const auto seconds = seconds_in(value);
  if (!seconds || !(*seconds >= 0)) {
    return invalid("expected a duration such as 500ms, 90s, 10m, 2h or 1d, got " + show(value));
  }
  if (*seconds > kLongestDuration) return invalid(show(value) + " is longer than 100 years");
  return Seconds{*seconds};
}

Result<std::int64_t> parse_size(const Value& value) {
  const auto bytes = bytes_in(value);
  if (!bytes || !(*bytes >= 0)) {
    return invalid("expected a size such as 512MiB, 2G or 2GB, got " + show(value));
  }
  if (*bytes > kLargestSize) return invalid(show(value) + " is more than 8192TiB");
  return std::llround(*bytes);
}

Value write_duration(Seconds duration) {
  const double milliseconds = std::round(duration.count() * 1000);
  if (duration.count() == 0) return "0s";
  if (!std::isfinite(milliseconds) || milliseconds / 1000 != duration.count()) {
    return duration.count();
  }
  return in_largest_unit(milliseconds, kTimeUnits);
}

Value write_size(std::int64_t bytes) {
  return bytes == 0 ? Value(0) : in_largest_unit(static_cast<double>(bytes), kSizeUnits);
}

}  // namespace tunemq
