/// Converts one parameter of a W&B sweep, for each of W&B's distributions.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schemas/base/text.hpp"
#include "schemas/import/distributions.hpp"
#include "schemas/import/wandb.hpp"
#include "schemas/spec/grammar/scalars.hpp"

namespace tunemq::formats {
namespace {

using grammar::Field;

/// What `min` and `max` hold.
enum class Bounds : std::uint8_t { values, exponents, negated_exponents };

struct NumericDistribution {
  std::string_view name;
  Distribution::Shape shape;
  Bounds bounds = Bounds::values;
};

/// Each name also exists with `q_` before it, but for the `inv_` ones.
constexpr auto kNumericDistributions = std::to_array<NumericDistribution>({
    {"uniform", Distribution::Shape::uniform},
    {"log_uniform", Distribution::Shape::loguniform, Bounds::exponents},
    {"log_uniform_values", Distribution::Shape::loguniform},
    {"inv_log_uniform", Distribution::Shape::loguniform, Bounds::negated_exponents},
    {"inv_log_uniform_values", Distribution::Shape::loguniform},
    {"normal", Distribution::Shape::normal},
    {"log_normal", Distribution::Shape::lognormal},
});

class SweepParameterConverter {
 public:
  SweepParameterConverter(const Field& field, Field::Entries entries,
                          std::vector<std::string>& warnings)
      : field_(field), entries_(std::move(entries)), warnings_(warnings) {}

  Result<Value> convert() {
    const auto name = distribution_name();
    if (!name) return name.failure();
    auto parameter = convert_named(*name);
    if (!parameter) return parameter;
    for (const auto& [key, entry] : entries_) {
      if (std::ranges::count(taken_keys_, key) > 0) continue;
      warnings_.push_back(
          entry.fail(fmt::format("has no meaning for {}, and is ignored", *name)).message);
    }
    return parameter;
  }

 private:
  /// Finds a key and remembers that it has a meaning here. All others get a warning.
  const Field* take_key(std::string_view key) {
    taken_keys_.push_back(key);
    return grammar::find(entries_, key);
  }

  Result<double> number(std::string_view key, std::optional<double> preset = std::nullopt) {
    if (const Field* entry = take_key(key)) return entry->number();
    if (preset) return *preset;
    return field_.fail(fmt::format("needs `{}`", key));
  }

  Result<std::string> distribution_name() {
    if (const Field* given = take_key("distribution")) {
      const grammar::Keywords names{"constant",
                                    "categorical",
                                    "categorical_w_probabilities",
                                    "int_uniform",
                                    "uniform",
                                    "q_uniform",
                                    "log_uniform",
                                    "q_log_uniform",
                                    "log_uniform_values",
                                    "q_log_uniform_values",
                                    "inv_log_uniform",
                                    "inv_log_uniform_values",
                                    "normal",
                                    "q_normal",
                                    "log_normal",
                                    "q_log_normal",
                                    "beta",
                                    "q_beta"};
      const auto index = given->keyword(names);
      if (!index) return index.failure();
      return std::string(names[*index]);
    }
    if (grammar::find(entries_, "values") != nullptr) return std::string("categorical");
    if (grammar::find(entries_, "value") != nullptr) return std::string("constant");
    const Field* low = grammar::find(entries_, "min");
    const Field* high = grammar::find(entries_, "max");
    if (low == nullptr || high == nullptr) {
      return field_.fail("needs `values`, `value`, `min` and `max`, or a `distribution`");
    }
    const auto whole = [](const Field* bound) {
      return grammar::parse_unquoted(format_value(bound->value())).get_if<std::int64_t>() !=
             nullptr;
    };
    return std::string(whole(low) && whole(high) ? "int_uniform" : "uniform");
  }

