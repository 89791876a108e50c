/// `tunemq stack`: fetches the stacks of a running trial from its agents.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/core/state.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

/// Asks the agents of a running trial for its stacks. Returns one query's id for each worker.
Result<std::vector<std::string>> open_stack_queries(State& state, const request::GetStack& get);

/// The stacks, once all have arrived or, if `overdue`, as many as have. It then closes the queries.
[[nodiscard]] std::optional<request::GetStack::Reply> collect_stacks(
    State& state, const std::vector<std::string>& queries, bool overdue);

}  // namespace tunemq::broker
