#include "schemas/import/distributions.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/domains.hpp"

namespace tunemq::formats {
namespace {

using Shape = Distribution::Shape;

/// A normal distribution is cut off at this many deviations, as in search::Axis.
constexpr double kNormalReach = 4;
/// With more values, a range with a step is used instead of a weighted choice. Its two end values
/// are then a little too likely, but the spec stays readable and the sampler knows the scale.
constexpr double kLongestExactChoice = 64;
constexpr double kLargestMultiple = 1e15;

bool is_normal(const Distribution& distribution) {
  return distribution.shape == Shape::normal || distribution.shape == Shape::lognormal;
}

bool is_log(const Distribution& distribution) {
  return distribution.shape == Shape::loguniform || distribution.shape == Shape::lognormal;
}

std::pair<double, double> bounds_of(const Distribution& distribution) {
  const auto [shape, first, second] = distribution;
  if (!is_normal(distribution)) return {first, second};
  const double low = first - (kNormalReach * second);
  const double high = first + (kNormalReach * second);
  return is_log(distribution) ? std::pair(std::exp(low), std::exp(high)) : std::pair(low, high);
}

/// Rises as the cumulative probability does, apart from a factor and an offset.
double cumulative(const Distribution& distribution, double number) {
  const double place = is_log(distribution) ? std::log(number) : number;
  if (!is_normal(distribution)) return place;
  return std::erf((place - distribution.first) / distribution.second / std::numbers::sqrt2);
}

Result<> check(const Distribution& distribution, const grammar::Field& source) {
  const auto [low, high] = bounds_of(distribution);
  if (!std::isfinite(high - low)) return source.fail("the values are too large for a float");
  if (low > high) {
    return source.fail(is_normal(distribution) ? "the deviation is below 0"
                                               : "the low bound is above the high bound");
  }
  if (is_log(distribution) && low <= 0) return source.fail("a log scale needs bounds above 0");
  return {};
}

Value range_of(const Distribution& distribution, std::optional<double> step) {
  const auto [shape, first, second] = distribution;
  const bool log = is_log(distribution);
  return grammar::long_form_of(is_normal(distribution)
                                   ? Domain(Normal{first, second, log, step})
                                   : Domain(RealRange{first, second, log, step}));
}

/// The multiples of a step that a distribution can be rounded to.
class Multiples {
 public:
  Multiples(const Distribution& distribution, const Rounding& rounding)
      : distribution_(distribution), rounding_(rounding) {
    std::tie(low_, high_) = bounds_of(distribution);
    // A bound that lies halfway between two multiples gives the outer one no probability.
    first_ = std::floor(round_to_digits(low_ / rounding.step) + 0.5);
    last_ = std::max(first_, std::ceil(round_to_digits(high_ / rounding.step) - 0.5));
  }

  [[nodiscard]] double count() const { return last_ - first_ + 1; }
  [[nodiscard]] bool are_exact() const {
    const double largest = std::max(-first_, last_);
    return largest * (rounding_.integers ? rounding_.step : 1) < kLargestMultiple;
  }

  /// Whether a range with a step has the same values, of the same type.
  [[nodiscard]] bool fit_a_range() const {
    if (is_log(distribution_) && first_ == 0) return false;
    if (is_normal(distribution_)) return !rounding_.integers;
    return !rounding_.clips || (multiple(first_) >= low_ && multiple(last_) <= high_);
  }

  [[nodiscard]] Value as_choice() const {
    List values;
    std::vector<double> weights;
    for (std::int64_t offset = 0; offset < std::llround(count()); ++offset) {
      const double index = first_ + static_cast<double>(offset);
      const double number =
          rounding_.clips ? std::clamp(multiple(index), low_, high_) : multiple(index);
      values.push_back(rounding_.integers ? Value(std::llround(number)) : Value(number));
      if (count() > 1) weights.push_back(below(index + 0.5) - below(index - 0.5));
    }
    const double largest = weights.empty() ? 1 : std::ranges::max(weights);
    for (double& weight : weights) weight = round_to_digits(weight / largest, 4);
    return choice_parameter(values, weights);
  }

  [[nodiscard]] Value as_range() const {
    if (is_normal(distribution_)) return range_of(distribution_, rounding_.step);
    const bool log = is_log(distribution_);
    const bool starts_early = (log && first_ == 0) || (rounding_.clips && multiple(first_) < low_);
    const bool ends_late = rounding_.clips && multiple(last_) > high_;
    const double low = multiple(starts_early ? first_ + 1 : first_);
    const double high = multiple(ends_late ? last_ - 1 : last_);
    if (!rounding_.integers) return range_of({distribution_.shape, low, high}, rounding_.step);
    return grammar::long_form_of(
        IntRange{std::llround(low), std::llround(high), log, std::llround(rounding_.step)});
  }

 private:
  /// Adding zero turns -0.0 into 0.0.
  [[nodiscard]] double multiple(double index) const {
    return round_to_digits(index * rounding_.step, 15) + 0.0;
  }
  [[nodiscard]] double below(double index) const {
    return cumulative(distribution_, std::clamp(index * rounding_.step, low_, high_));
  }

  Distribution distribution_;
  Rounding rounding_;
  double low_ = 0;
  double high_ = 0;
  double first_ = 0;
  double last_ = 0;
};

}  // namespace

Result<Value> continuous_parameter(const Distribution& distribution, const grammar::Field& source) {
  if (auto valid = check(distribution, source); !valid) return valid.failure();
  const auto [low, high] = bounds_of(distribution);
  return low == high ? Value(low) : range_of(distribution, std::nullopt);
}

Result<Value> rounded_parameter(const Distribution& distribution, const Rounding& rounding,
                                const grammar::Field& source, std::vector<std::string>& warnings) {
  if (auto valid = check(distribution, source); !valid) return valid.failure();
  if (rounding.step <= 0) return source.fail("q must be above 0");
  const Multiples multiples(distribution, rounding);
  if (!multiples.are_exact()) return source.fail("the values are too many multiples of q from 0");
  const bool fits = multiples.fit_a_range();
  if (multiples.count() <= (fits ? kLongestExactChoice : limits::kListItems)) {
    return multiples.as_choice();
  }
  const bool normal = is_normal(distribution);
  std::string difference =
      "its first and last value are a little likelier than rounding makes them";
  if (!fits) {
    difference = normal && rounding.integers ? "its values are floats, and above 0 on a log scale"
                                             : "an end value that is off that range is left out";
  }
  if (!normal || !fits) {
    warnings.push_back(source.fail("becomes a range with a step, so " + difference).message);
  }
  return multiples.as_range();
}

Map choice_parameter(const List& values, const std::vector<double>& weights) {
  Choice choice;
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const double weight = weights.empty() ? 1 : weights[index];
    if (!(weight > 0)) continue;
    const auto [place, fresh] = places.emplace(grammar::equality_key(values[index]), places.size());
    if (fresh) {
      choice.values.push_back(values[index]);
      choice.weights.push_back(0);
    }
    choice.weights[place->second] += weight;
  }
  if (std::ranges::adjacent_find(choice.weights, std::not_equal_to()) == choice.weights.end()) {
    choice.weights.clear();
  }
  return grammar::long_form_of(choice);
}

double round_to_digits(double number, int digits) {
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), number, std::chars_format::general, digits).ptr;
  std::from_chars(text.data(), end, number);
  return number;
}

}  // namespace tunemq::formats
