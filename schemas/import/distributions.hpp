/// Converts other tools' distributions into the parameters of a spec.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

struct Distribution {
  enum class Shape : std::uint8_t { uniform, loguniform, normal, lognormal };

  Shape shape = Shape::uniform;
  double first = 0;   ///< The low bound, or the mean.
  double second = 1;  ///< The high bound, or the deviation.
};

/// Rounds a drawn value x to `round(x / step) * step`.
struct Rounding {
  double step = 1;
  bool clips = false;     ///< The result is then brought back within the bounds.
  bool integers = false;  ///< The step is whole, and results are integers.
};

/// A range, or a constant if the bounds are equal. Failures name `source`.
Result<Value> continuous_parameter(const Distribution& distribution, const grammar::Field& source);

/// A choice with each value's exact probability. Where that would be very long, a range with a
/// step, and a warning that says how the two differ.
Result<Value> rounded_parameter(const Distribution& distribution, const Rounding& rounding,
                                const grammar::Field& source, std::vector<std::string>& warnings);

/// `weights` is empty or has one for each value. A repeated value's weights are added up, and a
/// value with a weight of 0 is left out.
[[nodiscard]] Map choice_parameter(const List& values, const std::vector<double>& weights = {});

/// Rounds to `digits` significant digits, which removes float error: 0.3 for 3 * 0.1.
[[nodiscard]] double round_to_digits(double number, int digits = 14);

}  // namespace tunemq::formats
