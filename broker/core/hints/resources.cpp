/// Hints that the machines could run more, or that trials reserve more than they use.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "broker/core/hints/hints.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "broker/core/scheduling/waiting.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// Hints on use come from the first trials alone, so that their words never change.
constexpr TrialNumber kTrialsForUseHints = 4;
constexpr Seconds kLongEnoughToJudgeUse{2};
constexpr double kFarMore = 4;

void hint_at_idle_agents(const State& state, const Experiment& experiment, Hints& hints) {
  const Spec& spec = *experiment.spec;
  if (const std::optional<std::int64_t> limit = experiment.plan.concurrency) {
    const std::int64_t slots = count_slots(state, experiment);
    const bool more_to_run = experiment.set_limit().value_or(*limit + 1) * spec.repeats > *limit;
    if (more_to_run && spec.concurrency && slots > 2 * *limit) {
      hints.push_back(
          fmt::format("concurrency: {} leaves most of the machine unused; raise it, or give each "
                      "trial more resources.cpus",
                      *limit));
    } else if (more_to_run && !spec.concurrency && slots > *limit) {
      hints.push_back(why_limited(experiment));
    }
  }
  const Quantity& gpus = spec.resources.gpus;
  const bool hidden = std::ranges::any_of(state.agents, [&](const auto& entry) {
    return takes_work_of(entry.second, experiment) &&
           !entry.second.status.inventory.ids.gpus.empty();
  });
  if (hidden && gpus.number == 0 && gpus.parameter.empty()) {
    hints.emplace_back(
        "GPUs are hidden from the trials, since the spec asks for none; set resources.gpus to use "
        "them");
  }
}

void hint_at_unused_resources(const Experiment& experiment, Hints& hints) {
  if (!experiment.has_trial(kTrialsForUseHints - 1)) return;
  double cpus = 0;
  std::int64_t memory = 0;
  for (TrialNumber number = 0; number < kTrialsForUseHints; ++number) {
    const Trial& trial = experiment.trial(number);
    if (!is_finished(trial.state) || trial.seconds < kLongEnoughToJudgeUse) return;
    const auto workers = static_cast<double>(trial.attempts.back().workers.size());
    cpus = std::max(cpus, trial.cpu_seconds / trial.seconds / std::max(1.0, workers));
    memory = std::max(memory, trial.peak_memory);
  }
  const Resources& asked = experiment.spec->resources;
  if (asked.cpus.number >= 2 && asked.cpus.number >= kFarMore * cpus) {
    hints.push_back(
        fmt::format("trials reserve {} CPUs and the first used at most {}; lower resources.cpus to "
                    "run more at once",
                    format_number(asked.cpus.number), format_number(std::ceil(cpus * 10) / 10)));
  }
  if (memory > 0 && asked.memory.number >= kFarMore * static_cast<double>(memory)) {
    hints.push_back(
        fmt::format("trials reserve {} of memory and the first used at most {}; lower "
                    "resources.memory to run more at once",
                    format_size(std::llround(asked.memory.number)), format_size(memory)));
  }
}

}  // namespace

void hint_at_resources(const State& state, const Experiment& experiment, Hints& hints) {
  if (!experiment.spec->runs_on_agents()) return;
  hint_at_idle_agents(state, experiment, hints);
  hint_at_unused_resources(experiment, hints);
}

}  // namespace tunemq::broker
