#include "broker/core/lookup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kNamesListed = 10;

std::string list_names(const State& state) {
  std::vector<std::string> names;
  names.reserve(state.catalog.size());
  for (const auto& [id, summary] : state.catalog) names.push_back(summary.status.name);
  std::ranges::sort(names);
  if (names.size() > kNamesListed) {
    names.resize(kNamesListed);
    names.emplace_back("...");
  }
  return join(names, ", ");
}

}  // namespace

Result<ExperimentId> find_experiment_id(const State& state, const std::string& experiment) {
  if (state.catalog.contains(ExperimentId{experiment})) return ExperimentId{experiment};
  if (experiment.empty() && state.catalog.size() == 1) return state.catalog.begin()->first;
  if (experiment.empty() && state.catalog.size() > 1) {
    return invalid(
        fmt::format("there are several experiments; name one of: {}", list_names(state)));
  }
  for (const auto& [id, summary] : state.catalog) {
    if (summary.status.name == experiment) return id;
  }
  const std::string others = state.catalog.empty()
                                 ? "there are no experiments"
                                 : fmt::format("there are: {}", list_names(state));
  return Failure{
      FailureCode::not_found,
      experiment.empty() ? others : fmt::format("no experiment '{}'; {}", experiment, others)};
}

Result<LoadedExperiment*> find_experiment(State& state, const std::string& experiment) {
  const auto id = find_experiment_id(state, experiment);
  if (!id) return id.failure();
  const Summary& summary = state.catalog.at(*id);
  if (summary.damage) {
    return Failure{FailureCode::conflict, fmt::format("experiment '{}' is set aside: {}",
                                                      summary.status.name, *summary.damage)};
  }
  LoadedExperiment& loaded = state.loaded.at(*id);
  loaded.last_used = state.now.monotonic;
  return &loaded;
}

ExperimentState state_of(const State& state, const ExperimentId& id) {
  if (const auto loaded = state.loaded.find(id); loaded != state.loaded.end())
    return loaded->second.state;
  const Summary& summary = state.catalog.at(id);
  return summary.damage ? ExperimentState::failed : summary.status.state;
}

Result<const Trial*> find_trial(const Experiment& experiment, TrialNumber number) {
  if (experiment.has_trial(number)) return &experiment.trial(number);
  return Failure{FailureCode::not_found,
                 fmt::format("'{}' has no trial {}; it has {}, numbered from 0", experiment.name,
                             number, counted(std::ssize(experiment.trials), "trial"))};
}

}  // namespace tunemq::broker
