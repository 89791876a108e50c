/// Early-stopping policies decide whether a trial continues, stops or is promoted. The broker
/// carries their decisions out.
///
/// The `on_` methods record facts, for live work and replay alike, and ignore trials that they do
/// not know. The const methods decide. The caller writes each decision to the journal, and then
/// tells the policy of it through an `on_` method. A loss is a score with its sign set so that
/// lower is better.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schemas/messages/records.hpp"
#include "schemas/spec/search_plan.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::search {

/// The bracket number of a trial that belongs to no bracket, and so trains to its end.
inline constexpr std::int64_t kFullRun = -1;

using StopReason = std::optional<std::string_view>;

/// Lets a paused trial train on, up to `budget`.
struct Promotion {
  TrialNumber trial = 0;
  Step budget;
  /// PBT: it goes on from this trial's checkpoint, with `params`.
  std::optional<TrialNumber> donor;
  std::optional<Params> params;
};

/// What becomes of paused trials.
struct PauseDecisions {
  std::vector<Promotion> promote;
  std::vector<TrialNumber> prune;

  [[nodiscard]] bool empty() const { return promote.empty() && prune.empty(); }
};

/// The base class is also the policy for no early stopping: every trial runs to its end.
class Policy {
 public:
  virtual ~Policy() = default;

  virtual void on_created(TrialNumber /*trial*/, std::int64_t /*bracket*/, const Params& /*set*/) {}
  virtual void on_report(TrialNumber /*trial*/, Step /*step*/, double /*loss*/) {}
  /// It has reached a budget at which it pauses, and its processes are gone.
  virtual void on_paused(TrialNumber /*trial*/, double /*loss*/) {}
  /// The steps that the spec left at `auto` are now known. Gives false if this policy cannot adopt
  /// them, and the caller then makes a new one.
  virtual bool on_planned(const StepPlan& /*plan*/) { return false; }
  virtual void on_promoted(const Promotion& /*promotion*/) {}
  /// It has trained to its end, and `loss` is its result. `on_finished` follows.
  virtual void on_completed(TrialNumber /*trial*/, double /*loss*/) {}
  /// `loss` is its last, or infinite if it failed or was cancelled.
  virtual void on_finished(TrialNumber /*trial*/, double /*loss*/) {}

  /// The bracket for one more trial, or nothing while none may be created.
  [[nodiscard]] virtual std::optional<std::int64_t> next_bracket() const { return kFullRun; }
  /// How many trials it allows in all, if it sets a limit.
  [[nodiscard]] virtual std::optional<std::int64_t> trial_limit() const { return std::nullopt; }
  /// The step that the trial's next attempt trains up to.
  [[nodiscard]] virtual std::optional<Step> budget(TrialNumber /*trial*/) const { return {}; }
  /// Whether the trial pauses at its budget; otherwise it completes there.
  [[nodiscard]] virtual bool pauses(TrialNumber /*trial*/) const { return false; }
  /// The next step at which the trial may be stopped.
  [[nodiscard]] virtual std::optional<Step> run_until(TrialNumber /*trial*/) const { return {}; }
  /// Why the trial should stop after its latest report, in words for the user; else it goes on.
  [[nodiscard]] virtual StopReason reason_to_stop(TrialNumber /*trial*/) const { return {}; }
  /// The promotions and prunings that no later result can change. `closed` says that no more trials
  /// will be created. Ask again after applying them, until there are none.
  [[nodiscard]] virtual PauseDecisions decide_paused(bool /*closed*/) const { return {}; }
  /// A paused trial that should be resumed before any new trial is started, if there is one.
  [[nodiscard]] virtual std::optional<Promotion> promote_early() const { return std::nullopt; }
  /// (step, loss) at each rung that the trial has reached, for samplers to learn from.
  [[nodiscard]] virtual std::vector<std::pair<double, double>> rungs(TrialNumber /*trial*/) const {
    return {};
  }
};

/// Whether the method never pauses a trial, so that it needs no checkpoints and no budgets.
[[nodiscard]] constexpr bool only_stops_trials(StoppingMethod method) {
  return method != StoppingMethod::hyperband && method != StoppingMethod::pbt;
}

/// `spec` has a seed. Where the method needs a StepPlan and has none yet, trials run in full.
[[nodiscard]] std::unique_ptr<Policy> make_policy(const Spec& spec,
                                                  const std::optional<StepPlan>& plan);

/// Like the above, for a spec that has no stored plan. It uses stated_steps(spec).
[[nodiscard]] std::unique_ptr<Policy> make_policy(const Spec& spec);

/// The steps that the spec states. Nothing if some are `auto`, and so unknown until a trial has
/// completed. `slots`, the number of trials that can run at once, matters only for a Hyperband
/// `budget` with no `concurrency`.
[[nodiscard]] std::optional<StepPlan> stated_steps(const Spec& spec, std::int64_t slots = 1);

/// Whether the steps depend on something that the spec does not state: on how many steps a trial
/// reports, or on how many trials can run at once.
[[nodiscard]] bool wants_step_plan(const Spec& spec);

/// Fills in `auto` from a completed trial whose reports ran from `first` to `last`.
[[nodiscard]] StepPlan plan_steps(const EarlyStopping& rules, Step first, Step last,
                                  std::int64_t slots);

/// The rungs or brackets in words, one line each. Empty without early stopping.
[[nodiscard]] std::vector<std::string> describe_stopping(const Spec& spec, std::int64_t slots);

}  // namespace tunemq::search
