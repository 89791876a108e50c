#include "broker/core/hints/hints.hpp"

#include <fmt/format.h>

#include "broker/core/scheduling/bad_agents.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_changes.hpp"

namespace tunemq::broker {
namespace {

/// The stored jobs of a batch that its list, of items or of points, no longer holds.
std::int64_t count_unlisted(const Experiment& experiment) {
  const Spec& spec = *experiment.spec;
  if (is_list_of_jobs(spec)) {
    return std::ssize(experiment.initial_run) + std::ssize(experiment.initial_left) -
           std::ssize(spec.initial);
  }
  if (!spec.has_items() || !experiment.space_end || !experiment.plan.space_size) return 0;
  return *experiment.space_end - experiment.extra_sets - *experiment.plan.space_size;
}

}  // namespace

Hints hints_for(const State& state, const Experiment& experiment) {
  Hints hints;
  for (const auto& [trial, notice] : experiment.evidence.notices) {
    hints.push_back(fmt::format("trial {}: {}", trial, notice.text));
  }
  if (const std::int64_t unlisted = count_unlisted(experiment); unlisted > 0) {
    hints.push_back(fmt::format(
        "the list no longer holds {}; such jobs still count toward the batch's state, its results, "
        "--retry-failed and the inputs of what runs after it, and --fresh starts anew without them",
        counted(unlisted, "stored job")));
  }
  for (SetAside& agent : agents_set_aside(experiment)) hints.push_back(std::move(agent.reason));
  hint_at_scores(experiment, hints);
  hint_at_early_stopping(experiment, hints);
  hint_at_resources(state, experiment, hints);
  return hints;
}

}  // namespace tunemq::broker
