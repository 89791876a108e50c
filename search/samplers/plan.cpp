/// Chooses the method for a spec, checks that it can serve, and counts the sets to try.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "schemas/base/enums.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/metrics.hpp"
#include "search/samplers/sampler.hpp"
#include "search/samplers/strategy.hpp"
#include "search/space/grid.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::search {
namespace {

/// A sampler that learns from results runs a quarter of its trials at once, or this many if that is
/// more.
constexpr std::int64_t kMinLearnerConcurrency = 8;
/// The cost of the expected hypervolume grows exponentially with the objectives.
constexpr std::size_t kMaxGpObjectives = 3;

bool learns(SearchMethod method) {
  return method == SearchMethod::tpe || method == SearchMethod::gp ||
         method == SearchMethod::cmaes || method == SearchMethod::nsga2;
}

bool weighs_cost(SearchMethod method) {
  return method == SearchMethod::gp || method == SearchMethod::tpe;
}

/// Whether the space is expected to grow, as trials ask for parameters.
bool is_open(const Cube& cube) { return cube.varying().empty() || !cube.asked().empty(); }

bool is_pbt(const Spec& spec) {
  return spec.early_stopping && spec.early_stopping->method == StoppingMethod::pbt;
}

SearchMethod choose_method(const Spec& spec, const Cube& cube,
                           std::optional<std::int64_t> space_size) {
  if (spec.search.method != SearchMethod::automatic) return spec.search.method;
  if (spec.is_batch()) {
    return space_size && *space_size <= kLargestGrid ? SearchMethod::grid : SearchMethod::random;
  }
  if (is_pbt(spec)) return SearchMethod::random;
  const bool gp_serves =
      cube.varying().size() <= kMaxAutomaticGpAxes && spec.objectives.size() <= kMaxGpObjectives;
  return gp_serves ? SearchMethod::gp : SearchMethod::tpe;
}

Result<> check_grid(const Cube& cube, std::optional<std::int64_t> space_size) {
  for (const std::size_t index : cube.varying()) {
    if (cube.axis(index).levels() > 0) continue;
    return invalid(
        fmt::format("search: a grid needs a finite set of values for each parameter, but params.{} "
                    "is continuous; give it a step or a list of values",
                    cube.name(index)));
  }
  if (*space_size <= kLargestGrid) return {};
  return invalid(
      fmt::format("search: this grid has more than {} parameter sets; use fewer values, or sample "
                  "it with random or sobol",
                  kLargestGrid));
}

Result<> check_method(const Spec& spec, const Cube& cube, const SearchPlan& plan) {
  const std::string method = "search: " + std::string(name_of(plan.method));
  const auto at_most = [&](std::size_t count, std::size_t limit, std::string_view noun,
                           const std::string& instead) -> Result<> {
    if (count <= limit) return {};
    return invalid(fmt::format("{} serves at most {}, and there are {}; use {}", method,
                               counted(static_cast<std::int64_t>(limit), noun), count, instead));
  };
  if (plan.learns && spec.is_batch()) {
    return invalid(method +
                   " learns from scores, but there is no objective; add minimize or "
                   "maximize, or use grid, random, sobol or lhs");
  }
  if (spec.cost.value_or("none") != "none" && !weighs_cost(plan.method)) {
    return invalid(fmt::format(
        "cost: only gp and tpe weigh what a trial costs, and the search is {}; remove cost, or use "
        "one of those",
        name_of(plan.method)));
  }
  const auto& axes = cube.varying();
  if (plan.method == SearchMethod::grid) return check_grid(cube, plan.space_size);
  if (plan.method == SearchMethod::sobol) {
    return at_most(axes.size(), kMaxSobolAxes, "parameter", "lhs or random");
  }
  const bool is_cmaes = plan.method == SearchMethod::cmaes;
  if (!is_cmaes && plan.method != SearchMethod::gp) return {};
  if (is_cmaes && !cube.varies_a_number() && !is_open(cube)) {
    return invalid(method +
                   " moves through numbers, but no parameter is a range or a choice of "
                   "numbers; use auto, gp or tpe");
  }
  if (auto fits = at_most(axes.size(), kMaxModelAxes, "parameter", "tpe"); !fits) return fits;
  return at_most(spec.objectives.size(), is_cmaes ? 1 : kMaxGpObjectives, "objective",
                 "auto, tpe or nsga2");
}

/// Counts the sets in `initial` that repeat another or lie outside the space. They are run in
/// addition to the sets of a finite space.
std::int64_t count_extra_sets(const Spec& spec, const Cube& cube) {
  std::unordered_set<std::uint64_t> inside;
  return std::ranges::count_if(spec.initial, [&](const Params& given) {
    Random random(0);
    const Point point = cube.encode(given);
    Point valid = point;
    cube.make_valid(valid, {}, random);
    bool complete = true;
    for (std::size_t index = 0; index < cube.size(); ++index) {
      if (is_absent(valid[index]) || valid[index] == point[index]) continue;
      if (given.contains(cube.name(index)) && cube.conditions(index).empty()) return true;
      if (!is_absent(point[index])) return true;
      complete = complete && !cube.axis(index).varies();
    }
    return complete && !inside.insert(fingerprint(valid)).second;
  });
}

std::optional<std::int64_t> count_sets(const Spec& spec, const Cube& cube, const SearchPlan& plan) {
  const std::optional<std::int64_t> sets = trial_budget(spec, plan.method);
  if (plan.space_size.value_or(kTooManyToCount) > kTooManyToCount - std::ssize(spec.initial) - 1)
    return sets;
  if (sets && *sets <= *plan.space_size) return sets;
  return std::min(sets.value_or(kTooManyToCount), *plan.space_size + count_extra_sets(spec, cube));
}

std::optional<std::string> choose_cost(const Spec& spec, SearchMethod method) {
  if (!weighs_cost(method) || spec.cost == "none") return std::nullopt;
  if (spec.cost) return spec.cost;
  // Run times differ from one run to the next, and a search with a seed must repeat.
  return spec.stop.time && !spec.seed ? std::optional<std::string>("seconds") : std::nullopt;
}

}  // namespace

