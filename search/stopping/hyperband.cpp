/// Hyperband: brackets of successive halving, in which trials pause at each rung.
///
/// A rung is complete once its bracket is full and every trial that trains towards it has arrived
/// or ended. Its best then go on and the others are pruned. With asynchronous rungs, free capacity
/// need not wait for that: it takes a trial that is among the best floor(n / reduction) so far.
///
/// A round has one bracket of each shape. Bracket numbers go on from round to round, so a bracket's
/// shape is its number modulo the number of shapes.
#include <map>
#include <set>
#include <unordered_map>

#include "search/stopping/methods.hpp"
#include "search/stopping/rung.hpp"

namespace tunemq::search {
namespace {

struct BracketRung {
  Rung arrived;
  std::size_t training = 0;
  std::set<Rung::Entry> paused;
};

struct Bracket {
  std::size_t created = 0;
  std::size_t unfinished = 0;
  std::vector<BracketRung> rungs;
};

struct Member {
  std::int64_t bracket = 0;
  std::size_t rung = 0;        ///< The index of the rung that it trains towards, or is paused at.
  std::vector<double> losses;  ///< At each rung where it has paused.
  bool finished = false;

  [[nodiscard]] bool paused() const { return !finished && losses.size() > rung; }
};

class Hyperband final : public Policy {
 public:
  Hyperband(const Spec& spec, const StepPlan& plan)
      : rules_(*spec.early_stopping),
        shapes_(plan.brackets),
        max_step_(plan.max_step),
        initial_(static_cast<std::int64_t>(spec.initial.size()) * spec.repeats) {}

  void on_created(TrialNumber trial, std::int64_t number, const Params& /*set*/) override {
    ++created_;
    if (number < 0) {
      ++full_runs_;
      return;
    }
    Bracket& bracket = brackets_[number];
    bracket.rungs.resize(shape(number).rungs.size(), BracketRung{Rung{rules_.reduction}});
    ++bracket.created;
    ++bracket.unfinished;
    ++bracket.rungs.front().training;
    members_[trial] = {.bracket = number};
    open_.insert(number);
  }

  void on_paused(TrialNumber trial, double loss) override {
    Member* member = find(trial);
    if (member == nullptr || member->paused() || !pauses(trial)) return;
    arrive(trial, *member, loss).paused.emplace(rankable_loss(loss), trial);
    member->losses.push_back(rankable_loss(loss));
  }

  void on_promoted(const Promotion& promotion) override {
    Member* member = find(promotion.trial);
    if (member == nullptr || !member->paused()) return;
    rung_of(*member).paused.erase({member->losses.back(), promotion.trial});
    ++member->rung;
    ++rung_of(*member).training;
  }

  void on_finished(TrialNumber trial, double loss) override {
    Member* member = find(trial);
    if (member == nullptr) return;
    if (member->paused()) {
      rung_of(*member).paused.erase({member->losses.back(), trial});
    } else {
      arrive(trial, *member, loss);
    }
    member->finished = true;
    if (--brackets_.at(member->bracket).unfinished == 0) open_.erase(member->bracket);
  }

  [[nodiscard]] std::optional<std::int64_t> next_bracket() const override {
    if (created_ < initial_) return kFullRun;
    const auto count = static_cast<std::int64_t>(shapes_.size());
    const std::int64_t latest = brackets_.empty() ? 0 : brackets_.rbegin()->first;
    std::int64_t chosen = latest;
    if (rules_.brackets == BracketOrder::sequential) {
      if (share_created(latest) >= 1 && open_.contains(latest)) return std::nullopt;
      if (share_created(latest) >= 1) ++chosen;
    } else {
      // Choose the emptiest bracket of the round. The brackets then keep their proportions, however
      // early the limit on trials ends the round.
      const std::int64_t first = latest - (latest % count);
      chosen = first;
      for (std::int64_t number = first; number < first + count; ++number) {
        if (share_created(number) < share_created(chosen)) chosen = number;
      }
      if (share_created(chosen) >= 1) chosen = first + count;
    }
    return chosen;
  }

  [[nodiscard]] std::optional<std::int64_t> trial_limit() const override {
    if (!rules_.budget) return std::nullopt;
    std::int64_t limit = std::max(initial_, full_runs_);
    for (const BracketShape& one : shapes_) limit += one.trials;
    return limit;
  }

