/// Early stopping that learns how far early losses can be trusted. A trial goes on while it is no
/// further behind than the best completed trials were at the same step.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "search/stopping/methods.hpp"
#include "search/stopping/rung.hpp"

namespace tunemq::search {
namespace {

constexpr std::size_t kMaxAutomaticRungs = 64;
/// How many of the best completed trials a running one is compared with.
constexpr std::size_t kReferenceTrials = 3;

class Automatic final : public Policy {
 public:
  explicit Automatic(const EarlyStopping& rules)
      : first_rung_(rules.min_step), last_(rules.max_step), budget_(rules.max_step) {}

  void on_report(TrialNumber trial, Step step, double loss) override {
    if (!first_rung_ && step > Step{}) first_rung_ = step;
    Curve& curve = curves_[trial];
    curve.stops = false;
    for (auto next = rung_step(curve.losses.size()); next && reaches(step, *next);
         next = rung_step(curve.losses.size())) {
      curve.losses.push_back(rankable_loss(loss));
      curve.stops = is_behind(curve.losses) && !(last_ && reaches(step, *last_));
    }
  }

  bool on_planned(const StepPlan& plan) override {
    last_ = plan.max_step;
    return true;
  }

  void on_completed(TrialNumber trial, double loss) override {
    if (!std::isfinite(loss)) return;
    best_.emplace_back(loss, curves_[trial].losses);
    std::ranges::sort(best_);
    best_.resize(std::min(best_.size(), kReferenceTrials));
  }

  [[nodiscard]] std::optional<Step> budget(TrialNumber /*trial*/) const override { return budget_; }

  [[nodiscard]] std::optional<Step> run_until(TrialNumber trial) const override {
    const auto curve = curves_.find(trial);
    return rung_step(curve == curves_.end() ? 0 : curve->second.losses.size());
  }

  [[nodiscard]] Verdict judge(TrialNumber trial) const override {
    const auto curve = curves_.find(trial);
    return curve != curves_.end() && curve->second.stops ? Verdict::stop : Verdict::proceed;
  }

  [[nodiscard]] std::vector<std::pair<double, double>> rungs(TrialNumber trial) const override {
    std::vector<std::pair<double, double>> reached;
    if (const auto curve = curves_.find(trial); curve != curves_.end()) {
      for (const double loss : curve->second.losses) {
        reached.emplace_back(step_of(reached.size()).value, loss);
      }
    }
    return reached;
  }

 private:
  struct Curve {
    std::vector<double> losses;  ///< At each rung that it has reached.
    bool stops = false;          ///< The verdict on its latest report.
  };

  [[nodiscard]] bool is_behind(const std::vector<double>& losses) const {
    const std::size_t rung = losses.size() - 1;
    if (losses.back() == kWorstLoss) return true;
    return best_.size() == kReferenceTrials && std::ranges::all_of(best_, [&](const auto& other) {
             return losses.back() > (rung < other.second.size() ? other.second[rung] : other.first);
           });
  }

  [[nodiscard]] Step step_of(std::size_t rung) const {
    return Step{std::ldexp(first_rung_->value, static_cast<int>(rung))};
  }

  [[nodiscard]] std::optional<Step> rung_step(std::size_t rung) const {
    if (!first_rung_ || rung == kMaxAutomaticRungs) return std::nullopt;
    if (last_ && reaches(step_of(rung), *last_)) return std::nullopt;
    return step_of(rung);
  }

  std::optional<Step> first_rung_;
  std::optional<Step> last_;
  std::optional<Step> budget_;
  std::unordered_map<TrialNumber, Curve> curves_;
  std::vector<std::pair<double, std::vector<double>>> best_;  ///< Final losses, with their curves.
};

}  // namespace

std::unique_ptr<Policy> make_automatic(const EarlyStopping& rules) {
  return std::make_unique<Automatic>(rules);
}

}  // namespace tunemq::search
