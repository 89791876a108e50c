/// Requests that read across all experiments and agents.
#pragma once

#include "broker/core/state.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

[[nodiscard]] request::ListExperiments::Reply list_experiments(const State& state);
[[nodiscard]] request::ListAgents::Reply list_agents(const State& state);
[[nodiscard]] request::GetDemand::Reply list_demand(const State& state);
[[nodiscard]] request::ListPrunable::Reply list_prunable(const State& state,
                                                         const request::ListPrunable& list,
                                                         const Caller& caller);

}  // namespace tunemq::broker
