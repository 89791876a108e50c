#include "broker/core/hints/hints.hpp"

#include <fmt/format.h>

#include "broker/core/scheduling/bad_agents.hpp"

namespace tunemq::broker {

Hints hints_for(const State& state, const Experiment& experiment) {
  Hints hints;
  for (const auto& [trial, notice] : experiment.evidence.notices) {
    hints.push_back(fmt::format("trial {}: {}", trial, notice.text));
  }
  for (SetAside& agent : agents_set_aside(experiment)) hints.push_back(std::move(agent.reason));
  hint_at_scores(experiment, hints);
  hint_at_early_stopping(experiment, hints);
  hint_at_resources(state, experiment, hints);
  return hints;
}

}  // namespace tunemq::broker
