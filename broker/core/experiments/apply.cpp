/// Applies an event to an experiment. This is bookkeeping only: it validates no spec and makes no
/// decision, since whatever could be decided otherwise is in the event.
#include <algorithm>
#include <cmath>
#include <limits>

#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/event_checks.hpp"
#include "broker/core/experiments/experiment.hpp"
#include "broker/core/experiments/format_1.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/stored_spec.hpp"

namespace tunemq::broker {
namespace {

/// The weight of the newest worker in Experiment::recent_run_time.
constexpr double kRecentWeight = 0.2;

/// The latest of the checkpoints that are of this step, or null.
const Checkpoint* checkpoint_at(const std::vector<Checkpoint>& checkpoints,
                                std::optional<Step> step) {
  const auto found = std::find_if(checkpoints.rbegin(), checkpoints.rend(),
                                  [&](const Checkpoint& one) { return one.step == step; });
  return found == checkpoints.rend() ? nullptr : &*found;
}

/// Has one call operator for each type of event.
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
    experiment_.submission_seq = seq_;
    remember(submission.key, 0);
    return {};
  }

  std::vector<std::string> released() && { return std::move(released_); }

  void operator()(const event::ExperimentCreated& change) {
    experiment_.id = change.id;
    experiment_.name = change.name;
    experiment_.creation_key = change.submission.key;
    experiment_.priors = change.priors;
    experiment_.created = time_;
    experiment_.policy = search::make_policy(*experiment_.spec, experiment_.plan.steps);
  }
  void operator()(const event::ExperimentUpdated& /*change*/) {}
  void operator()(const event::RerunRequested& change) { remember(change.key, 0); }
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

    if (experiment_.spec->keep_dir) trial.live->folders = trial.folders;

    // What was reported after the checkpoint will be trained, and reported, again. Where a trial
    // goes on from its folder instead, its first report will show the place.
    if (trial.live->resume) {
      cut_curve(trial, trial.live->resume->step);
    } else if (!trial.live->resumes()) {
      cut_curve(trial, kBeforeAnyStep);
    }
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
    if (change.key && !change.key->empty()) trial.tell_keys.insert(*change.key);

