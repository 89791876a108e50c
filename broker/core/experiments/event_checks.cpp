#include "broker/core/experiments/event_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace tunemq::broker {
namespace {

/// Ids become parts of Redis keys and of paths.
bool is_plain(const std::string& id) {
  return !id.empty() && id.size() <= 64 &&
         std::ranges::all_of(id, [](unsigned char letter) { return std::isalnum(letter) != 0; });
}

bool is_intact(const StepPlan& steps) {
  return steps.min_step > Step{} && steps.max_step > Step{} && steps.slots > 0 &&
         std::ranges::all_of(steps.brackets, [](const BracketShape& bracket) {
           return bracket.trials > 0 && !bracket.rungs.empty();
         });
}

bool is_intact(const SearchPlan& plan, const std::optional<EarlyStopping>& rules) {
  if (plan.method == SearchMethod::automatic) return false;
  if (!plan.steps) return true;
  return rules && is_intact(*plan.steps) &&
         (rules->method != StoppingMethod::hyperband || !plan.steps->brackets.empty());
}

/// Says for each type of event whether it can happen in the experiment's present state.
struct EventFits {
  const Experiment& experiment;

  [[nodiscard]] const Trial& trial(const auto& change) const {
    return experiment.trial(change.trial);
  }
  [[nodiscard]] bool is(const auto& change, TrialState state) const {
    return trial(change).state == state;
  }
  [[nodiscard]] bool has_worker(const auto& change) const {
    if (!is(change, TrialState::running)) return false;
    const std::vector<Worker>& workers = trial(change).attempts.back().workers;
    return change.rank >= 0 && change.rank < std::ssize(workers) &&
           !workers[static_cast<std::size_t>(change.rank)].ending;
  }
  [[nodiscard]] bool has_worker_or_client(const auto& change) const {
    return has_worker(change) ||
           (is(change, TrialState::running) && trial(change).attempts.back().workers.empty());
  }

  bool operator()(const event::ExperimentCreated& change) const { return is_plain(change.id.text); }
  bool operator()(const event::ExperimentFinished& change) const {
    return is_finished(change.state) && experiment.finished() == std::ssize(experiment.trials);
  }
  bool operator()(const event::StepsPlanned& change) const {
    return experiment.spec->early_stopping && !experiment.steps && is_intact(change.steps);
  }
  bool operator()(const event::ExperimentEnding& change) const {
    return is_finished(change.end.state) && !is_finished(experiment.state);
  }
  bool operator()(const event::RerunAdvanced& change) const {
    return !is_finished(experiment.state) && (!change.pass || change.pass->next >= 0);
  }
  bool operator()(const event::SpaceGrew& change) const {
    return is_intact(change.plan, experiment.spec->early_stopping);
  }
  bool operator()(const event::SpaceCounted& change) const {
    return change.sets >= experiment.sets();
  }
  bool operator()(const event::AgentSuspected& change) const {
    return experiment.has_trial(change.probe);
  }
  bool operator()(const event::FilesPruned& /*change*/) const {
    return is_finished(experiment.state);
  }
  bool operator()(const event::TrialCreated& change) const {
    const std::int64_t leader = change.confirms.value_or(0);
    return !is_finished(experiment.state) &&
           (!change.confirms || (leader >= 0 && leader < experiment.sets()));
  }
  bool operator()(const event::TrialAsked& change) const { return has_worker_or_client(change); }
  bool operator()(const event::AttrsSet& change) const { return has_worker_or_client(change); }
  bool operator()(const event::TrialPrunedItself& change) const {
    return has_worker_or_client(change);
  }
  bool operator()(const event::AttemptPlaced& change) const {
    return is(change, TrialState::waiting) &&
           std::ranges::all_of(change.workers,
                               [](const auto& one) { return is_plain(one.worker.text); });
  }
  bool operator()(const event::CheckpointStored& change) const {
    // Releasing a checkpoint deletes it, so it must be this experiment's own.
    return has_worker(change) &&
           change.record.checkpoint.blob.key.starts_with(blobs_of(experiment.id));
  }
  bool operator()(const event::ReportMoved& change) const {
    return is(change, TrialState::running) && !trial(change).reports.empty();
  }
  bool operator()(const event::CheckpointsReleased& change) const { return change.keep >= 0; }
  bool operator()(const event::FolderDiscarded& /*change*/) const { return true; }
  bool operator()(const event::MeasurementWithdrawn& change) const {
    return !is_finished(experiment.state) && is(change, TrialState::completed) &&
           !trial(change).attempts.empty();
  }
  bool operator()(const event::TrialPaused& change) const {
    return is(change, TrialState::waiting);
  }
  bool operator()(const event::TrialPromoted& change) const {
    return is(change, TrialState::paused) &&
           (!change.donor ||
            (change.params && change.donor != change.trial && experiment.has_trial(*change.donor)));
  }
  bool operator()(const event::TrialFinished& change) const {
    return is_finished(change.record.state) &&
           (is(change, TrialState::waiting) || is(change, TrialState::paused));
  }
  bool operator()(const event::TrialReopened& change) const {
    return !is_finished(experiment.state) &&
           (is(change, TrialState::failed) || trial(change).suspended_from);
  }
  bool operator()(const event::BestChanged& change) const {
    return is(change, TrialState::completed) && !experiment.spec->is_batch();
  }
  template <class Change>
  bool operator()(const Change& change) const {
    if constexpr (requires { change.rank; }) return has_worker(change);
    if constexpr (requires { change.trial; }) return is(change, TrialState::running);
    return true;
  }
};

}  // namespace

