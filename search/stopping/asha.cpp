/// Asynchronous successive halving, in the form that stops trials and never pauses one.
/// Rungs are at min_step * reduction^k, or at the listed `steps`. A trial goes on if it is among
/// the best max(1, floor(n / reduction)) of the n that have reached its rung; ties go on and NaN
/// stops.
#include <cmath>
#include <unordered_map>

#include "search/stopping/methods.hpp"
#include "search/stopping/rung.hpp"

namespace tunemq::search {
namespace {

/// Bounds the work that one report can cause when `reduction` is barely above 1.
constexpr std::size_t kMaxRungs = 256;

class Asha final : public Policy {
 public:
  Asha(StoppingSteps steps, const EarlyStopping& rules)
      : steps_(steps), listed_rungs_(rules.steps), reduction_(rules.reduction) {}

  void on_report(TrialNumber trial, Step step, double loss) override {
    TrialProgress& progress = progress_[trial];
    progress.judged = progress.losses.size();
    progress.finishing = steps_.last && reaches(step, *steps_.last);
    for (auto next = rung_step(progress.losses.size()); next && reaches(step, *next);
         next = rung_step(progress.losses.size())) {
      if (rungs_.size() == progress.losses.size()) rungs_.emplace_back(reduction_);
      rungs_[progress.losses.size()].add(trial, loss);
      progress.losses.push_back(loss);
    }
  }

  bool on_planned(const StepPlan& plan) override {
    steps_.last = plan.max_step;
    return true;
  }

  [[nodiscard]] std::optional<Step> budget(TrialNumber /*trial*/) const override {
    return steps_.budget;
  }

  [[nodiscard]] std::optional<Step> run_until(TrialNumber trial) const override {
    return rung_step(progress_of(trial).losses.size());
  }

  [[nodiscard]] StopReason reason_to_stop(TrialNumber trial) const override {
    const TrialProgress& progress = progress_of(trial);
    if (progress.finishing) return {};
    for (std::size_t rung = progress.judged; rung < progress.losses.size(); ++rung) {
      const double loss = progress.losses[rung];
      if (!std::isfinite(loss)) return kDiverged;
      if (loss > rungs_[rung].cutoff().first) return "it was not among the best at its rung";
    }
    return {};
  }

  [[nodiscard]] std::vector<std::pair<double, double>> rungs(TrialNumber trial) const override {
    std::vector<std::pair<double, double>> reached;
    for (const double loss : progress_of(trial).losses) {
      reached.emplace_back(step_of(reached.size()).value, loss);
    }
    return reached;
  }

 private:
  struct TrialProgress {
    /// Its loss at each rung. A retry that reaches a rung again does not change it.
    std::vector<double> losses;
    std::size_t judged = 0;  ///< Rungs entered before the latest report.
    bool finishing = false;  ///< The latest report was of the last step.
  };

  [[nodiscard]] const TrialProgress& progress_of(TrialNumber trial) const {
    const auto found = progress_.find(trial);
    return found == progress_.end() ? unstarted_ : found->second;
  }

  [[nodiscard]] Step step_of(std::size_t rung) const {
    if (!listed_rungs_.empty()) return listed_rungs_[rung];
    return without_rounding_error(
        Step{steps_.min_step.value * std::pow(reduction_, static_cast<double>(rung))});
  }

  /// Nothing for a rung above the last.
  [[nodiscard]] std::optional<Step> rung_step(std::size_t rung) const {
    if (!listed_rungs_.empty() && rung >= listed_rungs_.size()) return std::nullopt;
    const Step step = step_of(rung);
    if (rung == kMaxRungs || (steps_.last && reaches(step, *steps_.last))) return std::nullopt;
    return step;
  }

  StoppingSteps steps_;
  std::vector<Step> listed_rungs_;
  double reduction_;
  std::vector<Rung> rungs_;
  std::unordered_map<TrialNumber, TrialProgress> progress_;
  TrialProgress unstarted_;
};

}  // namespace

std::unique_ptr<Policy> make_asha(StoppingSteps steps, const EarlyStopping& rules) {
  return std::make_unique<Asha>(steps, rules);
}

}  // namespace tunemq::search
