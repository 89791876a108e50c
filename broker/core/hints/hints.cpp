#include "broker/core/hints/hints.hpp"

#include <fmt/format.h>

namespace tunemq::broker {

Hints hints_for(const State& state, const Experiment& experiment) {
  Hints hints;
  for (const auto& [trial, notice] : experiment.evidence.notices) {
    hints.push_back(fmt::format("trial {}: {}", trial, notice.text));
  }
  hint_at_scores(experiment, hints);
  hint_at_early_stopping(experiment, hints);
  hint_at_resources(state, experiment, hints);
  return hints;
}

}  // namespace tunemq::broker