bool reruns_one_job(const Spec& spec, const Cube& cube) {
  return spec.is_batch() && cube.varying().empty() && (spec.trials.count || spec.trials.unlimited);
}

std::optional<std::int64_t> trial_budget(const Spec& spec, SearchMethod method) {
  if (spec.trials.count || method == SearchMethod::external) return spec.trials.count;
  if (is_pbt(spec)) return spec.early_stopping->population;
  if (spec.trials.unlimited || method == SearchMethod::grid) return std::nullopt;
  return kDefaultTrials;
}

Result<SearchPlan> plan_search(const Spec& spec, std::optional<SearchMethod> chosen) {
  const Cube cube(spec.params);
  const std::optional<std::int64_t> space_size = Grid(cube).size();
  const SearchMethod method = chosen.value_or(choose_method(spec, cube, space_size));
  if (auto served = check_method(spec, cube, {method, learns(method), space_size}); !served)
    return served.failure();
  return plan_with_method(spec, method);
}

SearchPlan plan_with_method(const Spec& spec, SearchMethod method) {
  const Cube cube(spec.params);
  SearchPlan plan{.method = method,
                  .learns = learns(method),
                  .space_size = Grid(cube).size(),
                  .steps = stated_steps(spec),
                  .cost = choose_cost(spec, method)};

  if (reruns_one_job(spec, cube) || plan.method == SearchMethod::external) plan.space_size.reset();
  plan.sets = count_sets(spec, cube, plan);
  plan.concurrency = shares_metrics_file(spec) ? 1 : spec.concurrency;
  if (!plan.concurrency && plan.learns) {
    const auto sets = is_open(cube) ? trial_budget(spec, method) : plan.sets;
    plan.concurrency = std::max(sets.value_or(kDefaultTrials) / 4, kMinLearnerConcurrency);
  }
  return plan;
}

}  // namespace tunemq::search
