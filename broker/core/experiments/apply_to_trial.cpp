/// Applies the events that concern one trial.
#include <algorithm>
#include <cmath>

#include "broker/core/experiments/apply.hpp"
#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/observations.hpp"

namespace tunemq::broker {
namespace {

/// The weight of the newest worker in Experiment::recent_run_time.
constexpr double kRecentWeight = 0.2;

constexpr std::int64_t kDiskBlockBytes = 4096;

template <class T>
std::unique_ptr<const T> boxed(const std::optional<T>& value) {
  return value ? std::make_unique<const T>(*value) : nullptr;
}

/// The latest of the checkpoints that are of this step, or null.
const Checkpoint* checkpoint_at(const std::vector<Checkpoint>& checkpoints,
                                std::optional<Step> step) {
  const auto found = std::find_if(checkpoints.rbegin(), checkpoints.rend(),
                                  [&](const Checkpoint& one) { return one.step == step; });
  return found == checkpoints.rend() ? nullptr : &*found;
}

/// Has one call operator for each type of event that concerns a trial.
class TrialApplier {
 public:
  TrialApplier(Experiment& experiment, const event::Entry& entry)
      : experiment_(experiment), seq_(entry.seq), time_(entry.time) {}

  std::vector<std::string> released() && { return std::move(released_); }

  void operator()(const event::TrialCreated& change) {
    const std::int64_t bracket = change.bracket.value_or(search::kFullRun);
    const bool begins = begins_set(change);
    if (begins) experiment_.set_starts.push_back(change.trial);
    Trial& trial = experiment_.trials.emplace_back(Trial{.number = change.trial,
                                                         .set = experiment_.sets() - 1,
                                                         .params = change.params,
                                                         .seed = change.seed,
                                                         .bracket = bracket,
                                                         .origin = change.origin,
                                                         .revision = experiment_.revision()});
    if (change.spelled) trial.edit_extras().spelled = change.spelled;
    if (change.confirms) trial.edit_extras().confirms = change.confirms;
    if (change.proposal) {
      trial.edit_extras().proposal = *change.proposal;
      if (!change.origin) trial.edit_extras().proposed_in = experiment_.search_spec;
    }
    const auto& rules = experiment_.spec->early_stopping;
    if (rules && rules->method == StoppingMethod::pbt) {
      trial.edit_extras().schedule = {{Step{}, trial.number, trial.params}};
    }
    if (begins) count_set(trial);
    enter(trial, TrialState::waiting);
    if (!change.confirms) experiment_.policy->on_created(trial.number, bracket, trial.params);
    remember_key(experiment_, change.key, change.trial);
  }

  void operator()(const event::AttemptPlaced& change) {
    Trial& trial = experiment_.trial(change.trial);
    Attempt& attempt = trial.attempts.emplace_back(Attempt{.started = time_});
    for (const event::PlacedWorker& placed : change.workers) attempt.workers.push_back({placed});
    trial.live = std::make_unique<LiveAttempt>(
        LiveAttempt{seq_, change.demand, change.budget, change.pauses, change.queued});
    trial.live->last_saved = time_;
    trial.live->holder = change.holder;
    // A client that only tells the result goes on with the trial as it is.
    const bool starts_over = !change.workers.empty() || change.key;
    trial.ran_elsewhere =
        !starts_over && trial.origin == Origin::added && trial.attempts.size() == 1;
    if (starts_over) trial.revision = experiment_.revision();
    if (change.params) trial.params = *change.params;
    if (starts_over && !experiment_.can_resume(trial)) forget_asks(trial);
    if (!trial.checkpoints.empty()) trial.live->resume = trial.checkpoints.back();

    if (experiment_.spec->keep_dir) trial.live->folders = trial.extras().folders;

    // What was reported after the checkpoint will be trained, and reported, again. Where a trial
    // goes on from its folder instead, its first report will show the place.
    if (trial.live->resume) {
      cut_curve(trial, trial.live->resume->step);
    } else if (!trial.live->resumes()) {
      cut_curve(trial, kBeforeAnyStep);
    }
    use_resources(trial, +1);
    move(trial, TrialState::running);
    remember_key(experiment_, change.key, change.trial);
  }

