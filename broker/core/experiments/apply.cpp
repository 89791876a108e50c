/// Applies an event to an experiment. This is bookkeeping only: it validates no spec and makes no
/// decision, since whatever could be decided otherwise is in the event.
#include <algorithm>
#include <cmath>
#include <limits>

#include "broker/core/experiments/event_checks.hpp"
#include "broker/core/experiments/experiment.hpp"
#include "broker/core/experiments/format_1.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/stored_spec.hpp"

namespace tunemq::broker {
namespace {

/// The weight of the newest worker in Experiment::recent_length.
constexpr double kRecentWeight = 0.2;

/// Adds a report to the trial's curve, and says whether it holds the first objective.
bool add_to_curve(const Spec& spec, Trial& trial, const Report& report) {
  if (report.metrics.empty()) return false;
  if (trial.reports.empty() || trial.reports.back().step != report.step) {
    trial.reports.push_back({report.step});
  }
  for (const auto& [name, value] : report.metrics) {
    trial.reports.back().metrics[name] = value;
    trial.latest[name] = value;
  }
  if (spec.is_batch()) return false;
  const Objective& objective = spec.objectives.front();
  const auto found = report.metrics.find(objective.metric);
  if (found == report.metrics.end()) return false;

  const double score = found->second;
  if (spec.score == ScoreRule::last || !trial.score || !std::isfinite(*trial.score) ||
      (std::isfinite(score) && objective.loss(score) < objective.loss(*trial.score))) {
    trial.score = score;
    trial.scored_report = trial.reports.size() - 1;
  }
  return true;
}

/// Replaces the trial's curve by that part of `reports` which lies at or before `last`.
void set_curve(const Spec& spec, Trial& trial, const std::vector<Report>& reports,
               std::optional<Step> last) {
  trial.reports.clear();
  trial.latest.clear();
  trial.score.reset();
  for (const Report& report : reports) {
    if (last && report.step <= *last) add_to_curve(spec, trial, report);
  }
}

class Applier {
 public:
  Applier(Experiment& experiment, const event::Entry& entry)
      : experiment_(experiment), seq_(entry.seq), time_(entry.time) {}

  /// Comes before any other change, since it alone can fail.
  Result<> take_spec(const event::Submission& submission) {
    auto spec = read_stored_spec(submission.spec);
    if (!spec) return spec.failure();
    if (auto fits = check_submission(experiment_, *spec, submission.plan); !fits) return fits;
    experiment_.plan = submission.plan ? *submission.plan : plan_of_format_1(*spec);
    experiment_.required_features = required_features(*spec);
    experiment_.spec = std::make_shared<const Spec>(*std::move(spec));
    experiment_.submission = submission;
    experiment_.revision = seq_;
    remember(submission.key, 0);
    return {};
  }

  std::vector<std::string> released() && { return std::move(released_); }

  void operator()(const event::ExperimentCreated& change) {
    experiment_.id = change.id;
    experiment_.name = change.name;
    experiment_.priors = change.priors;
    experiment_.created = time_;
    experiment_.policy = search::make_policy(*experiment_.spec, experiment_.plan.steps);
  }
  void operator()(const event::ExperimentUpdated& /*change*/) {}
  void operator()(const event::BrokerChanged& /*change*/) {}
  void operator()(const event::ExperimentRenamed& change) { experiment_.name = change.name; }
  void operator()(const event::ExperimentClosed& /*change*/) { experiment_.closed = true; }
  void operator()(const event::ExperimentPaused& /*change*/) {
    experiment_.state = ExperimentState::paused;
  }

  void operator()(const event::ExperimentResumed& /*change*/) {
    if (is_finished(experiment_.state)) experiment_.closed = false;
    experiment_.state = ExperimentState::running;
    experiment_.reason.reset();
  }

  void operator()(const event::ExperimentFinished& change) {
    experiment_.state = change.state;
    experiment_.reason = change.reason;
  }

  void operator()(const event::StepsPlanned& change) {
    experiment_.steps = steps_of_format_1(*experiment_.spec->early_stopping, change.steps);
    if (experiment_.policy->on_planned(*experiment_.steps)) return;
    // Trials have run in full so far. The policy starts now, and is told of their curves.
    experiment_.policy = search::make_policy(*experiment_.spec, experiment_.steps);
    for (const Trial& trial : experiment_.trials) {
      experiment_.policy->on_created(trial.number, trial.bracket, trial.params);
      Trial partial{.number = trial.number};
      for (const Report& report : trial.reports) add_report(partial, report);
    }
  }

