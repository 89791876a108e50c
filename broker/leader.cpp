#include "broker/leader.hpp"

#include <algorithm>

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/scheduling/agents.hpp"
#include "broker/core/scheduling/assignment.hpp"
#include "broker/core/scheduling/placement.hpp"
#include "broker/core/scheduling/sampling.hpp"
#include "schemas/codec/msgpack.hpp"

namespace tunemq::broker {
namespace {

/// How often it looks at timeouts and heartbeats when nothing arrives.
constexpr Seconds kTick{0.25};
constexpr Seconds kRenewal = kLeaseLength / 5;
/// After a gap this long between turns the broker was not listening, so no agent counts as silent.
constexpr Seconds kStall = 2 * kHeartbeat;

/// The id of a request that could not be opened, if it has one, so that its sender is told why.
std::int64_t request_id_in(const std::string& frame) {
  const auto message = unpack(frame);
  const Map* fields = message ? message->get_if<Map>() : nullptr;
  const Value* id = fields != nullptr ? fields->find("id") : nullptr;
  return id != nullptr && id->get_if<std::int64_t>() != nullptr ? id->as<std::int64_t>() : 0;
}

std::optional<std::set<std::string>> shared_in_use(const State& state) {
  std::set<std::string> keys;
  for (const auto& [id, summary] : state.catalog) {
    if (summary.damage) return std::nullopt;  // One that will not load may use any of them.
    keys.insert(summary.shared_blobs.begin(), summary.shared_blobs.end());
  }
  return keys;
}

}  // namespace

Leader::Leader(Journal& journal, const Lease& lease, const ServerInfo& info, Setup setup)
    : state_{.settings = setup.settings, .random = search::Random{setup.seed, lease.epoch}},
      store_(journal, lease),
      requests_(state_, store_, info),
      samplers_(std::move(setup.samplers)) {}

Result<std::unique_ptr<Leader>> Leader::take_over(Journal& journal, const Lease& lease,
                                                  const ServerInfo& info, Setup setup, Now now) {
  std::unique_ptr<Leader> leader{new Leader(journal, lease, info, std::move(setup))};
  leader->state_.now = now;
  if (auto recovered = leader->store_.recover(leader->state_); !recovered) {
    return recovered.failure();
  }
  return leader;
}

Result<Effects> Leader::turn(Now now, std::vector<Message> inbox) {
  const bool stalled = !last_commit_ || now.monotonic - state_.now.monotonic > kStall;
  state_.now = now;
  if (stalled) restart_grace_periods(state_);

  for (Message& message : inbox) {
    if (auto received = receive(std::move(message)); !received) return received.failure();
  }
  decide();

  Effects effects;
  if (auto committed = commit(effects); !committed) return committed.failure();
  if (auto served = requests_.serve_waiting(); !served) return served.failure();
  send_assignments(effects);
  for (std::vector<Message> replies : {requests_.take_replies(), std::exchange(refusals_, {})}) {
    std::ranges::move(replies, std::back_inserter(effects.messages));
  }
  return effects;
}

Seconds Leader::next_turn() const {
  const Seconds tick = state_.now.monotonic + kTick;
  return std::min(tick, requests_.next_deadline().value_or(tick));
}

Result<> Leader::receive(Message message) {
  const auto refuse = [&](const Failure& failure) {
    refusals_.push_back(
        {std::move(message.peer), encode_reply(request_id_in(message.frame), failure)});
    return Result<>();
  };
  const auto envelope = open_envelope(message.frame);
  if (!envelope) return refuse(envelope.failure());
  if (envelope->type != Status::kType) return requests_.receive(std::move(message.peer), *envelope);

  auto status = read_status(*envelope);
  if (!status) return refuse(status.failure());
  const AgentId id = status->agent;
  const std::int64_t version = status->version;
  on_status(state_, *std::move(status));
  Agent& agent = state_.agents.at(id);
  if (agent.status.version == version && agent.peer != message.peer) {
    agent.peer = std::move(message.peer);
    agent.assignment_changed = true;
  }
  return {};
}

void Leader::decide() {
  expire_agents(state_);
  // Samplers that answer at once are heard within the turn, which saves it a commit.
  std::vector<Samples> answers = samplers_->collect();
  do {
    for (const Samples& samples : answers) on_samples(state_, samples);
    for (auto& [id, experiment] : state_.loaded) advance_experiment(state_, experiment);
    for (SampleRequest& request : place(state_)) samplers_->submit(std::move(request));
    answers = samplers_->collect();
  } while (!answers.empty());
}

Result<> Leader::commit(Effects& effects) {
  const Outbox& pending = state_.outbox;
  const bool writes = !pending.appends.empty() || !pending.deleted.empty();
  if (!writes && last_commit_ && state_.now.monotonic - *last_commit_ < kRenewal) {
    effects.committed.log_lines = std::exchange(state_.outbox.log_lines, {});
    return {};
  }
  bool sweep = !pending.deleted.empty();
  for (const ExperimentId& id : pending.deleted) samplers_->forget(id);
  for (const ExperimentId& id : pending.summaries) {
    const LoadedExperiment& experiment = state_.loaded.at(id);
    if (is_finished(experiment.state)) samplers_->forget(id);
    sweep |=
        experiment.submission_seq > std::max<std::int64_t>(1, state_.catalog.at(id).status.seq);
  }
  auto outbox = store_.commit(state_);
  if (!outbox) return outbox.failure();
  last_commit_ = state_.now.monotonic;
  effects.committed = *std::move(outbox);
  if (sweep) effects.shared_in_use = shared_in_use(state_);
  return {};
}

void Leader::send_assignments(Effects& effects) {
  for (auto& [id, agent] : state_.agents) {
    if (!agent.heard) continue;
    if (!agent.assignment_changed && state_.now.monotonic - agent.last_sent < kHeartbeat - kTick)
      continue;
    effects.dispatched |= std::exchange(agent.assignment_changed, false);
    agent.last_sent = state_.now.monotonic;
    Assignment assignment = make_assignment(state_, agent);
    assignment.version = ++state_.counter;
    effects.messages.push_back({agent.peer, encode_message(assignment)});
  }
}

}  // namespace tunemq::broker
