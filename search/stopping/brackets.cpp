#include "search/stopping/brackets.hpp"

#include <cmath>
#include <numeric>

#include "search/stopping/methods.hpp"
#include "search/stopping/rung.hpp"

namespace tunemq::search {
namespace {

constexpr std::size_t kMaxBrackets = 32;
constexpr double kMaxTrials = 1e9;

/// From max_step down to min_step, by repeated division: a logarithm miscounts 243 = 3^5.
std::vector<Step> rungs_from_top(const StepPlan& plan, double reduction) {
  const auto is_whole = [](Step step) { return step.value == std::floor(step.value); };
  const bool whole = is_whole(plan.min_step) && is_whole(plan.max_step);
  std::vector<Step> rungs{plan.max_step};
  Step exact{plan.max_step.value / reduction};
  for (std::size_t count = 1; count < kMaxBrackets && reaches(exact, plan.min_step); ++count) {
    const Step rung = whole ? Step{std::round(exact.value)} : without_rounding_error(exact);
    if (rung < rungs.back()) rungs.push_back(rung);
    exact.value /= reduction;
  }
  return rungs;
}

std::int64_t trial_count(double exact) {
  return static_cast<std::int64_t>(std::clamp(exact, 1.0, kMaxTrials));
}

double total_cost(const std::vector<BracketShape>& shapes, double reduction) {
  return std::transform_reduce(
      shapes.begin(), shapes.end(), 0.0, std::plus{},
      [&](const BracketShape& shape) { return bracket_cost(shape, reduction); });
}

std::vector<BracketShape> scaled(std::vector<BracketShape> shapes, double factor) {
  for (BracketShape& shape : shapes) {
    shape.trials = trial_count(static_cast<double>(shape.trials) * factor);
  }
  return shapes;
}

std::vector<BracketShape> fit_to_steps(std::vector<BracketShape> shapes, double steps,
                                       double reduction) {
  while (shapes.size() > 1 && total_cost(shapes, reduction) > steps) shapes.erase(shapes.begin());
  double fits = 0;
  double too_large = kMaxTrials;
  for (int halving = 0; halving < 64; ++halving) {
    const double factor = std::midpoint(fits, too_large);
    (total_cost(scaled(shapes, factor), reduction) <= steps ? fits : too_large) = factor;
  }
  return scaled(shapes, fits);
}

}  // namespace

std::vector<std::size_t> rung_sizes(const BracketShape& shape, double reduction) {
  std::vector<std::size_t> counts{static_cast<std::size_t>(shape.trials)};
  while (counts.size() < shape.rungs.size()) counts.push_back(survivors(counts.back(), reduction));
  return counts;
}

double bracket_cost(const BracketShape& shape, double reduction) {
  const std::vector<Step>& rungs = shape.rungs;
  const std::vector<std::size_t> counts = rung_sizes(shape, reduction);
  double steps = 0;
  for (std::size_t rung = 0; rung < rungs.size(); ++rung) {
    const double from = rung == 0 ? 0 : rungs[rung - 1].value;
    steps += static_cast<double>(counts[rung]) * (rungs[rung].value - from);
  }
  return steps;
}

std::vector<BracketShape> shape_brackets(const EarlyStopping& rules, const StepPlan& plan) {
  std::vector<BracketShape> shapes;
  const std::vector<Step> rungs = rungs_from_top(plan, rules.reduction);
  BracketShape shape;
  double growth = 1;
  for (const Step rung : rungs) {
    shape.rungs.insert(shape.rungs.begin(), rung);
    const double exact =
        static_cast<double>(rungs.size()) * growth / static_cast<double>(shape.rungs.size());
    shape.trials = trial_count(std::ceil(exact - 1e-9));
    shapes.push_back(shape);
    growth *= rules.reduction;
  }
  if (!rules.budget) return shapes;
  const double steps = *rules.budget * plan.max_step.value * static_cast<double>(plan.slots);
  return fit_to_steps(std::move(shapes), steps, rules.reduction);
}

Step without_rounding_error(Step step) {
  constexpr double kPrecision = 1e9;
  const double rounded = std::round(step.value * kPrecision) / kPrecision;
  return step.value < 1e-3 || step.value > 1e6 ? step : Step{rounded};
}

}  // namespace tunemq::search