  void operator()(const event::TrialCreated& change) {
    const std::int64_t bracket = change.bracket.value_or(search::kFullRun);
    Trial& trial = experiment_.trials.emplace_back(Trial{
        .number = change.trial, .params = change.params, .seed = change.seed, .bracket = bracket});
    const auto& rules = experiment_.spec->early_stopping;
    if (rules && rules->method == StoppingMethod::pbt) {
      trial.schedule = {{Step{}, trial.number, trial.params}};
    }
    enter(trial, TrialState::waiting);
    experiment_.policy->on_created(trial.number, bracket, trial.params);
    remember(change.key, change.trial);
  }

  void operator()(const event::AttemptPlaced& change) {
    Trial& trial = experiment_.trial(change.trial);
    Attempt& attempt = trial.attempts.emplace_back(Attempt{.started = time_});
    for (const event::PlacedWorker& placed : change.workers) attempt.workers.push_back({placed});
    trial.live = std::make_unique<LiveAttempt>(
        LiveAttempt{seq_, change.demand, change.budget, change.pauses, change.queued});
    if (!trial.checkpoints.empty()) trial.live->resume = trial.checkpoints.back();

    // What was reported after the checkpoint will be trained, and reported, again.
    const auto& resume = trial.live->resume;
    set_curve(*experiment_.spec, trial, std::exchange(trial.reports, {}),
              resume ? std::optional(resume->step) : std::nullopt);
    use_resources(trial, +1);
    move(trial, TrialState::running);
    remember(change.key, change.trial);
  }

  void operator()(const event::TrialStarted& change) {
    Trial& trial = experiment_.trial(change.trial);
    if (!trial.started()) trial.attempts.back().started = time_;
    acknowledge(change).placement = change.record.placement;
    if (change.rank == 0) trial.live->rendezvous = change.record.rendezvous;
  }

  void operator()(const event::TrialReported& change) {
    Trial& trial = experiment_.trial(change.trial);
    std::vector<Worker>& workers = trial.attempts.back().workers;
    if (!workers.empty()) ++workers.front().acknowledged;
    LiveAttempt& live = *trial.live;
    live.numbered |= change.record.numbered;
    live.done |= change.record.done;
    trial.tell_key = change.key.value_or("");
    if (add_report(trial, change.record.report)) ++live.scores;
  }

  void operator()(const event::ReportMoved& change) {
    experiment_.trial(change.trial).reports.back().step = change.step;
  }

  void operator()(const event::RecordIgnored& change) { acknowledge(change); }

  void operator()(const event::TrialJudged& change) {
    experiment_.trial(change.trial).live->verdict = change.verdict;
  }

  void operator()(const event::CheckpointStored& change) {
    acknowledge(change);
    hold(experiment_.trial(change.trial), change.record.checkpoint);
  }

  void operator()(const event::CheckpointsReleased& change) {
    release(experiment_.trial(change.trial), static_cast<std::size_t>(change.keep));
  }

  void operator()(const event::WorkerFinished& change) {
    const WorkerEnded& end = change.record;
    Worker& worker = acknowledge(change);
    worker.ending = end.ending;
    worker.artifacts = end.artifacts;
    Trial& trial = experiment_.trial(change.trial);
    if (trial.live->ends.empty()) trial.live->first_end = time_;
    trial.live->ends.push_back(end);
    trial.cpu_seconds += end.cpu_seconds;
    trial.peak_memory = std::max(trial.peak_memory, end.peak_memory);
    experiment_.recent_length += kRecentWeight * (end.seconds - experiment_.recent_length);
  }

  void operator()(const event::AttemptEnded& change) {
    Trial& trial = experiment_.trial(change.trial);
    Attempt& attempt = trial.attempts.back();
    const std::vector<WorkerEnded>& ends = trial.live->ends;
    if (!ends.empty()) {
      trial.seconds += std::ranges::max(ends, {}, &WorkerEnded::seconds).seconds;
    } else if (attempt.workers.empty() || (change.ending == Ending::stopped && trial.started())) {
      trial.seconds += std::max(Seconds{}, time_ - attempt.started);
    }
    attempt.ended = time_;
    attempt.ending = change.ending;
    attempt.error = change.error;
    if (change.error)
      ++(change.error->kind == ErrorKind::lost ? trial.lost_agents : trial.own_errors);

    use_resources(trial, -1);
    trial.live.reset();
    if (change.ending == Ending::returned) trial.attempts.pop_back();
    move(trial, TrialState::waiting);
  }

  void operator()(const event::TrialPaused& change) {
    Trial& trial = experiment_.trial(change.trial);
    move(trial, TrialState::paused);
    experiment_.policy->on_paused(trial.number, experiment_.loss(trial));
  }

