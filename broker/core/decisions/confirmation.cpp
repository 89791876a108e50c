#include "broker/core/decisions/confirmation.hpp"

#include "broker/core/decisions/analysis.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/experiments/observations.hpp"
#include "search/space/trial_seed.hpp"

namespace tunemq::broker {

bool wants_confirmation(const Experiment& experiment) {
  return experiment.best && experiment.confirmations < experiment.spec->confirm;
}

bool confirm_leaders(State& state, LoadedExperiment& experiment) {
  const Analysis* analysis = analysis_since(state, experiment, experiment.results_seq);
  if (analysis == nullptr) return true;
  const std::vector<std::int64_t> leaders = analysis->leaders;
  if (leaders.empty()) return false;

  const TrialNumber first = std::ssize(experiment.trials);
  for (std::int64_t run = 0; wants_confirmation(experiment); ++run) {
    const std::int64_t leader = leaders[static_cast<std::size_t>(run % std::ssize(leaders))];
    const Trial& model = best_run_of(experiment, leader);
    event::TrialCreated created =
        describe_set(experiment, {experiment.params_of(model), model.extras().spelled});
    // The leaders of one round share a seed, so that it favours none of them.
    created.seed = search::trial_seed(*experiment.spec->seed, first + (run / std::ssize(leaders)));
    created.origin = Origin::confirmation;
    created.confirms = leader;
    create_set(state, experiment, std::move(created));
  }
  return true;
}

}  // namespace tunemq::broker
