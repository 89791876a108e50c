#include "broker/core/experiments/format_1.hpp"

#include "search/samplers/sampler.hpp"
#include "search/space/grid.hpp"
#include "search/stopping/brackets.hpp"

namespace tunemq::broker {
namespace {

/// `auto`, as release 0.1.0 chose. Its numbers are spelt out, since today's may be tuned.
SearchMethod method_of_format_1(const Spec& spec) {
  if (spec.search.method != SearchMethod::automatic) return spec.search.method;
  const search::Cube cube(spec.params);
  if (spec.is_batch()) {
    const std::optional<std::int64_t> size = search::Grid(cube).size();
    return size && *size <= 1'000'000'000 ? SearchMethod::grid : SearchMethod::random;
  }
  if (spec.early_stopping && spec.early_stopping->method == StoppingMethod::pbt)
    return SearchMethod::random;
  const bool small = cube.varying().size() <= 64 && spec.objectives.size() <= 3 &&
                     spec.trials.count.value_or(0) <= 1000;
  return small ? SearchMethod::gp : SearchMethod::tpe;
}

}  // namespace

SearchPlan plan_of_format_1(const Spec& spec) {
  return search::plan_with_method(spec, method_of_format_1(spec));
}

StepPlan steps_of_format_1(const EarlyStopping& rules, StepPlan steps) {
  if (rules.method == StoppingMethod::hyperband && steps.brackets.empty()) {
    steps.brackets = search::shape_brackets(rules, steps);
  }
  return steps;
}

}  // namespace tunemq::broker