  void operator()(const event::TrialStarted& change) {
    Trial& trial = experiment_.trial(change.trial);
    if (!trial.started()) trial.attempts.back().started = trial.live->last_saved = time_;
    acknowledge(change).placement = change.record.placement;
    if (change.rank == 0) trial.live->rendezvous = change.record.rendezvous;
  }

  void operator()(const event::TrialReported& change) {
    Trial& trial = experiment_.trial(change.trial);
    acknowledge_if_worker(trial, 0);
    LiveAttempt& live = *trial.live;
    live.numbered |= change.record.numbered;
    live.done |= change.record.done;
    if (change.key && !change.key->empty()) trial.edit_extras().tell_keys.insert(*change.key);

    const Report& report = change.record.report;
    if (report.metrics.empty()) return;
    if (!std::exchange(live.reported, true) && !live.resume && live.resumes()) {
      cut_curve(trial, Step{std::nextafter(report.step.value, kBeforeAnyStep.value)});
    }
    if (!trial.ran_elsewhere) note_objectives_in(report);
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

  void operator()(const event::TrialAsked& change) {
    Trial& trial = experiment_.trial(change.trial);
    acknowledge_if_worker(trial, change.rank);
    trial.params.set(change.record.name, change.record.value);
    trial.edit_extras().asked.set(change.record.name, change.record.domain);
  }

  void operator()(const event::AttrsSet& change) {
    Trial& trial = experiment_.trial(change.trial);
    acknowledge_if_worker(trial, change.rank);
    for (const auto& [name, value] : change.record.attrs)
      trial.edit_extras().attrs.set(name, value);
  }

  void operator()(const event::TrialPrunedItself& change) {
    Trial& trial = experiment_.trial(change.trial);
    acknowledge_if_worker(trial, change.rank);
    trial.live->pruned = change.record.reason;
  }

  void operator()(const event::TrialPreempted& change) {
    experiment_.trial(change.trial).live->preempted_by = change.by;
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
    trial.attempts.back().error = boxed(std::optional(change.error));
    // Every trial that has completed so far is withdrawn with this one.
    experiment_.best.reset();
    experiment_.ranking = {};
    move(trial, TrialState::waiting);
  }

  void operator()(const event::ReportMoved& change) {
    experiment_.trial(change.trial).reports.back().step = change.step;
  }

  void operator()(const event::RecordIgnored& change) { acknowledge(change); }

  void operator()(const event::TrialJudged& change) {
    LiveAttempt& live = *experiment_.trial(change.trial).live;
    live.verdict = change.verdict;
    live.stop_reason = change.reason;
  }

  void operator()(const event::CheckpointStored& change) {
    acknowledge(change);
    Trial& trial = experiment_.trial(change.trial);
    trial.live->last_saved = time_;
    experiment_.file_bytes += change.record.checkpoint.blob.size;
    hold(trial, change.record.checkpoint);
  }

  void operator()(const event::CheckpointsReleased& change) {
    release(experiment_.trial(change.trial), static_cast<std::size_t>(change.keep), change.scored);
  }

  void operator()(const event::FolderDiscarded& change) {
    experiment_.trial(change.trial).edit_extras().folders.clear();
  }

  void operator()(const event::WorkerFinished& change) {
    const WorkerEnded& end = change.record;
    Worker& worker = acknowledge(change);
    worker.ending = end.ending;
    worker.artifacts = boxed(end.artifacts);
    worker.log_bytes = end.log_bytes;
    worker.kept_stdout = end.kept_stdout.value_or(false);
    // Agents before 0.3.0 do not say how long the log is, and it takes a block at least.
    experiment_.file_bytes +=
        end.log_bytes.value_or(kDiskBlockBytes) + (end.artifacts ? end.artifacts->size : 0);
    Trial& trial = experiment_.trial(change.trial);
    // A trial that was cut short may be resumed with `keep_dir`, though it began without.
    if (end.artifacts && (experiment_.spec->keep_dir || end.ending != Ending::exited)) {
      trial.edit_extras().folders[change.rank] = *end.artifacts;
    }
    // The first worker that fails gives the status.
    std::optional<std::int64_t>& status = trial.attempts.back().exit_status;
    if (status.value_or(0) == 0 && end.exit_status) status = end.exit_status;
    // A short trial's start and end arrive together, so its start is worked out from its length.
    Seconds& started = trial.attempts.back().started;
    if (end.exit_status) started = std::min(started, time_ - end.seconds);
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
    const Seconds before = trial.seconds;
    if (!ends.empty()) {
      trial.seconds += std::ranges::max(ends, {}, &WorkerEnded::seconds).seconds;
    } else if (attempt.workers.empty() || (change.ending == Ending::stopped && trial.started())) {
      trial.seconds += std::max(Seconds{}, time_ - attempt.started);
    }
    experiment_.trial_seconds += trial.seconds - before;
    attempt.ended = time_;
    attempt.ending = change.ending;
    attempt.error = boxed(change.error);
    if (change.error && !change.excused.value_or(false))
      ++(change.error->kind == ErrorKind::lost ? trial.lost_agents : trial.own_errors);
    experiment_.agents.on_attempt_ended(trial, time_);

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
    if (change.record.reason) trial.edit_extras().reason = change.record.reason;
    if (change.suspended) {
      // The policy keeps the trial's place, for when it goes on.
      trial.suspended_from = trial.state;
      ++experiment_.suspended;
    } else {
      tell_policy_of_outcome(experiment_, trial, state);
      if (!trial.checkpoints.empty()) experiment_.finished_with_checkpoints.insert(trial.number);
    }
    if (trial.stored_extras && (state == TrialState::completed || state == TrialState::pruned)) {
      trial.stored_extras->tell_keys.clear();
      trial.stored_extras->proposed_in.reset();
    }
    if (state == TrialState::failed) experiment_.last_failure = time_;
    move(trial, state);
    count_result(trial, +1);
  }

  void operator()(const event::TrialReopened& change) {
    Trial& trial = experiment_.trial(change.trial);
    count_result(trial, -1);
    if (trial.suspended_from) --experiment_.suspended;
    move(trial, std::exchange(trial.suspended_from, std::nullopt).value_or(TrialState::waiting));
    if (trial.stored_extras) trial.stored_extras->reason.reset();
    experiment_.owed_a_turn.erase(trial.number);
    trial.own_errors = 0;
    trial.lost_agents = 0;
    experiment_.finished_with_checkpoints.erase(trial.number);
  }

  void operator()(const event::BestChanged& change) {
    experiment_.best = change;
    experiment_.output_seq = seq_;
    experiment_.results_at_best = experiment_.results();
  }

  void operator()(const auto& /*change*/) {}

 private:
  [[nodiscard]] bool begins_set(const event::TrialCreated& change) const {
    return experiment_.trials.empty() || change.confirms ||
           experiment_.trials.back().extras().confirms ||
           change.trial - experiment_.set_starts.back() >= experiment_.spec->repeats;
  }

  /// Books a new set, of which `first` is the first trial.
  void count_set(Trial& first) {
    if (const auto leader = first.extras().confirms) {
      experiment_.confirming[*leader].push_back(first.number);
      ++experiment_.confirmations;
    }
    if (first.origin) {
      ++experiment_.extra_sets;
      if (experiment_.space_end) ++*experiment_.space_end;
      return;
    }
    experiment_.confirmations = 0;
    if (experiment_.initial_left.empty()) return;
    const auto row = static_cast<std::size_t>(experiment_.initial_left.front());
    experiment_.initial_left.pop_front();
    experiment_.initial_run.push_back(initial_set(*experiment_.spec, row));
    first.initial = true;
    if (!experiment_.first_initial_set) experiment_.first_initial_set = first.set;
  }

  /// Books a finished trial in the totals, or with a `sign` of -1 takes it out of them.
  void count_result(const Trial& trial, std::int64_t sign) {
    if (trial.state == TrialState::cancelled) return;
    experiment_.results_seq = seq_;
    if (!experiment_.spec->is_batch()) {
      experiment_.ranking.update(trial.set, losses_if_ranked(experiment_, trial.set));
      return;
    }
    if (trial.state == TrialState::completed) experiment_.output_seq = seq_;
    Histogram& times = experiment_.run_times;
    const auto bound = std::ranges::lower_bound(times.bounds, trial.seconds.count());
    times.counts[static_cast<std::size_t>(bound - times.bounds.begin())] += sign;
    times.sum += static_cast<double>(sign) * trial.seconds;
  }

  /// The next attempt may take another path through the code.
  void forget_asks(Trial& trial) const {
    if (!trial.stored_extras) return;
    for (const auto& [name, domain] : std::exchange(trial.stored_extras->asked, {})) {
      if (std::ranges::count(experiment_.spec->params, name, &Parameter::name) == 0)
        trial.params.erase(name);
    }
  }

  static void acknowledge_if_worker(Trial& trial, std::int64_t rank) {
    std::vector<Worker>& workers = trial.attempts.back().workers;
    if (!workers.empty()) ++workers[static_cast<std::size_t>(rank)].acknowledged;
  }

  Worker& acknowledge(const auto& change) {
    Attempt& attempt = experiment_.trial(change.trial).attempts.back();
    Worker& worker = attempt.workers[static_cast<std::size_t>(change.rank)];
    ++worker.acknowledged;
    return worker;
  }

  bool add_report(Trial& trial, const Report& report) {
    if (!add_to_curve(*experiment_.spec, trial, report)) return false;
    // The runs of `confirm` and added results have trained to their end, and are no rivals.
    if (trial.origin != Origin::confirmation && !trial.ran_elsewhere) {
      experiment_.policy->on_report(trial.number, report.step, experiment_.loss(trial));
    }
    return true;
  }

  void enter(Trial& trial, TrialState state) {
    trial.state = state;
    ++experiment_.counts.at(static_cast<std::size_t>(state));
    if (state == TrialState::waiting) experiment_.waiting.insert(trial.number);
    if (state == TrialState::running) experiment_.running.insert(trial.number);
    if (state == TrialState::paused) experiment_.paused.insert(trial.number);
  }

  void move(Trial& trial, TrialState state) {
    --experiment_.counts.at(static_cast<std::size_t>(trial.state));
    experiment_.waiting.erase(trial.number);
    experiment_.running.erase(trial.number);
    experiment_.paused.erase(trial.number);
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
        experiment_.file_bytes -= all[index].blob.size;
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
    trial.edit_extras().folders = donor.extras().folders;
    trial.counts_from_zero = donor.counts_from_zero;
    set_curve(*experiment_.spec, trial, donor.reports, donor.step().value_or(kBeforeAnyStep));
    trial.params = *change.params;
    std::vector<SchedulePhase>& schedule = trial.edit_extras().schedule;
    if (experiment_.can_resume(trial)) {
      schedule = donor.extras().schedule;
      schedule.push_back({donor.step().value_or(Step{}), trial.number, trial.params});
    } else {
      // It has no model to go on from, so it will train with these parameters from the start.
      schedule = {{Step{}, trial.number, trial.params}};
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

std::vector<std::string> apply_to_trial(Experiment& experiment, const event::Entry& entry) {
  TrialApplier applier{experiment, entry};
  std::visit(applier, entry.change);
  return std::move(applier).released();
}

}  // namespace tunemq::broker
