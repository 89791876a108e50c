#include "broker/core/decisions/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/lookup.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

std::vector<Input> inputs_of(const State& state, const ExperimentId& id) {
  const auto loaded = state.loaded.find(id);
  if (loaded == state.loaded.end()) return state.catalog.at(id).inputs;
  return loaded->second.inputs.value_or(std::vector<Input>());
}

Input current_output(const State& state, const ExperimentId& id) {
  const auto loaded = state.loaded.find(id);
  return loaded == state.loaded.end() ? state.catalog.at(id).output : output_of(loaded->second);
}

/// Extends `path`, which ends in the name of an experiment with this `after`, until it comes back
/// to its start. Says whether it did.
bool find_cycle(const State& state, const std::vector<std::string>& after,
                std::vector<std::string>& path, std::set<std::string>& seen) {
  for (const std::string& name : after) {
    path.push_back(name);
    if (name == path.front()) return true;
    const auto id = find_experiment_id(state, name);
    if (id && seen.insert(name).second &&
        find_cycle(state, state.catalog.at(*id).status.after, path, seen))
      return true;
    path.pop_back();
  }
  return false;
}

std::optional<std::string> find_changed(const State& state, const std::vector<Input>& inputs,
                                        std::set<ExperimentId>& seen) {
  for (const Input& input : inputs) {
    const auto id = find_experiment_id(state, input.name);
    if (!id || !seen.insert(*id).second) continue;
    if (!is_finished(state_of(state, *id)) || current_output(state, *id).version != input.version ||
        find_changed(state, inputs_of(state, *id), seen)) {
      return input.name;
    }
  }
  return std::nullopt;
}

/// Inputs may be pruned or deleted while their dependent has ended, and it may then be resumed.
std::optional<std::string> find_lost_input(const State& state, const Experiment& experiment) {
  if (!experiment.inputs) return std::nullopt;
  for (const Input& input : *experiment.inputs) {
    const auto stored = state.catalog.find(input.id);
    if (stored == state.catalog.end() || stored->second.status.files_pruned)
      return fmt::format("the files of its input '{}' are gone; run both with --fresh", input.name);
  }
  return std::nullopt;
}

}  // namespace

Input output_of(const Experiment& experiment) {
  return {experiment.name, experiment.id,
          fmt::format("{}-{}", experiment.id.text, experiment.output_seq),
          experiment.best ? std::optional(experiment.best->trial) : std::nullopt};
}

Result<> check_after(const State& state, const Spec& spec) {
  for (const std::string& name : spec.after) {
    if (const auto id = find_experiment_id(state, name); !id)
      return invalid("after: " + id.failure().message);
  }
  std::vector<std::string> path{spec.name};
  std::set<std::string> seen;
  if (!find_cycle(state, spec.after, path, seen)) return {};
  return invalid(
      fmt::format("after: these experiments would wait for each other: {}", join(path, " -> ")));
}

std::optional<std::string> resolve_inputs(State& state, LoadedExperiment& experiment) {
  if (!experiment.awaits_inputs()) return find_lost_input(state, experiment);
  std::vector<Input> inputs;
  for (const std::string& name : experiment.spec->after) {
    const auto id = find_experiment_id(state, name);
    if (!id) return fmt::format("it runs after '{}', and there is no such experiment", name);
    const ExperimentState theirs = state_of(state, *id);
    if (!is_finished(theirs)) continue;
    if (theirs != ExperimentState::completed) {
      return fmt::format("it runs after '{}', which {}", name,
                         theirs == ExperimentState::failed ? "failed" : "was cancelled");
    }
    if (state.catalog.at(*id).status.files_pruned) {
      return fmt::format("it runs after '{}', whose files were pruned; run that again with --fresh",
                         name);
    }
    inputs.push_back(current_output(state, *id));
    inputs.back().name = name;
  }
  if (inputs.size() == experiment.spec->after.size())
    record(state, experiment, event::InputsResolved{std::move(inputs)});
  return std::nullopt;
}

std::vector<std::string> awaited_inputs(const State& state, const Experiment& experiment) {
  std::vector<std::string> names = experiment.spec->after;
  std::erase_if(names, [&](const std::string& name) {
    const auto id = find_experiment_id(state, name);
    return id && state_of(state, *id) == ExperimentState::completed;
  });
  return names;
}

std::optional<std::string> changed_input(const State& state, const std::vector<Input>& inputs) {
  std::set<ExperimentId> seen;
  return find_changed(state, inputs, seen);
}

std::optional<std::string> find_dependent(const State& state, const ExperimentId& id) {
  const std::string& name = state.catalog.at(id).status.name;
  for (const auto& [other, summary] : state.catalog) {
    if (summary.status.after.empty() || is_finished(state_of(state, other))) continue;
    const std::vector<Input> inputs = inputs_of(state, other);
    const bool needed = inputs.empty() ? std::ranges::count(summary.status.after, name) > 0
                                       : std::ranges::count(inputs, id, &Input::id) > 0;
    if (needed) return summary.status.name;
  }
  return std::nullopt;
}

}  // namespace tunemq::broker
