#include "broker/core/state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/results_feed.hpp"

namespace tunemq::broker {
namespace {

/// Adds each worker of the trial that has not ended to its agent's assignment.
void assign_workers(State& state, const Experiment& experiment, const Trial& trial) {
  if (!trial.live) return;
  const std::vector<Worker>& workers = trial.attempts.back().workers;
  for (std::size_t rank = 0; rank < workers.size(); ++rank) {
    const event::PlacedWorker& placed = workers[rank].placed;
    if (workers[rank].ending) continue;
    const auto [entry, is_new] = state.agents.try_emplace(placed.agent_id);
    Agent& agent = entry->second;
    if (is_new) {
      agent.status.inventory.name = placed.agent;
      agent.last_heard = state.now.monotonic;
    }
    const AssignedWorker assigned_worker{experiment.id, trial.number, rank, ++state.counter,
                                         trial.live->demand.cpus};
    if (agent.assigned.emplace(placed.worker, assigned_worker).second)
      agent.assigned_cpus += assigned_worker.cpus;
    agent.assignment_changed = true;
  }
}

/// A change to a running trial must reach its agents. Workers that it ends leave their assignments.
void update_assignments(State& state, const Trial& trial, const event::Change& change) {
  if (!trial.live) return;
  const auto* finished = std::get_if<event::WorkerFinished>(&change);
  std::int64_t rank = 0;
  for (const Worker& worker : trial.attempts.back().workers) {
    const bool ends = std::holds_alternative<event::AttemptEnded>(change) ||
                      (finished != nullptr && finished->rank == rank);
    if (const auto agent = state.agents.find(worker.placed.agent_id); agent != state.agents.end()) {
      agent->second.assignment_changed = true;
      if (ends) agent->second.unassign(worker.placed.worker);
    }
    ++rank;
  }
}

void note_change_for_sampler(LoadedExperiment& experiment, TrialNumber trial,
                             const event::Change& change) {
  const bool has_result = std::holds_alternative<event::TrialFinished>(change) ||
                          std::holds_alternative<event::TrialPaused>(change) ||
                          std::holds_alternative<event::TrialReopened>(change);
  const bool asked = std::holds_alternative<event::TrialAsked>(change);
  const bool matters =
      asked || (has_result && (experiment.plan.learns || !experiment.asked.empty()));
  Sampling& sampling = experiment.sampling;
  const std::int64_t set = experiment.trial(trial).set;
  if (matters && sampling.told && set < *sampling.told) sampling.changed.insert(set);
}

}  // namespace

bool Agent::holds(const WorkerId& worker) const {
  return std::ranges::find(status.held, worker, &HeldWorker::worker) != status.held.end();
}

void Agent::unassign(const WorkerId& worker) {
  if (const auto assigned_worker = assigned.extract(worker))
    assigned_cpus -= assigned_worker.mapped().cpus;
}

std::string State::new_id() { return fmt::format("{:016x}", random.bits()).substr(0, kIdDigits); }

void record(State& state, LoadedExperiment& experiment, event::Change change) {
  event::Entry entry{experiment.seq + 1, state.now.unix_time, std::move(change)};
  std::string bytes = event::write_entry(entry);
  entry.bytes = std::ssize(bytes);
  ++state.changes;
  const std::optional<TrialNumber> trial = event::trial_of(entry.change);
  if (trial && experiment.has_trial(*trial)) {
    update_assignments(state, experiment.trial(*trial), entry.change);
  }

  auto released = apply(experiment, entry);
  for (std::string& key : *released) state.outbox.released_blobs.push_back(std::move(key));
  Append& append = state.outbox.appends.try_emplace(experiment.id, entry.seq - 1).first->second;
  append.entries.push_back(std::move(bytes));
  publish(state, experiment, entry.change);

  if (trial) note_change_for_sampler(experiment, *trial, entry.change);
  if (std::holds_alternative<event::AttemptPlaced>(entry.change)) {
    assign_workers(state, experiment, experiment.trial(*trial));
  }
  if (!trial || is_finished(experiment.state)) {
    Summary& summary = state.catalog[experiment.id];
    summary.status.name = experiment.name;
    summary.format = event::kJournalFormat;
    summary.status.owner = experiment.owner;
    summary.status.after = experiment.spec->after;
    summary.creation_key = experiment.creation_key;
    state.outbox.summaries.insert(experiment.id);
  }
}

LoadedExperiment& add_replayed_experiment(State& state, Experiment experiment) {
  LoadedExperiment& loaded = state.loaded[experiment.id];
  static_cast<Experiment&>(loaded) = std::move(experiment);
  loaded.replayed_seq = loaded.seq;
  loaded.last_used = state.now.monotonic;
  for (const TrialNumber trial : loaded.running) assign_workers(state, loaded, loaded.trial(trial));
  if (!loaded.running.empty()) record(state, loaded, event::BrokerChanged{});
  return loaded;
}

void unload_experiment(State& state, const ExperimentId& id) {
  if (auto node = state.loaded.extract(id)) {
    state.outbox.unloaded.push_back(std::make_shared<LoadedExperiment>(std::move(node.mapped())));
  }
}

void delete_experiment(State& state, const ExperimentId& id) {
  ++state.changes;
  state.outbox.deleted.insert(id);
  state.outbox.appends.erase(id);
  state.outbox.summaries.erase(id);
  state.catalog.erase(id);
  unload_experiment(state, id);
}

}  // namespace tunemq::broker
