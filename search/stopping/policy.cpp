#include "search/stopping/policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schemas/base/text.hpp"
#include "search/stopping/methods.hpp"

namespace tunemq::search {
namespace {

/// `min_step: auto` leaves room for this many reductions, or for this many PBT generations.
/// Reports earlier than that say little about the end, and cost a verdict each.
constexpr double kAutoReductions = 3;
constexpr double kAutoGenerations = 10;

/// Lets every trial run to its end. It is used until a completed trial shows how many steps there
/// are.
class FullRuns final : public Policy {
 public:
  explicit FullRuns(std::optional<Step> max_step) : max_step_(max_step) {}
  [[nodiscard]] std::optional<Step> budget(TrialNumber /*trial*/) const override {
    return max_step_;
  }

 private:
  std::optional<Step> max_step_;
};

/// For a policy that only stops trials. `rule` says what happens at each rung.
std::string describe_rungs(const Spec& spec, std::string_view rule) {
  const EarlyStopping& rules = *spec.early_stopping;
  const auto policy = make_policy(spec);
  std::vector<std::string> steps;
  const std::size_t most = rules.max_step ? 16 : 4;
  for (auto rung = policy->run_until(0); rung; rung = policy->run_until(0)) {
    steps.push_back(steps.size() < most ? format_number(rung->value) : "...");
    if (steps.size() > most) break;
    policy->on_report(0, *rung, 0);
  }
  if (steps.empty()) return "no rung lies below max_step, so no trial is stopped";
  return fmt::format("rungs at steps {}; at each, {}", join(steps, ", "), rule);
}

std::vector<std::string> describe_brackets(const EarlyStopping& rules, const StepPlan& plan) {
  std::vector<std::string> lines;
  double cost = 0;
  for (const BracketShape& shape : plan.brackets) {
    std::vector<std::string> sizes;
    std::vector<std::string> steps;
    for (const std::size_t size : rung_sizes(shape, rules.reduction)) {
      sizes.push_back(std::to_string(size));
    }
    steps.reserve(shape.rungs.size());
    for (const Step rung : shape.rungs) steps.push_back(format_number(rung.value));
    lines.push_back(fmt::format("bracket {}: {} trials at steps {}", lines.size() + 1,
                                join(sizes, "-"), join(steps, ", ")));
    cost += bracket_cost(shape, rules.reduction);
  }
  const auto trainings = [&](double steps) {
    return format_number(std::round(steps / plan.max_step.value * 10) / 10) + " full trainings";
  };
  lines.push_back(
      rules.budget
          ? fmt::format("on {}, that takes as long as {}", counted(plan.slots, "slot"),
                        trainings(cost / static_cast<double>(plan.slots)))
          : fmt::format("one round costs {}, and rounds repeat until the trials are used up",
                        trainings(cost)));
  return lines;
}

}  // namespace

std::unique_ptr<Policy> make_policy(const Spec& spec, const std::optional<StepPlan>& plan) {
  if (!spec.early_stopping) return std::make_unique<Policy>();
  const EarlyStopping& rules = *spec.early_stopping;

  if (only_stops_trials(rules.method)) {
    if (!plan && !rules.min_step) return std::make_unique<FullRuns>(rules.max_step);
    const StoppingSteps steps{plan ? plan->min_step : *rules.min_step,
                              plan ? plan->max_step : rules.max_step, rules.max_step};
    if (rules.method == StoppingMethod::automatic) return make_automatic(steps, spec.repeats);
    return rules.method == StoppingMethod::asha ? make_asha(steps, rules) : make_median(steps);
  }
  if (!plan) return std::make_unique<FullRuns>(rules.max_step);
  return rules.method == StoppingMethod::pbt ? make_pbt(spec, *plan) : make_hyperband(spec, *plan);
}

std::unique_ptr<Policy> make_policy(const Spec& spec) {
  return make_policy(spec, stated_steps(spec));
}

std::optional<StepPlan> stated_steps(const Spec& spec, std::int64_t slots) {
  if (!spec.early_stopping || !spec.early_stopping->max_step) return std::nullopt;
  const EarlyStopping& rules = *spec.early_stopping;
  const Step last = *rules.max_step;
  if (rules.method == StoppingMethod::pbt) {
    // PBT may start its whole population at once, so it cannot wait to learn the steps from a
    // completed trial.
    return plan_steps(rules, Step{last > Step{1} ? 1 : last.value / kAutoGenerations}, last, slots);
  }
  if (!rules.min_step) return std::nullopt;
  return plan_steps(rules, *rules.min_step, last, spec.concurrency.value_or(slots));
}

bool wants_step_plan(const Spec& spec) {
  return spec.early_stopping && (!stated_steps(spec) || spec.early_stopping->budget);
}

StepPlan plan_steps(const EarlyStopping& rules, Step first, Step last, std::int64_t slots) {
  const Step max_step = rules.max_step.value_or(last);
  const double parts = rules.method == StoppingMethod::pbt
                           ? kAutoGenerations
                           : std::pow(rules.reduction, kAutoReductions);
  // min_step is made a multiple of the first report's step, so that a report falls on it.
  const double reports = std::max(1.0, std::floor((max_step.value / parts / first.value) + 1e-9));
  StepPlan plan{rules.min_step.value_or(without_rounding_error(Step{reports * first.value})),
                max_step, slots};
  if (rules.method == StoppingMethod::hyperband) plan.brackets = shape_brackets(rules, plan);
  return plan;
}

std::vector<std::string> describe_stopping(const Spec& spec, std::int64_t slots) {
  if (!spec.early_stopping) return {};
  const EarlyStopping& rules = *spec.early_stopping;
  const std::optional<StepPlan> plan = stated_steps(spec, slots);
  if (rules.method == StoppingMethod::automatic) {
    std::vector<std::string> lines{
        "completed trials show how far behind a trial can be and still win"};
    if (rules.min_step) lines.push_back(describe_rungs(spec, "those too far behind stop"));
    return lines;
  }
  if (rules.min_step && rules.method == StoppingMethod::asha) {
    return {describe_rungs(spec,
                           fmt::format("the best 1 in {} go on", format_number(rules.reduction)))};
  }
  if (rules.min_step && rules.method == StoppingMethod::median) {
    return {fmt::format(
        "at each multiple of step {} that {} trials have reached, those behind the median stop",
        format_number(rules.min_step->value), kMinTrialsForMedian)};
  }
  if (!plan) return {"trials run in full until one completes and shows how many steps there are"};
  if (rules.method == StoppingMethod::hyperband) return describe_brackets(rules, *plan);
  return {
      fmt::format("at each multiple of step {} up to {}, the worst 1 in {} copy one of the best "
                  "and perturb its parameters",
                  format_number(plan->min_step.value), format_number(plan->max_step.value),
                  format_number(rules.reduction))};
}

}  // namespace tunemq::search
