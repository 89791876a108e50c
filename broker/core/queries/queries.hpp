/// Requests that only read. The experiment that a request names is loaded before it is answered.
#pragma once

#include <string>
#include <vector>

#include "broker/core/state.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

/// Of any experiment in the catalog, also one that is set aside or not in memory.
[[nodiscard]] ExperimentStatus status_of(const State& state, const ExperimentId& id);
[[nodiscard]] request::ListExperiments::Reply list_experiments(const State& state);
[[nodiscard]] request::ListAgents::Reply list_agents(const State& state);

[[nodiscard]] request::GetSpec::Reply query(const State& state, const LoadedExperiment& experiment,
                                            const request::GetSpec& get);
[[nodiscard]] request::GetTrials::Reply query(const State& state,
                                              const LoadedExperiment& experiment,
                                              const request::GetTrials& get);
[[nodiscard]] request::GetErrors::Reply query(const State& state,
                                              const LoadedExperiment& experiment,
                                              const request::GetErrors& get);
[[nodiscard]] request::GetFront::Reply query(const State& state, const LoadedExperiment& experiment,
                                             const request::GetFront& get);
[[nodiscard]] request::GetImportances::Reply query(const State& state,
                                                   const LoadedExperiment& experiment,
                                                   const request::GetImportances& get);

}  // namespace tunemq::broker