Result<> check_submission(const Experiment& experiment, const Spec& spec,
                          const event::Submission& submission) {
  const std::optional<SearchPlan>& plan = submission.plan;
  if (!spec.seed) return invalid("the spec has no seed");
  if (experiment.spec && (spec.repeats != experiment.spec->repeats ||
                          spec.objectives != experiment.spec->objectives)) {
    return invalid("the spec's objectives or repeats have changed");
  }
  const std::optional<EarlyStopping>& rules = spec.early_stopping;
  if (spec.repeats < 1 || (rules && (rules->reduction <= 1 || spec.is_batch())))
    return invalid("the spec is damaged");
  const std::int64_t revision = submission.revision.value_or(1);
  if (revision < std::max<std::int64_t>(1, experiment.revision()) ||
      revision > experiment.revision() + 1) {
    return invalid("its revision is out of turn");
  }
  const auto is_row = [&](std::int64_t row) { return row >= 0 && row < std::ssize(spec.initial); };
  if (submission.initial_left ? !std::ranges::all_of(*submission.initial_left, is_row)
                              : !std::ranges::all_of(experiment.initial_left, is_row)) {
    return invalid("its initial sets are damaged");
  }
  if (plan && !is_intact(*plan, rules)) return invalid("the plan is damaged");
  return {};
}

Result<> check_event(const Experiment& experiment, const event::Entry& entry) {
  const auto refuse = [&](const std::string& cause) {
    return invalid(fmt::format("event {} {}", entry.seq, cause));
  };
  if (entry.seq != experiment.seq + 1) {
    return refuse(fmt::format("follows event {}", experiment.seq));
  }
  if (std::holds_alternative<event::ExperimentCreated>(entry.change) != (entry.seq == 1)) {
    return refuse("is out of place: a journal starts with its one experiment_created");
  }
  if (const auto trial = event::trial_of(entry.change)) {
    const bool known = std::holds_alternative<event::TrialCreated>(entry.change)
                           ? *trial == std::ssize(experiment.trials)
                           : experiment.has_trial(*trial);
    if (!known) return refuse(fmt::format("names trial {} out of turn", *trial));
  }
  if (!std::visit(EventFits{experiment}, entry.change))
    return refuse("does not fit those before it");
  return {};
}

}  // namespace tunemq::broker
