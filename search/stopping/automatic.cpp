/// Early stopping that learns from the completed trials how far early losses can be trusted. Rungs
/// are at min_step * 2^k, and a trial stops at one for either of two reasons:
/// - It is behind: the rung has foretold the order of the results, and the trial ranks lower there
///   than any of the winners did. So the rule is harsh only where the winners led from the start.
/// - It is hopeless: it would miss the best result even on a hopeful reading of its curve, and even
///   if it then beat that reading by more than any completed trial has.
///
/// A rule that always stopped slow starters could never see one win. So every eighth trial is
/// spared the first three rungs, every sixteenth the first four, and so on, which costs each rung
/// the same.
#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "search/stopping/methods.hpp"
#include "search/stopping/rung.hpp"
#include "search/stopping/trend.hpp"

namespace tunemq::search {
namespace {

constexpr std::size_t kMaxDoublings = 64;
/// A trial is ranked among this many of the latest at its rung, which bounds a verdict's cost.
constexpr std::size_t kRivals = 128;
/// It learns from this many completed trials: the winners, which are the best few, and the latest.
constexpr std::size_t kLessons = 16;
constexpr std::size_t kWinners = 3;
/// How many trials must have completed before one is called behind.
constexpr std::size_t kCompletedForBehind = 4;
/// For each of the two reasons, the share of the pairs of trials that the rung must have put in
/// their final order.
constexpr double kAgreementForBehind = 0.75;
constexpr double kAgreementForHopeless = 0.5;
/// Of the trials that rank below all winners, this share goes on all the same.
constexpr double kBenefitOfDoubt = 0.35;
/// A hopeful reading lets a trial keep this share of its latest gain per step until the end, and
/// gain this many times its latest speedup with each doubling of the steps.
constexpr double kPaceKept = 0.15;
constexpr double kSpeedupKept = 2;
/// The greatest surprise so far is unlikely to be the greatest of all.
constexpr double kSurpriseMargin = 1.25;
/// A surprise is large if it is this share of all that the best trial gained in its training.
constexpr double kLargeSurprise = 0.5;
/// As shares of a training: before the first a trend says too little to call a trial hopeless, and
/// after the second a stop saves too little.
constexpr double kEarliestHopeless = 1.0 / 32;
constexpr double kLatestRung = 0.75;

/// 1 if `a` is ahead of `b`, and a half if they are level.
double lead_of(double a, double b) { return a == b ? 0.5 : static_cast<double>(a < b); }

class Automatic final : public Policy {
 public:
  Automatic(StoppingSteps steps, std::int64_t repeats) : steps_(steps), repeats_(repeats) {}

  void on_report(TrialNumber trial, Step step, double reported) override {
    const double loss = rankable_loss(reported);
    Run& run = runs_[trial];
    run.due = false;
    run.lowest = std::min(run.lowest, loss);
    for (auto next = rung_step(run.curve.size()); next && reaches(step, *next);
         next = rung_step(run.curve.size())) {
      const std::size_t rung = run.curve.size();
      // A report that passes several rungs is all that the later ones have.
      run.curve.push_back({loss, std::min(run.lowest, loss)});
      run.lowest = kWorstLoss;
      run.due = !(steps_.last && reaches(step, *steps_.last));
      if (rivals_.size() == rung) rivals_.emplace_back();
      rivals_[rung].push_back(progress_at(run.curve, rung));
      if (rivals_[rung].size() > kRivals) rivals_[rung].pop_front();
    }
  }

  bool on_planned(const StepPlan& plan) override {
    steps_.last = plan.max_step;
    return true;
  }

  void on_completed(TrialNumber trial, double loss) override {
    const auto run = runs_.find(trial);
    if (run == runs_.end() || !std::isfinite(loss)) return;
    // A trial that the user runs again completes a second time.
    std::erase_if(completed_, [&](const Completed& other) { return other.trial == trial; });
    completed_.insert(std::ranges::upper_bound(completed_, loss, {}, &Completed::result),
                      {trial, loss, run->second.curve});
    if (completed_.size() <= kLessons) return;
    completed_.erase(std::ranges::min_element(completed_.begin() + kWinners, completed_.end(), {},
                                              &Completed::trial));
  }

  [[nodiscard]] std::optional<Step> budget(TrialNumber /*trial*/) const override {
    return steps_.budget;
  }

