/// Population-based training, in generations of min_step steps. When all members have paused, each
/// of the worst 1/`reduction` copies the checkpoint of a random one of the best 1/`reduction`, and
/// perturbs its parameters. Waiting for all members means that they are compared at the same step,
/// even if they cannot all run at once.
#include <algorithm>
#include <map>

#include "search/space/perturb.hpp"
#include "search/space/random.hpp"
#include "search/stopping/methods.hpp"
#include "search/stopping/rung.hpp"

namespace tunemq::search {
namespace {

class Pbt final : public Policy {
 public:
  Pbt(const Spec& spec, const StepPlan& plan)
      : space_(spec.params),
        mutable_(spec.early_stopping->mutate),
        seed_(*spec.seed),
        reduction_(spec.early_stopping->reduction),
        plan_(plan) {}

  void on_created(TrialNumber trial, std::int64_t bracket, const Params& set) override {
    if (bracket != kFullRun) members_[trial] = {set, std::min(plan_.min_step, plan_.max_step)};
  }

  void on_paused(TrialNumber trial, double loss) override {
    if (const auto member = members_.find(trial); member != members_.end()) {
      member->second.loss = rankable_loss(loss);
    }
  }

  void on_promoted(const Promotion& promotion) override {
    if (const auto member = members_.find(promotion.trial); member != members_.end()) {
      member->second = {promotion.params.value_or(member->second.params), promotion.budget};
      ++promotions_;
    }
  }

  void on_finished(TrialNumber trial, double /*loss*/) override { members_.erase(trial); }

  [[nodiscard]] std::optional<std::int64_t> next_bracket() const override { return 0; }

  [[nodiscard]] std::optional<Step> budget(TrialNumber trial) const override {
    const auto member = members_.find(trial);
    return member == members_.end() ? plan_.max_step : member->second.budget;
  }

  [[nodiscard]] bool pauses(TrialNumber trial) const override {
    return budget(trial) < plan_.max_step;
  }

  [[nodiscard]] PauseDecisions decide_paused(bool closed) const override {
    if (!closed) return {};
    std::vector<Rung::Entry> ranking;
    for (const auto& [trial, member] : members_) {
      if (!member.loss) return {};
      ranking.emplace_back(*member.loss, trial);
    }
    std::ranges::sort(ranking);

    const std::size_t replaced =
        std::min(survivors(ranking.size(), reduction_), ranking.size() / 2);
    Random random{seed_ ^ kStream, promotions_};
    PauseDecisions decisions;
    for (std::size_t rank = 0; rank < ranking.size(); ++rank) {
      Promotion promotion{ranking[rank].second};
      TrialNumber source = promotion.trial;
      if (rank >= ranking.size() - replaced) {
        source = ranking[random.below(replaced)].second;
        promotion.donor = source;
        promotion.params = mutated(members_.at(source).params, random);
      }
      const Step next =
          without_rounding_error(Step{members_.at(source).budget.value + plan_.min_step.value});
      promotion.budget = std::min(next, plan_.max_step);
      decisions.promote.push_back(std::move(promotion));
    }
    return decisions;
  }

 private:
  /// Keeps these draws apart from the sampler's, which use the same seed.
  static constexpr std::int64_t kStream = 0x706274;

  struct Member {
    Params params;
    Step budget;
    std::optional<double> loss;  ///< Set while it is paused.
  };

  /// Perturbs the parameters that may change. The others keep the donor's values, since its
  /// checkpoint may depend on them.
  [[nodiscard]] Params mutated(const Params& donor, Random& random) const {
    Space space = space_;
    for (Parameter& parameter : space) {
      const bool changes =
          mutable_.empty() || std::ranges::find(mutable_, parameter.name) != mutable_.end();
      const Value* value = donor.find(parameter.name);
      if (!changes && value != nullptr) parameter.domain = Constant{*value};
    }
    return perturb(space, donor, random);
  }

  Space space_;
  std::vector<std::string> mutable_;  ///< Empty if all parameters may change.
  std::int64_t seed_;
  double reduction_;
  StepPlan plan_;
  std::int64_t promotions_ = 0;
  std::map<TrialNumber, Member> members_;
};

}  // namespace

std::unique_ptr<Policy> make_pbt(const Spec& spec, const StepPlan& plan) {
  return std::make_unique<Pbt>(spec, plan);
}

}  // namespace tunemq::search
