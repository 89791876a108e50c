/// A trial and its attempts, as the journal defines them. Only `apply` changes any of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schemas/messages/events.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::broker {

/// One process tree of an attempt. Most attempts have one.
struct Worker {
  event::PlacedWorker placed;
  std::int64_t acknowledged = 0;  ///< Its records in the journal.
  std::optional<Placement> placement;
  std::optional<Ending> ending;
  bool kept_stdout = false;
  std::optional<std::int64_t> log_bytes;
  std::unique_ptr<const BlobRef> artifacts;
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
  std::optional<std::string> stop_reason;    ///< With the verdict `stop`.
  std::int64_t scores = 0;                   ///< Reports of the first objective.
  bool numbered = false;                     ///< Some report gave its own step.
  bool reported = false;                     ///< Some report had a metric.
  bool done = false;                         ///< Its final result has been reported.
  std::map<std::string, std::string> units;  ///< By metric, as rank 0 last printed them.
  std::vector<WorkerReported> deferred;      ///< Reports that followed the verdict `stop`.
  std::vector<WorkerEnded> ends;             ///< In the order of their arrival.
  Seconds first_end{};                       ///< When `ends[0]` arrived.
  Seconds last_saved{};                      ///< When it began, or stored its latest checkpoint.
  std::optional<std::string> holder;         ///< The client's process that evaluates it.
  std::optional<std::string> pruned;         ///< The reason for which it has pruned itself.
  std::optional<std::string> preempted_by;

  /// Whether it goes on from the work of an earlier attempt.
  [[nodiscard]] bool resumes() const { return resume || !folders.empty(); }
};

/// One run of a trial. A retry, a resume or a promotion starts another.
struct Attempt {
  std::vector<Worker> workers;
  Seconds started{};
  std::optional<Seconds> ended;
  std::optional<Ending> ending;
  std::optional<std::int64_t> exit_status;
  std::unique_ptr<const TrialError> error;

  /// The name of its agent, if it had exactly one worker.
  [[nodiscard]] const std::string* sole_agent() const;
};

/// What few trials have. It is kept apart so that a million jobs fit in memory.
struct TrialExtras {
  std::optional<std::string> reason;
  std::set<std::string> tell_keys;  ///< Of each `tell` that took effect, while more may come.
  std::map<std::int64_t, BlobRef> folders;  ///< With `keep_dir`: the latest artifacts of each rank.
  std::vector<SchedulePhase> schedule;
  Map attrs;
  std::optional<Spelled> spelled;
  std::optional<std::int64_t> confirms;  ///< The set that it runs again.

  Map asked;  ///< The domain of each parameter that it has asked for. `params` has the values.
  Params proposal;                          ///< Values for parameters that it may ask for.
  std::shared_ptr<const Spec> proposed_in;  ///< Has the domains of `proposal`; null if it is fixed.
};

struct Trial {
  TrialNumber number = 0;
  std::int64_t set = 0;
  Params params;
  std::int64_t seed = 0;
  std::int64_t bracket = search::kFullRun;
  TrialState state = TrialState::waiting;
  std::optional<TrialState> suspended_from;  ///< Waiting or paused, when its experiment ended.
  std::optional<Origin> origin;
  bool initial = false;           ///< Its set is one of the spec's `initial`.
  bool counts_from_zero = false;  ///< The steps of its reports were shifted by one.
  bool ran_elsewhere = false;     ///< It was added with its result, and has no curve of its own.
  std::int64_t revision = 1;

  std::vector<Attempt> attempts;
  std::unique_ptr<LiveAttempt> live;  ///< Of the last attempt, while the trial is running.
  std::int64_t own_errors = 0;        ///< Since it was created or reopened.
  std::int64_t lost_agents = 0;

  std::vector<Report> reports;
  Metrics latest;  ///< The last value of each metric.
  std::optional<double> score;
  std::size_t scored_report = 0;  ///< The index in `reports` of the one that gave `score`.
  std::vector<Checkpoint> checkpoints;

  Seconds seconds{};
  Seconds cpu_seconds{};
  std::int64_t peak_memory = 0;

  std::unique_ptr<TrialExtras> stored_extras;  ///< Use `extras` and `edit_extras`.

  [[nodiscard]] const TrialExtras& extras() const;
  [[nodiscard]] TrialExtras& edit_extras();
  /// Whether a worker of its last attempt has started.
  [[nodiscard]] bool started() const;
  /// The step of its latest report.
  [[nodiscard]] std::optional<Step> step() const;
  /// What it failed with, if it has failed.
  [[nodiscard]] const TrialError* error() const;
};

}  // namespace tunemq::broker
