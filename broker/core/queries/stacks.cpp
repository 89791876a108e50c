#include "broker/core/queries/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/lookup.hpp"

namespace tunemq::broker {

Result<std::vector<std::string>> open_stack_queries(State& state, const request::GetStack& get) {
  const auto experiment = find_experiment(state, get.experiment);
  if (!experiment) return experiment.failure();
  const auto found = find_trial(**experiment, get.trial);
  if (!found) return found.failure();
  const Trial& trial = **found;
  if (!trial.live || trial.attempts.back().workers.empty()) {
    return Failure{FailureCode::conflict,
                   fmt::format("trial {} is not running on an agent; its state is {}", get.trial,
                               name_of(trial.state))};
  }
  std::vector<std::string> queries;
  for (const Worker& worker : trial.attempts.back().workers) {
    StackQuery& query = state.stacks[queries.emplace_back(state.new_id())];
    query.worker = worker.placed.worker;
    if (worker.ending) {
      query.text = "It has ended.\n";
    } else {
      state.agents.at(worker.placed.agent_id).assignment_changed = true;
    }
  }
  return queries;
}

std::optional<request::GetStack::Reply> collect_stacks(State& state,
                                                       const std::vector<std::string>& queries,
                                                       bool overdue) {
  const auto arrived = [&](const std::string& id) { return state.stacks.at(id).text.has_value(); };
  if (!overdue && !std::ranges::all_of(queries, arrived)) return std::nullopt;
  request::GetStack::Reply reply;
  for (std::size_t rank = 0; rank < queries.size(); ++rank) {
    if (queries.size() > 1) reply.text += fmt::format("Rank {}:\n", rank);
    reply.text += state.stacks.extract(queries[rank])
                      .mapped()
                      .text.value_or("Its agent did not answer, or it has just ended.\n");
  }
  return reply;
}

}  // namespace tunemq::broker