    const Report& report = change.record.report;
    if (report.metrics.empty()) return;
    if (!std::exchange(live.reported, true) && !live.resume && live.resumes()) {
      cut_curve(trial, Step{std::nextafter(report.step.value, kBeforeAnyStep.value)});
    }
    note_objectives_in(report);
    const std::optional<Step> before =
        trial.score ? std::optional(trial.reports[trial.scored_report].step) : std::nullopt;
    // Other metrics may be counted in another way, so they decide only until there is a score.
    const bool shifted = change.record.shifted.value_or(false);
    if (!trial.score) trial.counts_from_zero |= shifted;
    if (!add_report(trial, report)) return;
    if (change.record.numbered) trial.counts_from_zero = shifted;
    ++live.scores;
    experiment_.has_curves |= before && *before != report.step;
  }

  void operator()(const event::ReportDeferred& change) {
    acknowledge(change);
    experiment_.trial(change.trial).live->deferred.push_back(change.record);
  }

  void operator()(const event::StopWithdrawn& change) {
    experiment_.trial(change.trial).live->verdict = Verdict::proceed;
  }

  void operator()(const event::TrialMeasured& change) {
    Trial& trial = experiment_.trial(change.trial);
    add_to_curve(*experiment_.spec, trial, {trial.step().value_or(Step{1}), change.metrics});
    for (const auto& [name, value] : change.metrics)
      experiment_.measured[name].insert(trial.number);
  }

  void operator()(const event::MeasurementWithdrawn& change) {
    Trial& trial = experiment_.trial(change.trial);
    for (auto& [name, trials] : experiment_.measured) trials.erase(trial.number);
    for (Report& report : trial.reports) report.metrics.erase(change.metric);
    cut_curve(trial, kAfterAnyStep);
    trial.attempts.back().ending = Ending::failed;
    trial.attempts.back().error = change.error;
    // Every trial that has completed so far is withdrawn with this one.
    experiment_.best.reset();
    move(trial, TrialState::waiting);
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
    release(experiment_.trial(change.trial), static_cast<std::size_t>(change.keep), change.scored);
  }

  void operator()(const event::FolderDiscarded& change) {
    experiment_.trial(change.trial).folders.clear();
  }

  void operator()(const event::WorkerFinished& change) {
    const WorkerEnded& end = change.record;
    Worker& worker = acknowledge(change);
    worker.ending = end.ending;
    worker.artifacts = end.artifacts;
    Trial& trial = experiment_.trial(change.trial);
    if (end.artifacts) trial.folders[change.rank] = *end.artifacts;
    if (trial.live->ends.empty()) trial.live->first_end = time_;
    trial.live->ends.push_back(end);
    trial.cpu_seconds += end.cpu_seconds;
    trial.peak_memory = std::max(trial.peak_memory, end.peak_memory);
    experiment_.recent_run_time += kRecentWeight * (end.seconds - experiment_.recent_run_time);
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
    if (change.donor) copy_from_donor(trial, change);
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
    if (state == TrialState::completed || state == TrialState::pruned) trial.tell_keys.clear();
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

  /// Lets go of all checkpoints but the latest `keep` and that of the step `scored`.
  void release(Trial& trial, std::size_t keep, std::optional<Step> scored = {}) {
    const std::vector<Checkpoint> all = std::exchange(trial.checkpoints, {});
    const Checkpoint* spared = checkpoint_at(all, scored);
    for (std::size_t index = 0; index < all.size(); ++index) {
      const std::string& key = all[index].blob.key;
      if (index + keep >= all.size() || &all[index] == spared) {
        trial.checkpoints.push_back(all[index]);
      } else if (--experiment_.checkpoint_holders[key] == 0) {
        experiment_.checkpoint_holders.erase(key);
        released_.push_back(key);
      }
    }
    if (trial.checkpoints.empty()) experiment_.finished_with_checkpoints.erase(trial.number);
  }

  /// PBT: the trial drops its own model, and goes on from the donor's with new parameters.
  void copy_from_donor(Trial& trial, const event::TrialPromoted& change) {
    const Trial& donor = experiment_.trial(*change.donor);
    release(trial, 0);
    if (!donor.checkpoints.empty()) {
      const Checkpoint* scored = checkpoint_at(donor.checkpoints, change.scored);
      if (scored != nullptr && scored != &donor.checkpoints.back()) hold(trial, *scored);
      hold(trial, donor.checkpoints.back());
    }
    trial.folders = donor.folders;
    trial.counts_from_zero = donor.counts_from_zero;
    set_curve(*experiment_.spec, trial, donor.reports, donor.step().value_or(kBeforeAnyStep));
    trial.params = *change.params;
    if (experiment_.can_resume(trial)) {
      trial.schedule = donor.schedule;
      trial.schedule.push_back({donor.step().value_or(Step{}), trial.number, trial.params});
    } else {
      // It has no model to go on from, so it will train with these parameters from the start.
      trial.schedule = {{Step{}, trial.number, trial.params}};
    }
  }

  void cut_curve(Trial& trial, Step last) const {
    set_curve(*experiment_.spec, trial, std::exchange(trial.reports, {}), last);
  }

  void note_objectives_in(const Report& report) {
    const std::vector<Objective>& objectives = experiment_.spec->objectives;
    if (experiment_.reported_objectives.size() == objectives.size()) return;
    for (const Objective& objective : objectives) {
      if (report.metrics.contains(objective.metric))
        experiment_.reported_objectives.insert(objective.metric);
    }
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
  gather_evidence(experiment, entry.change);
  return std::move(applier).released();
}

}  // namespace tunemq::broker
