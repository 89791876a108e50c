#include "broker/core/decisions/stop_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/queries/error_groups.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// Short, because one of the first trials may be a sound one that runs for hours.
constexpr Seconds kFirstFailuresWait{2};
/// Divergence depends on the parameters, so many trials must show it before it counts as a bug. A
/// search in which nine sets in ten diverge gets this far without a result once in 500 runs.
constexpr std::int64_t kDivergedTrialsToStop = 60;

bool nothing_succeeded(const Experiment& experiment) {
  return experiment.count(TrialState::completed) + experiment.count(TrialState::pruned) +
             experiment.count(TrialState::paused) ==
         0;
}

bool watches_first_failures(const Experiment& experiment) {
  const Spec& spec = *experiment.spec;
  return !spec.is_batch() && !spec.stop.failures && spec.runs_on_agents() &&
         experiment.count(TrialState::failed) > 0 && nothing_succeeded(experiment);
}

/// Programs and their libraries also raise exceptions when their numbers blow up.
bool shows_divergence(const TrialError& error) {
  if (error.kind == ErrorKind::diverged || error.type == "OverflowError" ||
      error.type == "FloatingPointError")
    return true;
  const auto signs = {"NaN", " nan", "infinity", "non-finite", "not finite", "diverge"};
  return std::ranges::any_of(
      signs, [&](const char* sign) { return error.message.find(sign) != std::string::npos; });
}

/// Trials of earlier revisions do not count, since the bug may have been mended.
bool first_trials_failed_alike(const Experiment& experiment) {
  const TrialNumber first = experiment.revisions.back().first_trial;
  if (!watches_first_failures(experiment) || !experiment.has_trial(first)) return false;
  const TrialError* cause = experiment.trial(first).error();
  if (cause == nullptr) return false;
  const TrialNumber end =
      first + (shows_divergence(*cause) ? kDivergedTrialsToStop : kAlikeFailuresToStop);
  if (!experiment.has_trial(end - 1)) return false;
  const std::string signature = error_signature(*cause);
  for (TrialNumber number = first + 1; number < end; ++number) {
    const TrialError* error = experiment.trial(number).error();
    if (error == nullptr || error_signature(*error) != signature) return false;
  }
  return true;
}

}  // namespace

bool awaits_first_failures(const Experiment& experiment, Seconds now) {
  const TrialNumber end = experiment.revisions.back().first_trial + kAlikeFailuresToStop;
  return watches_first_failures(experiment) && std::ssize(experiment.trials) >= end &&
         !experiment.running.empty() && *experiment.running.begin() < end &&
         std::chrono::abs(now - experiment.last_failure) < kFirstFailuresWait;
}

std::optional<std::string> triggered_failure_rule(const Experiment& experiment) {
  const Spec& spec = *experiment.spec;
  const std::int64_t failed = experiment.count(TrialState::failed);
  if (spec.fail_fast && failed > 0) return "a trial failed, and fail_fast is set";
  if (spec.stop.failures && failed >= std::max<std::int64_t>(1, *spec.stop.failures)) {
    return fmt::format("{} failed, which is the limit in stop.failures", counted(failed, "trial"));
  }
  if (first_trials_failed_alike(experiment)) return "every trial so far failed the same way";
  return std::nullopt;
}

std::optional<event::ExperimentFinished> triggered_stop_rule(const Experiment& experiment,
                                                             Seconds now, bool ignore_failures) {
  if (const auto reason = ignore_failures ? std::nullopt : triggered_failure_rule(experiment)) {
    return event::ExperimentFinished{ExperimentState::failed, *reason};
  }
  const StopRules& stop = experiment.spec->stop;
  if (stop.time && experiment.seconds_at(now) >= *stop.time) {
    return ordinary_end(experiment,
                        fmt::format("its time of {} is spent", format_duration(*stop.time)));
  }
  if (!experiment.best) return std::nullopt;
  const Objective& objective = experiment.spec->objectives.front();
  if (stop.target && objective.loss(experiment.best->score) <= objective.loss(*stop.target)) {
    return ordinary_end(experiment,
                        fmt::format("it reached its target of {}", format_number(*stop.target)));
  }
  const std::int64_t since_best =
      (experiment.results() - experiment.results_at_best) / experiment.spec->repeats;
  if (stop.plateau && since_best >= *stop.plateau) {
    return ordinary_end(
        experiment, fmt::format("{} in a row brought no gain", counted(*stop.plateau, "trial")));
  }
  return std::nullopt;
}

event::ExperimentFinished ordinary_end(const Experiment& experiment, const std::string& reason) {
  const std::int64_t failed = experiment.count(TrialState::failed);
  if (experiment.spec->is_batch() && failed > 0) {
    return {ExperimentState::failed,
            fmt::format("{} of {} failed", failed, counted(std::ssize(experiment.trials), "job"))};
  }
  if (experiment.count(TrialState::completed) == 0) {
    return {ExperimentState::failed, fmt::format("{}, and no trial completed", reason)};
  }
  return {ExperimentState::completed, reason};
}

}  // namespace tunemq::broker
