#include "broker/core/scheduling/agents.hpp"

#include <algorithm>

#include "broker/core/experiments/trials.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// A silent agent is given only this long once another has taken its name.
constexpr Seconds kReplacedTimeout = 3 * kHeartbeat;

/// Turns one record of a worker into events.
struct Intake {
  State& state;
  Loaded& experiment;
  TrialNumber trial;
  std::int64_t rank;

  void ignore() const { record(state, experiment, event::RecordIgnored{{trial, rank}}); }

  void operator()(const WorkerStarted& started) const {
    record(state, experiment, event::TrialStarted{{trial, rank, started}});
  }
  void operator()(const WorkerReported& report) const {
    if (rank == 0 && takes_reports(experiment.trial(trial))) {
      on_report(state, experiment, trial, report);
    } else {
      ignore();
    }
  }
  void operator()(const WorkerCheckpointed& stored) const {
    if (rank != 0 || !stored.checkpoint.blob.key.starts_with(blobs_of(experiment.id))) {
      ignore();
      return;
    }
    record(state, experiment, event::CheckpointStored{{trial, rank, stored}});
    keep_checkpoints(state, experiment, trial, experiment.spec->checkpoints.keep_last);
  }
  void operator()(const WorkerEnded& ended) const {
    record(state, experiment, event::WorkerFinished{{trial, rank, ended}});
    conclude_if_due(state, experiment, trial);
  }
};

const Worker& worker_at(const State& state, const Seat& seat) {
  return state.loaded.at(seat.experiment).trial(seat.trial).attempts.back().workers[seat.rank];
}

/// Ends the attempt of a worker that will not be heard of again. Without a `cause`, or if it was
/// only queued, it costs the trial nothing.
void abandon(State& state, const Seat& seat, const std::optional<std::string>& cause) {
  Loaded& experiment = state.loaded.at(seat.experiment);
  const Trial& trial = experiment.trial(seat.trial);
  WorkerEnded end{Ending::interrupted};
  if (cause && (trial.started() || !trial.live->queued)) {
    end = {Ending::failed, TrialError{.kind = ErrorKind::lost, .message = *cause}};
  }
  conclude(state, experiment, trial.number, std::move(end));
}

/// Calls `visit` for each seat, which may free that one and others.
void for_each_seat(Agent& agent, const auto& visit) {
  for (auto next = agent.seats.begin(); next != agent.seats.end();) {
    const auto [worker, seat] = *next;
    visit(worker, seat);
    next = agent.seats.upper_bound(worker);
  }
}

void take_records(State& state, Agent& agent, const HeldWorker& held) {
  const auto found = agent.seats.find(held.worker);
  if (found == agent.seats.end()) {
    agent.stale |= !held.records.empty();
    return;
  }
  const Seat seat = found->second;
  const std::int64_t known = worker_at(state, seat).acknowledged;
  if (held.first < 1 || held.first > known + 1) {
    abandon(state, seat, "its records were lost when the store was rolled back");
    return;
  }
  const Intake intake{state, state.loaded.at(seat.experiment), seat.trial,
                      static_cast<std::int64_t>(seat.rank)};
  for (auto index = static_cast<std::size_t>(known + 1 - held.first);
       index < held.records.size() && agent.seats.contains(held.worker); ++index) {
    std::visit(intake, held.records[index]);
  }
}

/// How long the agent may be silent.
Seconds patience(const State& state, const Agent& agent) {
  Seconds limit = state.settings.agent_timeout;
  const Inventory& own = agent.status.inventory;
  for (const auto& [id, other] : state.agents) {
    const Inventory& theirs = other.status.inventory;
    if (!other.heard || other.gone() || &other == &agent || theirs.name != own.name) continue;
    if (agent.heard && theirs.experiment != own.experiment) continue;
    // A `run` that is started again brings a new agent for the experiment of the one that died.
    const bool rerun =
        !agent.heard && !agent.seats.empty() &&
        theirs.experiment == state.loaded.at(agent.seats.begin()->second.experiment).name;
    limit = std::min(limit, rerun ? Seconds{} : kReplacedTimeout);
  }
  return limit;
}

