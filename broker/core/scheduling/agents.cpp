#include "broker/core/scheduling/agents.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/asking.hpp"
#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// A silent agent is given only this long once another has taken its name.
constexpr Seconds kReplacedTimeout = 3 * kHeartbeat;

/// Turns one record of a worker into events.
struct RecordHandler {
  State& state;
  LoadedExperiment& experiment;
  TrialNumber trial;
  std::int64_t rank;

  void ignore() const { record(state, experiment, event::RecordIgnored{{trial, rank}}); }

  void operator()(const WorkerStarted& started) const {
    record(state, experiment, event::TrialStarted{{trial, rank, started}});
  }
  void operator()(const WorkerReported& report) const {
    const Trial& running = experiment.trial(trial);
    if (rank != 0 || running.live->done || running.live->pruned) {
      ignore();
    } else if (auto fits = check_metric_count(running, report.report.metrics); !fits) {
      fail_for_bad_record(state, experiment, trial, fits.failure());
    } else if (takes_reports(running)) {
      on_report(state, experiment, trial, report);
    } else {
      record(state, experiment, event::ReportDeferred{{trial, rank, report}});
    }
  }
  void operator()(const WorkerCheckpointed& stored) const {
    if (rank != 0 || !stored.checkpoint.blob.key.starts_with(blobs_of(experiment.id))) {
      ignore();
      return;
    }
    record(state, experiment, event::CheckpointStored{{trial, rank, stored}});
    release_old_checkpoints(state, experiment, trial);
  }
  // A failure of these two has failed the trial or ended the experiment.
  void operator()(const WorkerAsked& asked) const {
    static_cast<void>(on_asked(state, experiment, {{trial, rank, asked}}));
  }
  void operator()(const WorkerSetAttrs& set) const {
    static_cast<void>(on_attrs(state, experiment, {{trial, rank, set}}));
  }
  void operator()(const WorkerPruned& pruned) const {
    record(state, experiment, event::TrialPrunedItself{{trial, rank, pruned}});
  }
  void operator()(const WorkerEnded& ended) const {
    record(state, experiment, event::WorkerFinished{{trial, rank, ended}});
    end_attempt_if_decided(state, experiment, trial);
  }
};

const Worker& worker_at(const State& state, const AssignedWorker& assigned_worker) {
  return state.loaded.at(assigned_worker.experiment)
      .trial(assigned_worker.trial)
      .attempts.back()
      .workers[assigned_worker.rank];
}

/// Ends the attempt of a worker that will not be heard of again. Without a `cause`, or if it was
/// only queued, it costs the trial nothing.
void abandon_worker(State& state, const AssignedWorker& assigned_worker,
                    const std::optional<std::string>& cause) {
  LoadedExperiment& experiment = state.loaded.at(assigned_worker.experiment);
  const Trial& trial = experiment.trial(assigned_worker.trial);
  WorkerEnded end{Ending::interrupted};
  if (cause && (trial.started() || !trial.live->queued)) {
    end = {Ending::failed, TrialError{.kind = ErrorKind::lost, .message = *cause}};
  }
  end_attempt(state, experiment, trial.number, std::move(end));
}

/// Calls `visit` for each assigned worker. It may unassign that worker and others.
void for_each_assigned(Agent& agent, const auto& visit) {
  for (auto next = agent.assigned.begin(); next != agent.assigned.end();) {
    const auto [worker, assigned_worker] = *next;
    visit(worker, assigned_worker);
    next = agent.assigned.upper_bound(worker);
  }
}

void take_records(State& state, Agent& agent, const HeldWorker& held) {
  const auto found = agent.assigned.find(held.worker);
  if (found == agent.assigned.end()) {
    agent.assignment_changed |= !held.records.empty();
    return;
  }
  const AssignedWorker assigned_worker = found->second;
  const std::int64_t known = worker_at(state, assigned_worker).acknowledged;
  if (held.first < 1 || held.first > known + 1) {
    abandon_worker(state, assigned_worker, "its records were lost when the store was rolled back");
    return;
  }
  const RecordHandler handler{state, state.loaded.at(assigned_worker.experiment),
                              assigned_worker.trial,
                              static_cast<std::int64_t>(assigned_worker.rank)};
  for (auto index = static_cast<std::size_t>(known + 1 - held.first);
       index < held.records.size() && agent.assigned.contains(held.worker); ++index) {
    std::visit(handler, held.records[index]);
  }
}

