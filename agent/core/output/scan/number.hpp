/// Reads a number, and its unit, in the ways that programs print them.
#pragma once

#include <optional>
#include <string_view>

namespace tunemq::agent {

/// The views point into the text that was read, except that `unit` may be a constant.
struct PrintedNumber {
  double value = 0;
  std::string_view text;  ///< From the sign to the last digit.
  std::string_view unit;  ///< `ms`, `%`, `M/s` or nothing. A unit of time has one spelling.
  std::string_view rest;  ///< What follows the unit.

  /// Whether it has no decimal point and no exponent, as a count would be printed.
  [[nodiscard]] bool is_whole() const;
  /// How far printing may have moved the value: half of its last digit.
  [[nodiscard]] double rounding() const;
  /// Whether this could be `other`, rounded for printing by at most one part in twenty.
  [[nodiscard]] bool could_be(double other) const;
};

/// The number that `text` starts with: `-7.5e-05`, `8.5f-5`, `nan`, `"0.3"`, `tensor(0.25)`,
/// `12ms`. A duration in several parts, such as `1h30m`, is given in seconds. Nothing is read of
/// what only starts like a number, such as `1.2.3`, `0,31` or `3k5`.
[[nodiscard]] std::optional<PrintedNumber> read_number(std::string_view text);

/// Removes the unit that `text`, which follows a number, starts with, and returns it.
std::string_view take_unit(std::string_view& text);

/// Removes a number with no sign from the start of `text`. `1,000` is a thousand.
std::optional<double> take_count(std::string_view& text);

/// Whether `text` starts with what languages print for a missing number: `NA`, `None`, `null`.
[[nodiscard]] bool starts_with_placeholder(std::string_view text);

}  // namespace tunemq::agent