std::string plan_id(const Experiment& experiment) {
  return experiment.id.text + "-" + std::to_string(experiment.revision);
}

WantedWorker wanted(const Experiment& experiment, const Seat& seat) {
  const Trial& trial = experiment.trial(seat.trial);
  const LiveAttempt& live = *trial.live;
  const std::vector<Worker>& workers = trial.attempts.back().workers;
  const Worker& worker = workers[seat.rank];
  WantedWorker one{
      .worker = worker.placed.worker,
      .plan = plan_id(experiment),
      .trial = trial.number,
      .attempt = std::ssize(trial.attempts),
      .rank = static_cast<std::int64_t>(seat.rank),
      .world_size = std::ssize(workers),
      .seed = trial.seed,
      .demand = live.demand,
      .rendezvous = live.rendezvous,
      .queued = live.queued,
      .budget = live.budget,
      .pause_at_budget = live.pauses,
      .run_until = experiment.policy->run_until(trial.number),
      .verdict = live.verdict,
      .acknowledged = worker.acknowledged,
  };
  if (worker.acknowledged == 0) {
    one.params = trial.params;
    one.blobs = experiment.blobs(trial.number, worker.placed.worker);
    one.checkpoint = live.resume;
  }
  return one;
}

}  // namespace

void on_status(State& state, Status status) {
  Agent& agent = state.agents[status.agent];
  if (agent.heard && status.version <= agent.status.version) return;
  if (!agent.heard) state.outbox.notices.push_back("agent " + status.inventory.name + " joined");
  const bool was_gone = agent.gone();
  agent.stale |= !agent.heard;
  agent.heard = true;
  agent.draining |= status.draining;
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
  agent.size = {total(capacity.cpus), total(capacity.gpus), total(capacity.xpus)};

  const std::string& name = agent.status.inventory.name;
  for_each_seat(agent, [&](const WorkerId& worker, const Seat& seat) {
    if (agent.holds(worker)) return;
    if (agent.status.leaving) {
      abandon(state, seat, std::nullopt);
    } else if (worker_at(state, seat).acknowledged > 0) {
      abandon(state, seat, "agent " + name + " no longer has the trial");
    }
  });
  if (agent.gone() && !was_gone) state.outbox.notices.push_back("agent " + name + " left");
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
    if (recent || silence < patience(state, agent)) {
      ++entry;
      continue;
    }
    // One that this broker never heard went down with the last broker, through no trial's fault.
    const std::string news = "agent " + agent.status.inventory.name + " was lost";
    const auto cause =
        agent.heard ? std::optional(news + " after " + format_duration(silence) + " of silence")
                    : std::nullopt;
    if (!agent.gone()) state.outbox.notices.push_back(cause.value_or(news));
    for_each_seat(agent, [&](const WorkerId&, const Seat& seat) { abandon(state, seat, cause); });
    entry = state.agents.erase(entry);
  }
}

Assignment desired(const State& state, const Agent& agent) {
  std::vector<const Seat*> seats;
  seats.reserve(agent.seats.size());
  for (const auto& [worker, seat] : agent.seats) seats.push_back(&seat);
  std::ranges::sort(seats, {}, &Seat::order);

  Assignment assignment{.store = state.store, .epoch = state.epoch, .drain = agent.draining};
  assignment.workers.reserve(seats.size());
  for (const Seat* seat : seats) {
    const Experiment& experiment = state.loaded.at(seat->experiment);
    const std::string& plan = assignment.workers.emplace_back(wanted(experiment, *seat)).plan;
    if (std::ranges::count(agent.status.plans, plan) == 0 &&
        std::ranges::count(assignment.plans, plan, &Plan::id) == 0) {
      const event::Submission& code = experiment.submission;
      assignment.plans.push_back({plan, code.spec, code.snapshot, code.payload});
    }
  }
  for (const auto& [request, query] : state.stacks) {
    if (!query.text && agent.seats.contains(query.worker)) {
      assignment.stacks.push_back({request, query.worker});
    }
  }
  return assignment;
}

}  // namespace tunemq::broker