  [[nodiscard]] std::optional<Step> run_until(TrialNumber trial) const override {
    const auto run = runs_.find(trial);
    return rung_step(run == runs_.end() ? 0 : run->second.curve.size());
  }

  [[nodiscard]] StopReason reason_to_stop(TrialNumber trial) const override {
    const auto run = runs_.find(trial);
    if (run == runs_.end() || !run->second.due) return {};
    const std::size_t rung = run->second.curve.size() - 1;
    const Progress progress = progress_at(run->second.curve, rung);
    if (progress.loss == kWorstLoss) return kDiverged;
    if (!steps_.last || rung < rungs_spared(trial)) return {};
    if (is_behind(progress, rung)) return "it was behind where the best trials stood at its rung";
    if (is_hopeless(progress, rung)) return "its curve was unlikely to beat the best trial";
    return {};
  }

  [[nodiscard]] std::vector<std::pair<double, double>> rungs(TrialNumber trial) const override {
    std::vector<std::pair<double, double>> reached;
    if (const auto run = runs_.find(trial); run != runs_.end()) {
      for (const AtRung& rung : run->second.curve) {
        reached.emplace_back(step_of(reached.size()).value, rung.loss);
      }
    }
    return reached;
  }

 private:
  struct AtRung {
    double loss = 0;
    double lowest = 0;  ///< The lowest loss since the rung before.
  };
  using Curve = std::vector<AtRung>;

  struct Run {
    Curve curve;                 ///< A retry that reaches a rung again does not change it.
    double lowest = kWorstLoss;  ///< Since its latest rung.
    bool due = false;            ///< Its latest report reached a new rung, and so is to be judged.
  };

  struct Completed {
    TrialNumber trial = 0;
    double result = 0;
    Curve curve;  ///< A program may end by itself before the last rung.
  };

  /// A trial's state at a rung.
  struct Progress {
    double loss = 0;
    double lowest = 0;   ///< As in AtRung.
    double gain = 0;     ///< How far the loss has fallen since the rung before; never negative.
    double speedup = 0;  ///< How much more it fell than in the doubling before; never negative.
  };

  static Progress progress_at(const Curve& curve, std::size_t rung) {
    const auto if_positive = [](double change) {
      return std::isfinite(change) ? std::max(change, 0.0) : 0;
    };
    const auto fall_to = [&](std::size_t end) { return curve[end - 1].loss - curve[end].loss; };
    const double gain = rung < 1 ? 0 : fall_to(rung);
    const double gain_before = rung < 2 ? 0 : fall_to(rung - 1);
    return {curve[rung].loss, curve[rung].lowest, if_positive(gain),
            if_positive(gain - gain_before)};
  }

  /// The runs of one parameter set are spared alike.
  [[nodiscard]] std::size_t rungs_spared(TrialNumber trial) const {
    const auto halvings = static_cast<std::size_t>(
        std::countr_zero(static_cast<std::uint64_t>(trial / repeats_) + 1));
    return halvings < 3 ? 0 : halvings;
  }

  /// The loss at the last step, if the trend holds.
  [[nodiscard]] double projected(Progress progress, std::size_t rung) const {
    return loss_if_trend_holds(progress.loss, progress.gain, step_of(rung).value,
                               steps_.last->value);
  }

  /// The loss at the last step, on a hopeful reading. A slow learner gains about as much with each
  /// step as with the one before, so this extends the curve by steps and not by their doublings.
  /// It starts from the lowest recent loss, since a noisy curve may be at a peak on the rung.
  [[nodiscard]] double hoped_for(Progress progress, std::size_t rung) const {
    const double step = step_of(rung).value;
    const double last = std::max(steps_.last->value, step);
    const double pace = progress.gain / (step / 2);
    return progress.lowest - (kPaceKept * pace * (last - step)) -
           (kSpeedupKept * progress.speedup * std::log2(last / step));
  }

  /// The share of the rivals that are ahead, by loss or by trend, whichever is kinder.
  [[nodiscard]] double share_ahead(Progress progress, std::size_t rung) const {
    const std::deque<Progress>& rivals = rivals_[rung];
    const double end = projected(progress, rung);
    const auto by_loss =
        std::ranges::count_if(rivals, [&](Progress rival) { return rival.loss < progress.loss; });
    const auto by_trend =
        std::ranges::count_if(rivals, [&](Progress rival) { return projected(rival, rung) < end; });
    return static_cast<double>(std::min(by_loss, by_trend)) / static_cast<double>(rivals.size());
  }

