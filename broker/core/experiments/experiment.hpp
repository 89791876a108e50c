/// An experiment, as its journal defines it. Only `apply` changes any of it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/core/hints/evidence.hpp"
#include "schemas/messages/events.hpp"
#include "schemas/spec/spec.hpp"
#include "search/samplers/sampler.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::broker {

/// One process tree of an attempt. Most attempts have one.
struct Worker {
  event::PlacedWorker placed;
  std::int64_t acknowledged = 0;  ///< Its records in the journal.
  std::optional<Placement> placement;
  std::optional<Ending> ending;
  std::optional<BlobRef> artifacts;
};

/// What only a running attempt needs.
struct LiveAttempt {
  std::int64_t seq = 0;  ///< Of the event that placed it.
  Demand demand;
  std::optional<Step> budget;
  bool pauses = false;  ///< At its budget, in place of completing there.
  bool queued = false;  ///< It was lined up on a busy agent.
  std::optional<Checkpoint> resume;
  std::map<std::int64_t, BlobRef> folders;  ///< With `keep_dir`: what each rank starts with.
  std::optional<Rendezvous> rendezvous;
  Verdict verdict = Verdict::proceed;
  std::int64_t scores = 0;                   ///< Reports of the first objective.
  bool numbered = false;                     ///< Some report gave its own step.
  bool reported = false;                     ///< Some report had a metric.
  bool done = false;                         ///< Its final result has been reported.
  std::map<std::string, std::string> units;  ///< By metric, as rank 0 last printed them.
  std::vector<WorkerReported> deferred;      ///< Reports that followed the verdict `stop`.
  std::vector<WorkerEnded> ends;             ///< In the order of their arrival.
  Seconds first_end{};                       ///< When `ends[0]` arrived.

  /// Whether it goes on from the work of an earlier attempt.
  [[nodiscard]] bool resumes() const { return resume || !folders.empty(); }
};

/// One run of a trial. A retry, a resume or a promotion starts another.
struct Attempt {
  std::vector<Worker> workers;
  Seconds started{};
  std::optional<Seconds> ended;
  std::optional<Ending> ending;
  std::optional<TrialError> error;
};

struct Trial {
  TrialNumber number = 0;
  Params params;
  std::int64_t seed = 0;
  std::int64_t bracket = search::kFullRun;
  TrialState state = TrialState::waiting;
  std::optional<TrialState> suspended_from;  ///< Waiting or paused, when its experiment ended.
  std::optional<std::string> reason;

  std::vector<Attempt> attempts;
  std::unique_ptr<LiveAttempt> live;  ///< Of the last attempt, while the trial is running.
  std::int64_t own_errors = 0;        ///< Since it was created or reopened.
  std::int64_t lost_agents = 0;
  std::set<std::string> tell_keys;  ///< Of each `tell` that took effect, while more may come.

  std::vector<Report> reports;
  Metrics latest;  ///< The last value of each metric.
  std::optional<double> score;
  std::size_t scored_report = 0;  ///< The index in `reports` of the one that gave `score`.
  std::vector<Checkpoint> checkpoints;
  std::map<std::int64_t, BlobRef> folders;  ///< The latest artifacts of each rank.
  bool counts_from_zero = false;            ///< The steps of its reports were shifted by one.
  std::vector<SchedulePhase> schedule;

  Seconds seconds{};
  Seconds cpu_seconds{};
  std::int64_t peak_memory = 0;

  /// Whether a worker of its last attempt has started.
  [[nodiscard]] bool started() const;
  /// The step of its latest report.
  [[nodiscard]] std::optional<Step> step() const;
  /// What it failed with, if it has failed.
  [[nodiscard]] const TrialError* error() const;
};

struct Experiment {
  ExperimentId id;
  std::string name;
  std::int64_t seq = 0;  ///< The number of its latest event.
  ExperimentState state = ExperimentState::running;
  std::optional<std::string> reason;
  bool closed = false;  ///< No more trials will be created.

  std::string creation_key;  ///< Of the submit or import that brought it here.
  event::Submission submission;
  std::int64_t submission_seq = 0;  ///< Of the event that set `submission`.
  std::shared_ptr<const Spec> spec;
  SearchPlan plan;
  std::vector<std::string> required_features;  ///< Of an agent that runs its trials.
  std::vector<event::PriorResult> priors;
  std::optional<StepPlan> steps;  ///< Once learnt from a trial, they replace `plan.steps`.
  std::unique_ptr<search::Policy> policy;

  /// Set `n` is the `repeats` trials from number `n * repeats`.
  std::vector<Trial> trials;
  std::array<std::int64_t, enum_names(TrialState{}).size()> counts{};
  std::set<TrialNumber> waiting;
  std::set<TrialNumber> running;
  std::set<TrialNumber> finished_with_checkpoints;
  Demand in_use{.cpus = {}};

  std::optional<event::BestChanged> best;
  std::int64_t results_at_best = 0;         ///< How many results there were when `best` was set.
  std::map<std::string, TrialNumber> keys;  ///< Of requests that took effect, and their trials.
  std::map<std::string, std::int64_t> checkpoint_holders;  ///< PBT lets trials share one.

  bool has_curves = false;  ///< Some trial has reported its score at more than one step.
  std::set<std::string> reported_objectives;  ///< Those that some trial has reported itself.
  std::map<std::string, std::set<TrialNumber>> measured;  ///< By objective; see measurements.hpp.
  HintEvidence evidence;

  Seconds created{};
  Seconds last_event{};
  Seconds last_failure{};
  Seconds seconds{};          ///< With trials running, up to `last_event`.
  Seconds recent_run_time{};  ///< A moving average of how long its workers ran.

  [[nodiscard]] Trial& trial(TrialNumber number);
  [[nodiscard]] const Trial& trial(TrialNumber number) const;
  [[nodiscard]] bool has_trial(TrialNumber number) const;
  [[nodiscard]] std::int64_t count(TrialState which) const;
  [[nodiscard]] std::int64_t finished() const;
  /// Trials that have finished, other than by being cancelled.
  [[nodiscard]] std::int64_t results() const;
  [[nodiscard]] std::int64_t sets() const;
  /// How many parameter sets it may have in all; absent is unlimited.
  [[nodiscard]] std::optional<std::int64_t> set_limit() const;
  /// For how long it has had trials running, at the Unix time `now`.
  [[nodiscard]] Seconds seconds_at(Seconds now) const;
  /// The trial's score as a loss; infinite where it has no finite one.
  [[nodiscard]] double loss(const Trial& of) const;
  /// Whether the trial's next attempt would go on from a checkpoint or a kept folder.
  [[nodiscard]] bool can_resume(const Trial& of) const;
  /// The prefix of the keys of one worker's blobs.
  [[nodiscard]] std::string blobs(TrialNumber number, const WorkerId& worker) const;
};

[[nodiscard]] std::string blobs_of(const ExperimentId& id);

/// The only way in which an experiment changes, for live work and replay alike. An entry that does
/// not fit the state, as from a damaged journal, is refused and changes nothing.
/// Returns the keys of the blobs that the entry leaves without a holder.
Result<std::vector<std::string>> apply(Experiment& experiment, const event::Entry& entry);

}  // namespace tunemq::broker