  Result<Value> convert_named(std::string_view name) {
    if (name == "constant") {
      const Field* value = take_key("value");
      if (value == nullptr) return field_.fail("needs `value`");
      return Value(Map{{"value", value->value()}});
    }
    if (name.starts_with("categorical")) return convert_choice();
    if (name == "int_uniform") {
      const Field* low = take_key("min");
      const Field* high = take_key("max");
      if (low == nullptr || high == nullptr) return field_.fail("needs `min` and `max`");
      return Value(Map{{"int", List{low->value(), high->value()}}});
    }
    const bool rounds = name.starts_with("q_");
    const auto* numeric = std::ranges::find(kNumericDistributions, name.substr(rounds ? 2 : 0),
                                            &NumericDistribution::name);
    if (numeric == kNumericDistributions.end()) {
      return field_.fail(
          "a beta distribution has no counterpart in tunemq; use uniform, or `values` with "
          "`probabilities`");
    }
    const auto distribution = read_distribution(*numeric);
    if (!distribution) return distribution.failure();
    if (!rounds) return continuous_parameter(*distribution, field_);
    const auto step = number("q", 1);
    if (!step) return step.failure();
    const Rounding rounding{.step = *step, .integers = *step == std::floor(*step)};
    return rounded_parameter(*distribution, rounding, field_, warnings_);
  }

  Result<Value> convert_choice() {
    const Field* values = take_key("values");
    if (values == nullptr) return field_.fail("needs `values`");
    const auto* list = values->value().get_if<List>();
    if (list == nullptr || list->empty()) return values->expected("a list of values");
    std::vector<double> weights;
    if (const Field* given = take_key("probabilities")) {
      const auto done = grammar::one_or_list(grammar::number()).read(*given, weights);
      if (!done) return done.failure();
      if (weights.size() != list->size() || std::ranges::min(weights) < 0) {
        return given->expected("a probability for each of " + counted(std::ssize(*list), "value"));
      }
    }
    return Value(choice_parameter(*list, weights));
  }

  Result<Distribution> read_distribution(const NumericDistribution& numeric) {
    const bool normal = numeric.shape == Distribution::Shape::normal ||
                        numeric.shape == Distribution::Shape::lognormal;
    const auto first = normal ? number("mu", 0) : number("min");
    if (!first) return first.failure();
    const auto second = normal ? number("sigma", 1) : number("max");
    if (!second) return second.failure();
    if (numeric.bounds == Bounds::values) return Distribution{numeric.shape, *first, *second};

    const bool negated = numeric.bounds == Bounds::negated_exponents;
    const Distribution distribution{numeric.shape,
                                    round_to_digits(std::exp(negated ? -*second : *first)),
                                    round_to_digits(std::exp(negated ? -*first : *second))};
    // Warn if the bounds look like values that were mistaken for exponents: hardly anyone wants a
    // range that starts just above 1, or that ends beyond e^20.
    constexpr double kLargestLikelyExponent = 20;
    if (*first > 0 && (*first < 0.5 || *second <= 1 || *second > kLargestLikelyExponent)) {
      const std::string cause = fmt::format(
          "min and max are exponents of e here, so the values run from {} to {}; if they are the "
          "values, add _values to the distribution's name",
          format_number(distribution.first), format_number(distribution.second));
      if (!std::isfinite(distribution.second)) return field_.fail(cause);
      warnings_.push_back(field_.fail(cause).message);
    }
    return distribution;
  }

  const Field& field_;
  Field::Entries entries_;
  std::vector<std::string>& warnings_;
  grammar::Keywords taken_keys_;
};

}  // namespace

Result<Value> convert_sweep_parameter(const Field& field, std::vector<std::string>& warnings) {
  auto entries = field.entries({"distribution", "value", "values", "probabilities", "min", "max",
                                "q", "mu", "sigma", "a", "b", "parameters"});
  if (!entries) return entries.failure();
  return SweepParameterConverter(field, *std::move(entries), warnings).convert();
}

}  // namespace tunemq::formats
