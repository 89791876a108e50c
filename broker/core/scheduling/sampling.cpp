#include "broker/core/scheduling/sampling.hpp"

#include <algorithm>
#include <limits>

#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/stop_rules.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/experiments/observations.hpp"

namespace tunemq::broker {
namespace {

/// A model takes a while for each set, and the first trial should not wait for the hundredth.
constexpr std::int64_t kLearnedBatch = 4;

search::Observation observe_for_sampler(const Experiment& experiment, std::int64_t set) {
  if (set < 0) {
    const event::PriorResult& prior = *(experiment.priors.end() + set);
    return {set, prior.params, search::Outcome::completed, prior.losses, prior.violation};
  }
  if (!experiment.submission.items) return observe(experiment, set);
  // Items that differ only in how a number is written are different jobs.
  const auto runs = experiment.runs_of(set);
  const Trial& trial = runs.front();
  search::Observation seen{set, experiment.params_of(trial)};
  for (const auto& [name, text] : trial.extras().spelled.value_or(Spelled()))
    seen.params.set(name, text);
  return seen;
}

/// Gives the next slice of what the sampler does not know. Says whether that was all of it.
bool add_news(SampleRequest& request, LoadedExperiment& experiment, std::int64_t slice) {
  Sampling& sampling = experiment.sampling;
  if (!sampling.told) {
    request.from_scratch = true;
    sampling.told = -std::ssize(experiment.priors);
    sampling.changed.clear();
  }
  for (; slice > 0 && !sampling.changed.empty(); --slice) {
    request.observations.push_back(observe_for_sampler(
        experiment, sampling.changed.extract(sampling.changed.begin()).value()));
  }
  for (; slice > 0 && *sampling.told < experiment.sets(); --slice) {
    request.observations.push_back(observe_for_sampler(experiment, (*sampling.told)++));
  }
  return sampling.changed.empty() && sampling.told == experiment.sets();
}

}  // namespace

std::int64_t sets_wanted(const LoadedExperiment& experiment, Seconds now) {
  const Spec& spec = *experiment.spec;
  const auto& rules = spec.early_stopping;
  const bool awaits_slots =
      rules && rules->budget && rules->min_step && rules->max_step && !experiment.steps;
  if (experiment.plan.method == SearchMethod::external || awaits_slots ||
      experiment.awaits_count() || awaits_first_failures(experiment, now) ||
      !experiment.policy->next_bracket()) {
    return 0;
  }
  return sets_left(experiment).value_or(std::numeric_limits<std::int64_t>::max());
}

bool is_counting(const Experiment& experiment) {
  return experiment.state == ExperimentState::running && !experiment.is_busy() &&
         experiment.awaits_count();
}

std::optional<SampleRequest> request_samples(State& state, LoadedExperiment& experiment,
                                             std::int64_t count) {
  Sampling& sampling = experiment.sampling;
  const bool counts = is_counting(experiment);
  count =
      counts
          ? 0
          : std::min({count, sets_wanted(experiment, state.now.unix_time), state.settings.slice});
  if (sampling.request != 0 || (count <= 0 && !counts)) return std::nullopt;
  sampling.request = ++state.counter;

  SampleRequest request{.experiment = experiment.id,
                        .request = sampling.request,
                        .spec = experiment.search_spec,
                        .plan = experiment.plan,
                        .items = experiment.submission.items,
                        .first = experiment.sets()};
  const bool knows_all = add_news(request, experiment, state.settings.slice);
  request.counts = counts && knows_all;
  sampling.expected =
      knows_all ? std::min(count, experiment.plan.learns ? kLearnedBatch : count) : 0;
  for (const std::int64_t row : experiment.initial_left) {
    if (std::ssize(request.initial) == sampling.expected) break;
    request.initial.push_back(initial_set(*experiment.spec, static_cast<std::size_t>(row)));
  }
  request.wanted = sampling.expected;
  return request;
}

void on_samples(State& state, const Samples& samples) {
  const auto found = state.loaded.find(samples.experiment);
  if (found == state.loaded.end() || found->second.sampling.request != samples.request) return;
  LoadedExperiment& experiment = found->second;
  Sampling& sampling = experiment.sampling;
  sampling.request = 0;
  if (samples.failure) {
    finish_experiment(state, experiment, {ExperimentState::failed, *samples.failure});
    return;
  }
  if (samples.left && experiment.awaits_count()) {
    record(state, experiment,
           event::SpaceCounted{experiment.sets() + *samples.left +
                               std::ssize(experiment.initial_left)});
  }

  // Limits may have changed, and a client may have added sets, while the sampler was at work.
  std::int64_t next = samples.first;
  for (const Item& set : samples.sets) {
    if (experiment.sets() != next || sets_left(experiment) == 0 || experiment.is_busy() ||
        !experiment.policy->next_bracket()) {
      sampling.told.reset();  // The sampler counts as pending what is dropped here.
      return;
    }
    create_set(state, experiment, describe_set(experiment, set));
    sampling.told = ++next;
  }
  sampling.exhausted = std::ssize(samples.sets) < sampling.expected;
}

}  // namespace tunemq::broker
