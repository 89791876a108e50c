/// What all samplers share: encoding, fixed values, and never proposing a set twice. The part that
/// differs between methods is a Strategy.
#include "search/samplers/sampler.hpp"

#include <algorithm>

#include "search/samplers/inferred_conditions.hpp"
#include "search/samplers/strategy.hpp"

namespace tunemq::search {
namespace {

/// After this many random draws that all hit tried sets, a finite space is searched set by set.
constexpr int kMaxDraws = 32;
/// The most results from which the conditions of asked parameters are inferred.
constexpr std::size_t kMaxExamples = 150;

/// Random and grid search have no strategy: they are the fallbacks of CubeSampler.
std::unique_ptr<Strategy> make_strategy(const Spec& spec, const SearchPlan& plan,
                                        const Cube& cube) {
  if (cube.varying().empty()) return nullptr;
  // A space that trials ask for may grow out of what the planned method serves.
  const bool is_model = plan.method == SearchMethod::gp || plan.method == SearchMethod::cmaes;
  const bool is_automatic = spec.search.method == SearchMethod::automatic;
  const std::size_t most_axes = is_automatic ? kMaxAutomaticGpAxes : kMaxModelAxes;
  if (is_model && cube.varying().size() > most_axes) return make_tpe(spec.search);
  if (plan.method == SearchMethod::cmaes && !cube.varies_a_number()) return make_tpe(spec.search);
  switch (plan.method) {
    case SearchMethod::sobol:
      return cube.varying().size() <= kMaxSobolAxes ? make_sobol(cube, *spec.seed) : nullptr;
    case SearchMethod::lhs:
      return make_latin_hypercube(*spec.seed, plan.sets.value_or(kDefaultTrials));
    case SearchMethod::tpe:
      return make_tpe(spec.search);
    case SearchMethod::gp:
      if (is_automatic) return make_long_search(cube, spec);
      return make_bayesian(cube, *spec.seed, spec.search);
    case SearchMethod::cmaes:
      return make_cmaes(cube, spec);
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
        tried_(cube_, plan.method == SearchMethod::grid ? std::nullopt : spec.seed),
        can_run_out_(tried_.is_countable() && !reruns_one_job(spec, cube_)),
        history_(spec.objectives.size()),
        strategy_(make_strategy(spec, plan, cube_)) {
    if (plan.learns && !cube_.asked().empty()) with_conditions_ = cube_;
  }

  void observe(const Observation& observation) override {
    tried_.record(observation);
    if (!plan_.learns || !strategy_) return;
    EncodedTrial trial(observation, cube_.encode(observation.as_proposed(false)),
                       history_.objectives());
    trial.inside = cube_.holds(trial.point, observation.params) &&
                   !(observation.earlier_revision && cube_.has_unknown_name(observation.params));
    if (!plan_.cost) trial.cost.reset();
    history_.record(std::move(trial));
    strategy_->invalidate(observation.number);
  }

  std::optional<Params> propose(std::int64_t number, const Params& fixed) override {
    ProposalRequest request{
        cube_, history_, tried_, number, cube_.encode_fixed(fixed), Random(seed_, number)};
    const bool may_repeat = !fixed.empty() || !can_run_out_;
    std::optional<Point> point;
    if (strategy_) point = with_conditions_ ? suggest_asked(request) : strategy_->suggest(request);
    if (!point && (plan_.method != SearchMethod::grid || may_repeat)) {
      point = draw(request, may_repeat);
    }
    if (!point) point = tried_.next_untried();
    if (!point) return std::nullopt;
    return cube_.decode(*point, fixed);
  }

  std::optional<std::int64_t> sets_left() override {
    return can_run_out_ ? std::optional(tried_.count_untried()) : std::nullopt;
  }

 private:
  /// The strategy leaves out the parameters that the trial is not expected to ask for. Those are
  /// then drawn at random, in case it does.
  std::optional<Point> suggest_asked(ProposalRequest& request) {
    infer_conditions(*with_conditions_, history_.representative_results(kMaxExamples));
    ProposalRequest narrowed{*with_conditions_,       history_,      tried_, request.number,
                             request.fixed_positions, request.random};
    std::optional<Point> point = strategy_->suggest(narrowed);
    request.random = narrowed.random;
    return point && request.make_valid_and_check_new(*point) ? point : std::nullopt;
  }

  static std::optional<Point> draw(ProposalRequest& request, bool may_repeat) {
    for (int draws = 1; draws <= kMaxDraws; ++draws) {
      Point point = request.empty_point();
      if (request.make_valid_and_check_new(point) || (may_repeat && draws == kMaxDraws))
        return point;
    }
    return std::nullopt;
  }

  SearchPlan plan_;
  std::int64_t seed_;
  Cube cube_;
  std::optional<Cube> with_conditions_;  ///< `cube_`, with those inferred for asked parameters.
  TriedSets tried_;
  /// False if the space is infinite, too large to count, or that of a batch that repeats one job.
  bool can_run_out_;
  History history_;
  std::unique_ptr<Strategy> strategy_;
};

}  // namespace

Params Observation::as_proposed(bool with_unasked) const {
  Params result = params;
  for (const auto& [name, value] : proposed) {
    if (with_unasked || params.contains(name)) result.set(name, value);
  }
  return result;
}

std::unique_ptr<Sampler> make_sampler(const Spec& spec, const SearchPlan& plan) {
  ensure(spec.seed && plan.method != SearchMethod::external, "a sampler has a seed and a method");
  return std::make_unique<CubeSampler>(spec, plan);
}

std::unique_ptr<Sampler> make_sampler(const Spec& spec) {
  return make_sampler(spec, *plan_search(spec));
}

}  // namespace tunemq::search