/// How long the agent may be silent.
Seconds silence_limit(const State& state, const Agent& agent) {
  Seconds limit = state.settings.agent_timeout;
  const Inventory& own = agent.status.inventory;
  for (const auto& [id, other] : state.agents) {
    const Inventory& theirs = other.status.inventory;
    if (!other.heard || other.gone() || &other == &agent || theirs.name != own.name) continue;
    if (agent.heard && theirs.experiment != own.experiment) continue;
    // A `run` that is started again brings a new agent for the experiment of the one that died.
    const bool rerun =
        !agent.heard && !agent.assigned.empty() && theirs.experiment &&
        takes_work_of(other, state.loaded.at(agent.assigned.begin()->second.experiment));
    limit = std::min(limit, rerun ? Seconds{} : kReplacedTimeout);
  }
  return limit;
}

}  // namespace

void on_status(State& state, Status status) {
  Agent& agent = state.agents[status.agent];
  if (agent.heard && status.version <= agent.status.version) return;
  if (!agent.heard)
    state.outbox.log_lines.push_back(fmt::format("agent {} joined", status.inventory.name));
  const bool was_gone = agent.gone();
  agent.assignment_changed |= !agent.heard;
  // Later ones only repeat what this broker has told it, and may lag behind an undo.
  if (!std::exchange(agent.heard, true)) agent.draining |= status.draining;
  agent.last_heard = state.now.monotonic;

  for (HeldWorker& held : status.held) {
    take_records(state, agent, held);
    held.records.clear();
  }
  for (StackReply& reply : std::exchange(status.stacks, {})) {
    const auto query = state.stacks.find(reply.request);
    if (query != state.stacks.end()) query->second.text = std::move(reply.text);
  }
  agent.status = std::move(status);
  const Capacity& capacity = agent.status.inventory.capacity;
  agent.totals = {total(capacity.cpus), total(capacity.gpus), total(capacity.xpus)};

  const std::string& name = agent.status.inventory.name;
  for_each_assigned(agent, [&](const WorkerId& worker, const AssignedWorker& assigned_worker) {
    if (agent.holds(worker)) return;
    if (agent.status.leaving) {
      abandon_worker(state, assigned_worker, std::nullopt);
    } else if (worker_at(state, assigned_worker).acknowledged > 0) {
      abandon_worker(state, assigned_worker, fmt::format("agent {} no longer has the trial", name));
    }
  });
  if (agent.gone() && !was_gone)
    state.outbox.log_lines.push_back(fmt::format("agent {} left", name));
}

void restart_grace_periods(State& state) {
  for (auto& [id, agent] : state.agents) agent.last_heard = state.now.monotonic;
}

void expire_agents(State& state) {
  for (auto entry = state.agents.begin(); entry != state.agents.end();) {
    Agent& agent = entry->second;
    const Seconds silence = state.now.monotonic - agent.last_heard;
    const bool recent =
        agent.heard && silence < std::min(kReplacedTimeout, state.settings.agent_timeout);
    if (recent || silence < silence_limit(state, agent)) {
      ++entry;
      continue;
    }
    // One that this broker never heard went down with the last broker, through no trial's fault.
    const std::string news = fmt::format("agent {} was lost", agent.status.inventory.name);
    const auto cause =
        agent.heard
            ? std::optional(fmt::format("{} after {} of silence", news, format_duration(silence)))
            : std::nullopt;
    if (!agent.gone()) state.outbox.log_lines.push_back(cause.value_or(news));
    for_each_assigned(agent, [&](const WorkerId&, const AssignedWorker& assigned_worker) {
      abandon_worker(state, assigned_worker, cause);
    });
    entry = state.agents.erase(entry);
  }
}

}  // namespace tunemq::broker
