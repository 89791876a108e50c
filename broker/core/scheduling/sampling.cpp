#include "broker/core/scheduling/sampling.hpp"

#include <algorithm>
#include <limits>

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/experiments/trials.hpp"

namespace tunemq::broker {
namespace {

/// A model takes a while for each set, and the first trial should not wait for the hundredth.
constexpr std::int64_t kLearnedBatch = 4;

std::vector<search::Observation> whole_history(const Experiment& experiment) {
  std::vector<search::Observation> history;
  history.reserve(experiment.priors.size() + static_cast<std::size_t>(experiment.sets()));
  std::int64_t number = -std::ssize(experiment.priors);
  for (const event::PriorResult& prior : experiment.priors) {
    history.push_back(
        {number++, prior.params, search::Outcome::completed, prior.losses, prior.violation});
  }
  for (; number < experiment.sets(); ++number) history.push_back(observe(experiment, number));
  return history;
}

}  // namespace

std::int64_t sets_wanted(const LoadedExperiment& experiment, Seconds now) {
  const Spec& spec = *experiment.spec;
  const auto& rules = spec.early_stopping;
  const bool awaits_slots =
      rules && rules->budget && rules->min_step && rules->max_step && !experiment.steps;
  if (experiment.plan.method == SearchMethod::external || awaits_slots ||
      awaits_first_failures(experiment, now) || !experiment.policy->next_bracket()) {
    return 0;
  }
  return sets_left(experiment).value_or(std::numeric_limits<std::int64_t>::max());
}

std::optional<SampleRequest> request_samples(State& state, LoadedExperiment& experiment,
                                             std::int64_t count) {
  Sampling& sampling = experiment.sampling;
  count = std::min(count, sets_wanted(experiment, state.now.unix_time));
  if (sampling.request != 0 || count <= 0) return std::nullopt;
  sampling.request = ++state.counter;
  sampling.expected = experiment.plan.learns ? std::min(count, kLearnedBatch) : count;

  SampleRequest request{.experiment = experiment.id,
                        .request = sampling.request,
                        .spec = experiment.spec,
                        .plan = experiment.plan,
                        .from_scratch = !std::exchange(sampling.synchronised, true),
                        .first = experiment.sets()};
  if (request.from_scratch) request.observations = whole_history(experiment);
  for (const std::int64_t set : std::exchange(sampling.changed, {})) {
    if (!request.from_scratch) request.observations.push_back(observe(experiment, set));
  }
  const std::vector<Params>& initial = experiment.spec->initial;
  for (auto set = static_cast<std::size_t>(request.first);
       std::ssize(request.fixed) < sampling.expected; ++set) {
    request.fixed.push_back(set < initial.size() ? initial[set] : Params{});
  }
  return request;
}

void on_samples(State& state, const Samples& samples) {
  const auto found = state.loaded.find(samples.experiment);
  if (found == state.loaded.end() || found->second.sampling.request != samples.request) return;
  LoadedExperiment& experiment = found->second;
  Sampling& sampling = experiment.sampling;
  sampling.request = 0;

  // Limits may have changed, and a client may have added sets, while the sampler was at work.
  std::int64_t next = samples.first;
  for (const Params& params : samples.sets) {
    if (experiment.sets() != next || sets_left(experiment) == 0 ||
        !experiment.policy->next_bracket()) {
      sampling.synchronised = false;  // The sampler counts as pending what is dropped here.
      return;
    }
    create_set(state, experiment, params);
    sampling.changed.erase(next++);
  }
  sampling.exhausted = std::ssize(samples.sets) < sampling.expected;
}

Samples draw_samples(std::unique_ptr<search::Sampler>& sampler, const SampleRequest& request) {
  if (request.from_scratch) sampler = search::make_sampler(*request.spec, request.plan);
  ensure(sampler != nullptr, "a sampler's first request has the whole history");
  for (const search::Observation& observation : request.observations) sampler->observe(observation);

  Samples samples{request.experiment, request.request, request.first};
  for (const Params& fixed : request.fixed) {
    const std::int64_t number = request.first + std::ssize(samples.sets);
    std::optional<Params> params = sampler->propose(number, fixed);
    if (!params) break;
    sampler->observe({number, *params});
    samples.sets.push_back(*std::move(params));
  }
  return samples;
}

}  // namespace tunemq::broker
