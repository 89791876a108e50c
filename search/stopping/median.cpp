/// The median rule. At each multiple of min_step, a trial stops if its best loss so far is worse
/// than the median loss of all trials at that step. Its best loss is used, and not its latest, so
/// that one bad step does not stop it.
#include <cmath>
#include <map>
#include <unordered_map>

#include "search/stopping/methods.hpp"
#include "search/stopping/rung.hpp"

namespace tunemq::search {
namespace {

class Median final : public Policy {
 public:
  explicit Median(StoppingSteps steps) : steps_(steps) {}

  void on_report(TrialNumber trial, Step step, double loss) override {
    Run& run = runs_[trial];
    const double interval = std::floor((step.value / steps_.min_step.value) + 1e-9);
    run.best = std::min(run.best, rankable_loss(loss));
    run.diverged = !std::isfinite(loss);
    run.due = interval > run.interval && !(steps_.last && reaches(step, *steps_.last));
    if (!run.due) return;
    run.interval = interval;
    rungs_.try_emplace(interval, 2).first->second.add(trial, loss);
  }

  bool on_planned(const StepPlan& plan) override {
    steps_.last = plan.max_step;
    return true;
  }

  [[nodiscard]] std::optional<Step> budget(TrialNumber /*trial*/) const override {
    return steps_.budget;
  }

  [[nodiscard]] std::optional<Step> run_until(TrialNumber trial) const override {
    const auto run = runs_.find(trial);
    const double done = run == runs_.end() ? 0 : run->second.interval;
    const Step next = without_rounding_error(Step{(done + 1) * steps_.min_step.value});
    if (steps_.last && reaches(next, *steps_.last)) return std::nullopt;
    return next;
  }

  [[nodiscard]] StopReason reason_to_stop(TrialNumber trial) const override {
    const auto found = runs_.find(trial);
    if (found == runs_.end() || !found->second.due) return {};
    const Run& run = found->second;
    if (run.diverged) return kDiverged;
    const Rung& rung = rungs_.at(run.interval);
    if (rung.size() < kMinTrialsForMedian || run.best <= rung.first_behind().first) return {};
    return "its best score was worse than the median at its rung";
  }

 private:
  struct Run {
    double interval = 0;  ///< The highest multiple of min_step that it has reached, as a count.
    double best = kWorstLoss;
    bool diverged = false;
    bool due = false;  ///< Its latest report reached a new multiple, and so is to be judged.
  };

  StoppingSteps steps_;
  std::map<double, Rung> rungs_;
  std::unordered_map<TrialNumber, Run> runs_;
};

}  // namespace

std::unique_ptr<Policy> make_median(StoppingSteps steps) { return std::make_unique<Median>(steps); }

}  // namespace tunemq::search
