/// What all samplers share: encoding, fixed values, and never proposing a set twice. The part that
/// differs between methods is a Strategy.
#include "search/samplers/sampler.hpp"

#include <algorithm>

#include "search/samplers/strategy.hpp"
#include "search/space/grid.hpp"

namespace tunemq::search {
namespace {

/// After this many random draws that all hit tried sets, a finite space is searched set by set.
constexpr int kMaxDraws = 32;

/// Random and grid search have no strategy: they are the fallbacks of CubeSampler.
std::unique_ptr<Strategy> make_strategy(const Spec& spec, const SearchPlan& plan,
                                        const Cube& cube) {
  switch (plan.method) {
    case SearchMethod::sobol:
      return make_sobol(cube, *spec.seed);
    case SearchMethod::lhs:
      return make_latin_hypercube(*spec.seed, plan.sets.value_or(kDefaultTrials));
    case SearchMethod::tpe:
      return make_tpe(spec.search);
    case SearchMethod::gp:
      return make_bayesian(cube, *spec.seed, spec.search);
    case SearchMethod::cmaes:
      return make_cmaes(cube, spec.search);
    case SearchMethod::nsga2:
      return make_nsga2(spec.search);
    default:
      return nullptr;
  }
}

/// Asks the strategy for a set. If it has none that is untried, this draws at random, and if that
/// keeps hitting tried sets, it walks through the finite space.
class CubeSampler final : public Sampler {
 public:
  CubeSampler(const Spec& spec, const SearchPlan& plan)
      : plan_(plan),
        seed_(*spec.seed),
        cube_(spec.params),
        grid_(cube_),
        history_(spec.objectives.size()),
        strategy_(make_strategy(spec, plan, cube_)) {}

  void observe(const Observation& observation) override {
    Point point = cube_.encode(observation.params);
    // A set from an earlier experiment may be tried again, because only this experiment's own
    // trials can become its best.
    if (observation.number >= 0) tried_.insert(fingerprint(point));
    if (!plan_.learns) return;
    history_.record({observation, std::move(point), history_.objectives()});
    strategy_->invalidate(observation.number);
  }

  std::optional<Params> propose(std::int64_t number, const Params& fixed) override {
    ProposalRequest request{
        cube_, history_, tried_, number, cube_.encode_fixed(fixed), Random(seed_, number)};
    // A set with fixed values may repeat a tried one. So may any set if the space is infinite, too
    // large to count, or that of a batch that only repeats one job.
    const bool may_repeat =
        !fixed.empty() || plan_.space_size.value_or(kTooManyToCount) == kTooManyToCount;
    std::optional<Point> point;
    if (strategy_ && !cube_.varying().empty()) point = strategy_->suggest(request);
    if (!point && (plan_.method != SearchMethod::grid || may_repeat)) {
      point = draw(request, may_repeat);
    }
    if (!point) point = first_untried();
    if (!point) return std::nullopt;
    return cube_.decode(*point, fixed);
  }

 private:
  static std::optional<Point> draw(ProposalRequest& request, bool may_repeat) {
    for (int draws = 1; draws <= kMaxDraws; ++draws) {
      Point point = request.empty_point();
      if (request.make_valid_and_check_new(point) || (may_repeat && draws == kMaxDraws))
        return point;
    }
    return std::nullopt;
  }

  std::optional<Point> first_untried() {
    const std::int64_t size = *grid_.size();
    for (; cursor_ < size; ++cursor_) {
      const bool in_order = plan_.method == SearchMethod::grid;
      Point point = grid_.at(in_order ? cursor_ : shuffled(cursor_, size, seed_));
      if (!tried_.contains(fingerprint(point))) return point;
    }
    return std::nullopt;
  }

  SearchPlan plan_;
  std::int64_t seed_;
  Cube cube_;
  Grid grid_;
  History history_;
  std::unique_ptr<Strategy> strategy_;
  std::unordered_set<std::uint64_t> tried_;
  std::int64_t cursor_ = 0;  ///< Every set before it, in the order of the walk, has been tried.
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Spec& spec, const SearchPlan& plan) {
  ensure(spec.seed && plan.method != SearchMethod::external, "a sampler has a seed and a method");
  return std::make_unique<CubeSampler>(spec, plan);
}

std::unique_ptr<Sampler> make_sampler(const Spec& spec) {
  return make_sampler(spec, *plan_search(spec));
}

}  // namespace tunemq::search
