/// An experiment, as its journal defines it. Only `apply` changes any of it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "broker/core/experiments/agent_history.hpp"
#include "broker/core/experiments/ranking.hpp"
#include "broker/core/experiments/trial.hpp"
#include "broker/core/hints/evidence.hpp"
#include "schemas/messages/events.hpp"
#include "schemas/spec/items.hpp"
#include "schemas/spec/spec.hpp"
#include "search/samplers/sampler.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::broker {

/// The spec and the code of a revision, as they last stood.
struct RevisionSource {
  event::Submission submission;
  std::int64_t submission_seq = 0;  ///< Of the event that set `submission`.
  std::shared_ptr<const Spec> spec;
};

/// The base class is its present revision.
struct Experiment : RevisionSource {
  ExperimentId id;
  std::string name;
  std::optional<std::string> owner;
  std::int64_t seq = 0;  ///< The number of its latest event.
  ExperimentState state = ExperimentState::running;
  std::optional<std::string> reason;
  bool closed = false;                    ///< No more trials will be created.
  std::optional<std::string> search_end;  ///< The reason in event::SearchEnded.
  /// These two are work that takes several turns. No trial starts meanwhile.
  std::optional<event::ExperimentFinished> ending;
  std::optional<event::RerunPass> rerun;

  std::string creation_key;  ///< Of the submit or import that brought it here.
  std::vector<Revision> revisions;
  std::vector<RevisionSource> earlier_sources;  ///< Of all revisions but the present one.
  Map earlier_values;                           ///< Each `was` that a spec of it has given.
  std::optional<std::vector<Input>> inputs;
  SearchPlan plan;
  std::vector<std::string> required_features;  ///< Of an agent that runs its trials.
  std::vector<event::PriorResult> priors;
  std::optional<StepPlan> steps;  ///< Once learnt from a trial, they replace `plan.steps`.
  std::unique_ptr<search::Policy> policy;

  TrialNumber first_of_policy = 0;  ///< Earlier trials began under other early stopping.

  Space asked;  ///< The parameters that trials have asked for, and that the spec does not declare.
  std::map<std::string, std::int64_t> asked_in;  ///< The latest revision that asked for each.
  std::shared_ptr<const Spec> search_spec;       ///< `spec`, with `asked` among its parameters.
  std::optional<std::int64_t> space_end;         ///< The count in event::SpaceCounted.
  std::deque<std::int64_t> initial_left;         ///< Indexes into the spec's `initial`.
  std::vector<Item> initial_run;  ///< The sets of `initial` that were taken, in any revision.
  std::optional<std::int64_t> first_initial_set;

  std::deque<Trial> trials;
  /// The first trial of each parameter set. A set has `repeats` trials, or one run of `confirm`.
  std::vector<TrialNumber> set_starts;
  std::int64_t extra_sets = 0;  ///< Those with an Origin, which are beyond `trials`.
  std::map<std::int64_t, std::vector<TrialNumber>> confirming;  ///< The runs of each leader's set.
  std::int64_t confirmations = 0;  ///< Runs of `confirm` since the search's latest set.
  std::int64_t suspended = 0;
  std::array<std::int64_t, enum_names(TrialState{}).size()> counts{};
  std::set<TrialNumber> waiting;
  std::set<TrialNumber> running;
  std::set<TrialNumber> paused;
  std::set<TrialNumber> finished_with_checkpoints;
  Demand in_use{.cpus = {}};

  std::optional<event::BestChanged> best;
  Ranking ranking;
  std::int64_t results_seq = 0;  ///< Of the latest event that changed a result or the spec.
  std::int64_t output_seq = 0;   ///< Of the latest that changed what it hands on through `after`.
  std::int64_t results_at_best = 0;         ///< How many results there were when `best` was set.
  std::map<std::string, TrialNumber> keys;  ///< Of requests that took effect, and their trials.
  std::map<std::string, std::int64_t> checkpoint_holders;  ///< PBT lets trials share one.

  bool has_curves = false;  ///< Some trial has reported its score at more than one step.
  std::set<std::string> reported_objectives;  ///< Those that some trial has reported itself.
  std::map<std::string, std::set<TrialNumber>> measured;  ///< By objective; see measurements.hpp.
  HintEvidence evidence;
  AgentHistories agents;
  std::set<TrialNumber> owed_a_turn;  ///< Failed trials of an agent that was then set aside.

  std::int64_t event_bytes = 0;
  std::int64_t file_bytes = 0;
  TrialNumber files_pruned_below = 0;  ///< The trials that there were when its files were pruned.
  Histogram run_times;                 ///< Of a batch's jobs.
  Seconds trial_seconds{};
  Seconds ended{};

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
  /// The sets that count toward `trials`.
  [[nodiscard]] std::int64_t searched_sets() const { return sets() - extra_sets; }
  [[nodiscard]] std::ranges::subrange<std::deque<Trial>::const_iterator> runs_of(
      std::int64_t set) const;
  [[nodiscard]] std::int64_t revision() const { return std::ssize(revisions); }
  [[nodiscard]] const RevisionSource& source_of(std::int64_t number) const;
  /// Whether it is in the middle of work that takes several turns.
  [[nodiscard]] bool is_busy() const { return ending || rerun; }
  [[nodiscard]] bool awaits_inputs() const { return !spec->after.empty() && !inputs; }
  /// Whether the sampler has yet to count what is left of a finite space that was changed.
  [[nodiscard]] bool awaits_count() const;
  /// `asked`, as a spec would write it.
  [[nodiscard]] Map asked_domains() const;
  /// The trial's parameters, and for one of an earlier revision the `was` of those added since.
  [[nodiscard]] Params params_of(const Trial& of) const;
  /// How many searched sets it may have in all; absent is unlimited.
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

/// The spec that samplers see: its parameters are followed by those that trials ask for.
[[nodiscard]] Spec with_asked(Spec spec, const Space& asked);

/// One of the spec's `initial` sets, with the way in which its numbers were written.
[[nodiscard]] Item initial_set(const Spec& spec, std::size_t row);

/// Text that two sets share only if they have the same values, in whatever order. `1` equals `1.0`.
[[nodiscard]] std::string identity_of(const Item& set);

/// The only way in which an experiment changes, for live work and replay alike. An entry that does
/// not fit the state, as from a damaged journal, is refused and changes nothing.
/// Returns the keys of the blobs that the entry leaves without a holder.
Result<std::vector<std::string>> apply(Experiment& experiment, const event::Entry& entry);

}  // namespace tunemq::broker