  /// Whether the completed trials stood there much as they ended, by loss or by trend. A pair
  /// counts by how far apart it ended, since close ones swap by chance.
  [[nodiscard]] bool foretells_results(std::size_t rung, double agreement) const {
    double all = 0;
    double by_loss = 0;
    double by_trend = 0;
    for (std::size_t worse = 0; worse < completed_.size(); ++worse) {
      for (std::size_t better = 0; completed_[better].result < completed_[worse].result; ++better) {
        if (rung >= std::min(completed_[better].curve.size(), completed_[worse].curve.size()))
          continue;
        const Progress a = progress_at(completed_[better].curve, rung);
        const Progress b = progress_at(completed_[worse].curve, rung);
        const auto weight = static_cast<double>(worse - better);
        all += weight;
        by_loss += weight * lead_of(a.loss, b.loss);
        by_trend += weight * lead_of(projected(a, rung), projected(b, rung));
      }
    }
    return std::max(by_loss, by_trend) >= agreement * all;
  }

  [[nodiscard]] bool is_behind(Progress progress, std::size_t rung) const {
    if (completed_.size() < kCompletedForBehind ||
        completed_.front().result == completed_.back().result) {
      return false;
    }
    // If a later rung misleads, this one was right only by chance.
    for (std::size_t later = rung; rung_step(later); ++later) {
      if (!foretells_results(later, kAgreementForBehind)) return false;
    }
    double furthest_behind = 0;
    // Of a few completed trials, only the better half are winners.
    for (std::size_t place = 0; place < std::min(kWinners, (completed_.size() + 1) / 2); ++place) {
      const Curve& curve = completed_[place].curve;
      if (rung >= curve.size()) return false;
      furthest_behind = std::max(furthest_behind, share_ahead(progress_at(curve, rung), rung));
    }
    return share_ahead(progress, rung) > std::lerp(furthest_behind, 1.0, kBenefitOfDoubt);
  }

  [[nodiscard]] bool is_hopeless(Progress progress, std::size_t rung) const {
    if (rung == 0 || step_of(rung).value < kEarliestHopeless * steps_.last->value) return false;
    std::vector<double> surprises;
    for (const Completed& other : completed_) {
      if (rung >= other.curve.size()) continue;
      surprises.push_back(hoped_for(progress_at(other.curve, rung), rung) - other.result);
    }
    if (surprises.empty()) return false;
    const double surprise = std::max(std::ranges::max(surprises), 0.0);
    const Completed& best = completed_.front();
    const double gained =
        best.curve.empty() ? 0 : std::max(best.curve.front().loss - best.result, 0.0);
    // Large gains that the rung cannot see, as from a late cut in the rate, may well be largest for
    // the trials that look worst here. So the rung must then have proved itself first.
    if (surprise > kLargeSurprise * gained &&
        (surprises.size() < 2 || !foretells_results(rung, kAgreementForHopeless))) {
      return false;
    }
    return hoped_for(progress, rung) - (kSurpriseMargin * surprise) > best.result;
  }

  [[nodiscard]] Step step_of(std::size_t rung) const {
    return Step{std::ldexp(steps_.min_step.value, static_cast<int>(rung))};
  }

  /// Nothing for a rung above the last.
  [[nodiscard]] std::optional<Step> rung_step(std::size_t rung) const {
    const Step step = step_of(rung);
    const bool is_late = steps_.last && step.value > kLatestRung * steps_.last->value;
    if (rung >= kMaxDoublings || is_late) return std::nullopt;
    return step;
  }

  StoppingSteps steps_;
  std::int64_t repeats_;
  std::unordered_map<TrialNumber, Run> runs_;
  std::vector<std::deque<Progress>> rivals_;  ///< For each rung.
  std::vector<Completed> completed_;          ///< The best first.
};

}  // namespace

std::unique_ptr<Policy> make_automatic(StoppingSteps steps, std::int64_t repeats) {
  return std::make_unique<Automatic>(steps, repeats);
}

}  // namespace tunemq::search
