#pragma once

#include "broker/leader.hpp"
#include "tests/simulation/world.hpp"

namespace tunemq::simulation {

/// The score that a simulated trial reports, so that any stored score can be checked.
[[nodiscard]] double true_loss(TrialNumber trial, Step step);

/// Holds the invariants of docs/architecture.md, by their numbers, against what reaches the store
/// and what leaves a broker. It throws Violation.
class Checker {
 public:
  explicit Checker(World& world) : world_(world) {}

  /// The store has taken `commit` from a broker in `epoch`.
  void on_commit(std::int64_t epoch, const broker::Commit& commit);
  /// A leader has finished a turn, and is about to act on it.
  void on_turn(const broker::Leader& leader, const broker::Effects& effects);
  struct Work {
    std::int64_t cancelled = 0;  ///< Trials that never began, and are cancelled.
    std::int64_t running = 0;
  };
  using WorkDone = std::map<ExperimentId, Work>;
  /// For each experiment in memory.
  [[nodiscard]] static WorkDone work_done(const broker::Leader& leader);
  /// `before` is `work_done` before a turn that read so many messages.
  void check_turn_is_bounded(const broker::Leader& leader, const WorkDone& before,
                             std::int64_t messages) const;
  /// A client was told that its experiment exists.
  void on_submitted(const ExperimentId& experiment) const;
  /// The experiment will be imported with this many events, whose results were in the feed before.
  void on_exported(const ExperimentId& experiment, std::int64_t events) {
    exported_[experiment] = events;
  }
  /// What an agent really has.
  void on_agent(const AgentId& agent, const Capacity& capacity) { capacities_[agent] = capacity; }

  [[nodiscard]] bool all_ended(std::size_t experiments) const;
  void check_results(const broker::Leader& leader) const;

 private:
  /// Counted from the events, apart from `apply`.
  struct Tally {
    std::int64_t attempts_open = 0;
    std::int64_t outcomes = 0;
    std::int64_t own_errors = 0;
    std::int64_t losses = 0;
    std::optional<Step> last_report;
    std::set<Step> judged_at;
    std::int64_t retries_by_user = 0;
    std::int64_t preemptions = 0;
    Params answers;  ///< To all that it has asked for, in any attempt.
  };

  void count(const broker::Experiment& experiment, const event::Change& change);
  void check_preemption(const broker::Experiment& victim, const event::TrialPreempted& preempted);
  void forget(const ExperimentId& experiment);
  static void check_limits(const broker::Experiment& experiment, const event::Change& change);
  void check_reservations() const;
  void check_blobs() const;
  void check_assignment(const Assignment& assignment) const;

  World& world_;
  std::map<ExperimentId, broker::Experiment> committed_;
  std::map<std::pair<ExperimentId, TrialNumber>, Tally> tallies_;
  std::map<WorkerId, std::pair<ExperimentId, TrialNumber>> workers_;
  std::set<WorkerId> deleted_workers_;  ///< A leader that was deposed may still list them.
  std::map<AgentId, Capacity> capacities_;
  std::map<ExperimentId, std::int64_t> exported_;
  std::map<ExperimentId, std::vector<std::string>> provisional_;  ///< The journals of open imports.
  std::int64_t urgent_attempts_ = 0;  ///< Of all experiments with `preempt`, plus their trials.
  std::int64_t commits_compared_ = 0;
};

}  // namespace tunemq::simulation
