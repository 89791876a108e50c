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

[[nodiscard]] request::GetSpec::Reply query(const State& state, const Loaded& experiment,
                                            const request::GetSpec& get);
[[nodiscard]] request::GetTrials::Reply query(const State& state, const Loaded& experiment,
                                              const request::GetTrials& get);
[[nodiscard]] request::GetErrors::Reply query(const State& state, const Loaded& experiment,
                                              const request::GetErrors& get);
[[nodiscard]] request::GetFront::Reply query(const State& state, const Loaded& experiment,
                                             const request::GetFront& get);
[[nodiscard]] request::GetImportances::Reply query(const State& state, const Loaded& experiment,
                                                   const request::GetImportances& get);

/// Asks the agents of a running trial for its stacks. Returns one query's id for each worker.
Result<std::vector<std::string>> open_stack_queries(State& state, const request::GetStack& get);

/// The stacks, once all have arrived or, if `overdue`, as many as have. It then closes the queries.
[[nodiscard]] std::optional<request::GetStack::Reply> collect_stacks(
    State& state, const std::vector<std::string>& queries, bool overdue);

}  // namespace tunemq::broker
