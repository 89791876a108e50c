/// Hints that scores may not mean what they seem to: they are all equal, are in several units,
/// or come without their cost.
#include <fmt/format.h>

#include "broker/core/experiments/observations.hpp"
#include "broker/core/hints/hints.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// Fewer equal scores are enough once the experiment has ended, since its best is then arbitrary.
constexpr std::size_t kEqualTrialsAtTheEnd = 3;

void hint_at_equal_scores(const Experiment& experiment, Hints& hints) {
  const HintEvidence& evidence = experiment.evidence;
  const std::size_t enough =
      is_finished(experiment.state) ? kEqualTrialsAtTheEnd : kEqualTrialsKept;
  if (evidence.scores_differ || evidence.equal_trials.size() < enough) return;
  const Spec& spec = *experiment.spec;
  hints.push_back(
      fmt::format("every completed trial has the same score, {}={}, although their parameters "
                  "differ; check that {}",
                  spec.objectives.front().metric,
                  format_number(*experiment.trial(evidence.equal_trials.front()).score),
                  spec.command.empty() ? "the parameters are used"
                                       : "the program reads them (tunemq check shows its command; "
                                         "wandb.config needs capture: wandb)"));
}

std::string describe_unit(const std::string& unit) {
  return unit.empty() ? "with no unit" : fmt::format("in '{}'", unit);
}

void hint_at_mixed_units(const Experiment& experiment, Hints& hints) {
  for (const auto& [metric, units] : experiment.evidence.units) {
    if (units.size() < 2) continue;
    hints.push_back(
        fmt::format("trial {} printed {} {} and trial {} {}, but the numbers are compared without "
                    "their units; print it in one unit",
                    units[0].trial, metric, describe_unit(units[0].unit), units[1].trial,
                    describe_unit(units[1].unit)));
  }
}

void hint_at_missing_cost(const Experiment& experiment, Hints& hints) {
  const std::optional<std::string>& cost = experiment.plan.cost;
  if (!cost || *cost == "seconds" || !experiment.best) return;
  const Trial& best = experiment.trial(experiment.best->trial);
  if (best.ran_elsewhere || final_metrics(*experiment.spec, best).contains(*cost)) return;
  hints.push_back(fmt::format(
      "trial {} reported no {}, so the search cannot weigh its cost; check the name in `cost`",
      best.number, *cost));
}

}  // namespace

void hint_at_scores(const Experiment& experiment, Hints& hints) {
  hint_at_equal_scores(experiment, hints);
  hint_at_mixed_units(experiment, hints);
  hint_at_missing_cost(experiment, hints);
}

}  // namespace tunemq::broker
