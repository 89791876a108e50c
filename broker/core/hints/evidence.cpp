#include "broker/core/hints/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "broker/core/experiments/experiment.hpp"
#include "broker/core/experiments/observations.hpp"

namespace tunemq::broker {
namespace {

/// Agents choose the kinds, so their number needs a limit.
constexpr std::size_t kMaxNoticeKinds = 32;
/// A program may well train on to a few times `max_step`. Beyond that, it counts something else.
constexpr double kFarPastMaxStep = 4;

class EvidenceGatherer {
 public:
  explicit EvidenceGatherer(Experiment& experiment)
      : experiment_(experiment), spec_(*experiment.spec), evidence_(experiment.evidence) {}

  void operator()(const event::TrialReported& change) {
    Trial& trial = experiment_.trial(change.trial);
    add_notices(trial.number, change.record.notices);
    add_units(trial, change.record);
    if (!spec_.is_batch() && change.record.report.metrics.contains(spec_.objectives.front().metric))
      add_step(trial, change.record);
  }

  void operator()(const event::ReportDeferred& change) {
    add_notices(change.trial, change.record.notices);
  }
  void operator()(const event::WorkerFinished& change) {
    add_notices(change.trial, change.record.notices);
  }

  void operator()(const event::StopWithdrawn& change) {
    // With no report after the verdict, the trial was judged at its last step and nothing was lost.
    if (!experiment_.trial(change.trial).live->deferred.empty()) ++evidence_.late_stops;
  }

  void operator()(const event::ReportMoved& /*change*/) { evidence_.scores_whole_budgets = true; }

  void operator()(const event::TrialPaused& change) {
    if (!evidence_.paused_with_nothing_saved &&
        !experiment_.can_resume(experiment_.trial(change.trial))) {
      evidence_.paused_with_nothing_saved = change.trial;
    }
  }

  void operator()(const event::TrialFinished& change) {
    const Trial& trial = experiment_.trial(change.trial);
    if (spec_.is_batch()) return;
    // Hyperband also prunes trials that tie. The other methods prune only those that are behind.
    if (trial.state == TrialState::pruned && spec_.early_stopping &&
        spec_.early_stopping->method != StoppingMethod::hyperband)
      evidence_.scores_differ = true;
    if (trial.state != TrialState::completed || !trial.score) return;
    if (!evidence_.first_completion) evidence_.first_completion = {trial.number, *trial.step()};
    if (!evidence_.scores_differ) compare_scores(trial);
  }

  /// What earlier code or other early stopping showed may no longer be true.
  void operator()(const event::ExperimentUpdated& change) {
    if (!change.submission.changes && !change.submission.new_stopping) return;
    evidence_ = {.units = std::move(evidence_.units), .scores_differ = evidence_.scores_differ};
  }

  void operator()(const event::MeasurementWithdrawn& /*change*/) {
    evidence_.equal_trials.clear();
    evidence_.scores_differ = false;
    evidence_.first_completion.reset();
  }

  void operator()(const auto& /*change*/) {}

 private:
  void add_notices(TrialNumber trial, const std::optional<std::vector<Notice>>& notices) {
    if (!notices) return;
    for (const Notice& notice : *notices) {
      const bool known = std::ranges::any_of(
          evidence_.notices, [&](const auto& seen) { return seen.notice.kind == notice.kind; });
      if (!known && evidence_.notices.size() < kMaxNoticeKinds)
        evidence_.notices.push_back({trial, notice});
    }
  }

  void add_units(Trial& trial, const WorkerReported& reported) {
    // Clients, and agents of the first release, never say what the unit was.
    const std::vector<Worker>& workers = trial.attempts.back().workers;
    if (workers.empty() || !workers.front().placed.version) return;
    std::map<std::string, std::string>& current = trial.live->units;
    if (reported.units) {
      for (const auto& [metric, unit] : *reported.units) current[metric] = unit;
    }
    const auto add = [&](const std::string& metric) {
      const auto value = reported.report.metrics.find(metric);
      if (value == reported.report.metrics.end() || !std::isfinite(value->second)) return;
      auto& seen = evidence_.units[metric];
      const std::string& unit = current[metric];
      if (seen.empty() || (seen.size() == 1 && seen.front().unit != unit))
        seen.push_back({trial.number, unit});
    };
    for (const Objective& objective : spec_.objectives) add(objective.metric);
    for (const auto& [metric, bound] : spec_.constraints) add(metric);
  }

  void add_step(const Trial& trial, const WorkerReported& reported) {
    const Step step = reported.report.step;

    evidence_.furthest_step = std::max(evidence_.furthest_step, step);

    if (evidence_.past_max_step || !spec_.early_stopping || !spec_.early_stopping->max_step) return;
    const double max_step = spec_.early_stopping->max_step->value;
    const bool starts_past = reported.numbered && trial.live->scores == 1 &&
                             !trial.live->resumes() && step.value > max_step;
    if (starts_past || step.value > kFarPastMaxStep * max_step)
      evidence_.past_max_step = {trial.number, step};
  }

  void compare_scores(const Trial& trial) {
    std::vector<TrialNumber>& equal = evidence_.equal_trials;
    if (!equal.empty()) {
      Metrics ours = final_metrics(spec_, trial);
      Metrics theirs = final_metrics(spec_, experiment_.trial(equal.front()));
      evidence_.scores_differ = std::ranges::any_of(spec_.objectives, [&](const Objective& one) {
        return ours[one.metric] != theirs[one.metric];
      });
    }
    const bool repeated = std::ranges::any_of(
        equal, [&](TrialNumber other) { return experiment_.trial(other).params == trial.params; });
    if (!repeated && equal.size() < kEqualTrialsKept) equal.push_back(trial.number);
  }

  Experiment& experiment_;
  const Spec& spec_;
  HintEvidence& evidence_;
};

}  // namespace

void gather_evidence(Experiment& experiment, const event::Change& change) {
  std::visit(EvidenceGatherer{experiment}, change);
}

}  // namespace tunemq::broker