  [[nodiscard]] std::optional<Step> budget(TrialNumber trial) const override {
    const auto member = members_.find(trial);
    if (member == members_.end() || member->second.finished) return max_step_;
    return shape(member->second.bracket).rungs[member->second.rung];
  }

  [[nodiscard]] bool pauses(TrialNumber trial) const override { return budget(trial) < max_step_; }

  [[nodiscard]] PauseDecisions decide_paused(bool closed) const override {
    PauseDecisions decisions;
    for (const std::int64_t number : open_) {
      if (!closed && share_created(number) < 1) continue;
      for (const BracketRung& rung : brackets_.at(number).rungs) {
        if (rung.training > 0) break;
        if (rung.paused.empty()) continue;
        promote_or_prune(rung, decisions);
        break;
      }
    }
    return decisions;
  }

  [[nodiscard]] std::optional<Promotion> promote_early() const override {
    if (rules_.rungs == RungMode::synchronous) return std::nullopt;
    for (const std::int64_t number : open_) {
      const std::vector<BracketRung>& ladder = brackets_.at(number).rungs;
      for (std::size_t index = ladder.size(); index-- > 0;) {
        const BracketRung& rung = ladder[index];
        const bool enough = static_cast<double>(rung.arrived.size()) >= rules_.reduction;
        if (enough && !rung.paused.empty() && goes_on(rung, *rung.paused.begin())) {
          return promotion(rung.paused.begin()->second);
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<std::pair<double, double>> rungs(TrialNumber trial) const override {
    std::vector<std::pair<double, double>> reached;
    if (const auto member = members_.find(trial); member != members_.end()) {
      for (const double loss : member->second.losses) {
        reached.emplace_back(shape(member->second.bracket).rungs[reached.size()].value, loss);
      }
    }
    return reached;
  }

 private:
  static bool goes_on(const BracketRung& rung, const Rung::Entry& entry) {
    return entry.first < kWorstLoss && entry <= rung.arrived.cutoff();
  }

  void promote_or_prune(const BracketRung& rung, PauseDecisions& decisions) const {
    for (const Rung::Entry& entry : rung.paused) {
      if (goes_on(rung, entry)) {
        decisions.promote.push_back(promotion(entry.second));
      } else {
        decisions.prune.push_back(entry.second);
      }
    }
  }

  [[nodiscard]] Promotion promotion(TrialNumber trial) const {
    const Member& member = members_.at(trial);
    return {trial, shape(member.bracket).rungs[member.rung + 1]};
  }

  [[nodiscard]] const BracketShape& shape(std::int64_t number) const {
    return shapes_[static_cast<std::size_t>(number) % shapes_.size()];
  }

  [[nodiscard]] double share_created(std::int64_t number) const {
    const auto bracket = brackets_.find(number);
    if (bracket == brackets_.end()) return 0;
    return static_cast<double>(bracket->second.created) / static_cast<double>(shape(number).trials);
  }

  /// Null unless the trial is in a bracket and has not finished. So a finished trial that the user
  /// runs again trains to its end.
  Member* find(TrialNumber trial) {
    const auto member = members_.find(trial);
    return member == members_.end() || member->second.finished ? nullptr : &member->second;
  }

  BracketRung& rung_of(const Member& member) {
    return brackets_.at(member.bracket).rungs[member.rung];
  }

  BracketRung& arrive(TrialNumber trial, const Member& member, double loss) {
    BracketRung& rung = rung_of(member);
    --rung.training;
    rung.arrived.add(trial, loss);
    return rung;
  }

  EarlyStopping rules_;
  std::vector<BracketShape> shapes_;
  Step max_step_;
  std::int64_t initial_;
  std::int64_t created_ = 0;
  std::int64_t full_runs_ = 0;
  std::map<std::int64_t, Bracket> brackets_;
  std::set<std::int64_t> open_;  ///< The brackets with unfinished trials.
  std::unordered_map<TrialNumber, Member> members_;
};

}  // namespace

std::unique_ptr<Policy> make_hyperband(const Spec& spec, const StepPlan& plan) {
  return std::make_unique<Hyperband>(spec, plan);
}

}  // namespace tunemq::search