  void operator()(const event::TrialPromoted& change) {
    Trial& trial = experiment_.trial(change.trial);
    if (change.donor) {
      const Trial& donor = experiment_.trial(*change.donor);
      release(trial, 0);
      if (!donor.checkpoints.empty()) hold(trial, donor.checkpoints.back());
      set_curve(*experiment_.spec, trial, donor.reports, donor.step());
      trial.params = *change.params;
      trial.schedule = donor.schedule;
      trial.schedule.push_back({donor.step().value_or(Step{}), trial.number, trial.params});
    }
    move(trial, TrialState::waiting);
    experiment_.policy->on_promoted({change.trial, change.budget, change.donor, change.params});
  }

  void operator()(const event::TrialFinished& change) {
    Trial& trial = experiment_.trial(change.trial);
    const TrialState state = change.record.state;
    trial.reason = change.record.reason;
    if (change.suspended) {
      // The policy keeps the trial's place, for when it goes on.
      trial.suspended_from = trial.state;
    } else {
      const bool scored = state == TrialState::completed || state == TrialState::pruned;
      experiment_.policy->on_finished(
          trial.number, scored ? experiment_.loss(trial) : std::numeric_limits<double>::infinity());
      if (!trial.checkpoints.empty()) experiment_.finished_with_checkpoints.insert(trial.number);
    }
    if (state == TrialState::failed) experiment_.last_failure = time_;
    move(trial, state);
  }

  void operator()(const event::TrialReopened& change) {
    Trial& trial = experiment_.trial(change.trial);
    move(trial, std::exchange(trial.suspended_from, std::nullopt).value_or(TrialState::waiting));
    trial.reason.reset();
    trial.own_errors = 0;
    trial.lost_agents = 0;
    experiment_.finished_with_checkpoints.erase(trial.number);
  }

  void operator()(const event::BestChanged& change) {
    experiment_.best = change;
    experiment_.results_at_best = experiment_.results();
  }

 private:
  void remember(const std::optional<std::string>& key, TrialNumber trial) {
    if (key && !key->empty()) experiment_.keys.emplace(*key, trial);
  }

  Worker& acknowledge(const auto& change) {
    Attempt& attempt = experiment_.trial(change.trial).attempts.back();
    Worker& worker = attempt.workers[static_cast<std::size_t>(change.rank)];
    ++worker.acknowledged;
    return worker;
  }

  bool add_report(Trial& trial, const Report& report) {
    if (!add_to_curve(*experiment_.spec, trial, report)) return false;
    experiment_.policy->on_report(trial.number, report.step, experiment_.loss(trial));
    return true;
  }

  void enter(Trial& trial, TrialState state) {
    trial.state = state;
    ++experiment_.counts.at(static_cast<std::size_t>(state));
    if (state == TrialState::waiting) experiment_.waiting.insert(trial.number);
    if (state == TrialState::running) experiment_.running.insert(trial.number);
  }

  void move(Trial& trial, TrialState state) {
    --experiment_.counts.at(static_cast<std::size_t>(trial.state));
    experiment_.waiting.erase(trial.number);
    experiment_.running.erase(trial.number);
    enter(trial, state);
  }

  void use_resources(const Trial& trial, std::int64_t sign) {
    const std::int64_t times = sign * std::ssize(trial.attempts.back().workers);
    experiment_.in_use.cpus.units += times * trial.live->demand.cpus.units;
    experiment_.in_use.gpus.units += times * trial.live->demand.gpus.units;
    experiment_.in_use.xpus.units += times * trial.live->demand.xpus.units;
  }

  void hold(Trial& trial, const Checkpoint& checkpoint) {
    trial.checkpoints.push_back(checkpoint);
    ++experiment_.checkpoint_holders[checkpoint.blob.key];
  }

  void release(Trial& trial, std::size_t keep) {
    while (trial.checkpoints.size() > keep) {
      const std::string& key = trial.checkpoints.front().blob.key;
      if (--experiment_.checkpoint_holders[key] == 0) {
        experiment_.checkpoint_holders.erase(key);
        released_.push_back(key);
      }
      trial.checkpoints.erase(trial.checkpoints.begin());
    }
    if (keep == 0) experiment_.finished_with_checkpoints.erase(trial.number);
  }

  Experiment& experiment_;
  std::int64_t seq_;
  Seconds time_;
  std::vector<std::string> released_;
};

}  // namespace

Result<std::vector<std::string>> apply(Experiment& experiment, const event::Entry& entry) {
  if (auto fits = check_event(experiment, entry); !fits) return fits.failure();
  Applier applier{experiment, entry};
  if (const event::Submission* submission = event::submission_in(entry.change)) {
    if (auto taken = applier.take_spec(*submission); !taken) return taken.failure();
  }
  if (!std::holds_alternative<event::BrokerChanged>(entry.change)) {
    experiment.seconds = experiment.seconds_at(entry.time);
  }
  experiment.seq = entry.seq;
  experiment.last_event = entry.time;
  std::visit(applier, entry.change);
  return std::move(applier).released();
}

}  // namespace tunemq::broker
