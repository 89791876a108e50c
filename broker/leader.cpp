#include "broker/leader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/requests/access.hpp"
#include "broker/core/requests/commands.hpp"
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
/// How often a turn places again for samplers that answer at once.
constexpr int kRoundsPerTurn = 4;
/// For how long a warning about a peer's message is shown to users.
constexpr Seconds kPeerWarningShown{600};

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
    : info_(info),
      state_{.settings = setup.settings, .random = search::Random{setup.seed, lease.epoch}},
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

Result<> Leader::turn(Now now, std::vector<Message> inbox) {
  const bool stalled =
      !last_commit_ || now.monotonic - state_.now.monotonic > kStall || store_.recovering();
  state_.now = now;
  has_work_ = false;
  update_health();
  // With a full store, the server may drop what agents send.
  if (stalled || state_.health.full) restart_grace_periods(state_);
  if (state_.health.full) drop_open_imports(state_);

  for (Message& message : inbox) {
    if (auto received = receive(std::move(message)); !received) return received;
  }
  // Long work waits for the store, so that no commit holds more than one slice of it.
  if (auto done = held_ ? Result<>() : do_long_work(); !done) return done;
  if (!store_.recovering()) decide();
  if (held_) return {};

  const Result<bool> unfinished = requests_.serve_waiting();
  if (!unfinished) return unfinished.failure();
  has_work_ |= *unfinished;
  for (auto& [id, experiment] : state_.loaded) {
    std::optional<AnalysisRequest> request = request_analysis(experiment);
    has_work_ |= request.has_value();
    if (request) samplers_->submit(*std::move(request));
  }
  return start_commit();
}

Result<std::optional<Effects>> Leader::take_effects() {
  if (in_flight_) {
    if (!store_.journal().commit_answered()) return std::optional<Effects>();
    if (auto landed = store_.finish_commit(); !landed) return landed.failure();
    in_flight_ = false;
    has_work_ = true;  // Readers of the journal wait for it, and so do the turns since it began.
    evict_finished(state_);
    for (auto& experiment : std::exchange(state_.outbox.unloaded, {}))
      samplers_->dispose(std::move(experiment));
  }
  return std::exchange(held_, std::nullopt);
}

Seconds Leader::next_turn() const {
  const Seconds tick = state_.now.monotonic + kTick;
  if (in_flight_) return tick;
  return has_work_ ? state_.now.monotonic
                   : std::min(tick, requests_.next_deadline().value_or(tick));
}

void Leader::update_health() {
  state_.health = info_.hello.health;
  if (peer_warning_ && state_.now.monotonic - peer_warning_->second > kPeerWarningShown)
    peer_warning_.reset();
  if (peer_warning_) state_.health.warnings.push_back(peer_warning_->first);
}

Result<> Leader::receive(Message message) {
  const auto refuse = [&](const Failure& failure) {
    refusals_.push_back(
        {std::move(message.peer), encode_reply(request_id_in(message.frame), failure)});
    return Result<>();
  };
  const auto envelope = open_envelope(message.frame);
  if (envelope && envelope->type != Status::kType) {
    return requests_.receive(std::move(message.peer), message.caller, *envelope);
  }
  if (envelope && !may_work(message.caller)) {
    const std::string refusal = fmt::format(
        "the key '{}' has the role {}, and cannot be an agent's; make one with tunemq keygen "
        "--role agent",
        message.caller.name, name_of(message.caller.role));
    warn_of_peer(refusal);
    return refuse({FailureCode::denied, refusal});
  }
  auto status = envelope ? read_status(*envelope) : envelope.failure();
  if (!status) {
    // A client is told by the reply. An agent would only go on sending it.
    if (request_id_in(message.frame) == 0)
      warn_of_peer("the broker cannot read a message from a peer: " + status.failure().message);
    return refuse(status.failure());
  }
  // An assignment made now would lack the workers of the experiments that are still being replayed.
  if (store_.recovering()) return {};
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

void Leader::warn_of_peer(const std::string& warning) {
  if (!peer_warning_ || peer_warning_->first != warning) state_.outbox.log_lines.push_back(warning);
  peer_warning_ = {warning, state_.now.monotonic};
}

Result<> Leader::do_long_work() {
  const Result<bool> loading = store_.continue_loading(state_);
  if (!loading) return loading.failure();
  has_work_ |= *loading;
  for (auto& [id, experiment] : state_.loaded) has_work_ |= continue_long_work(state_, experiment);
  return {};
}

void Leader::decide() {
  expire_agents(state_);
  // Samplers that answer at once are heard within the turn, which saves it a commit.
  std::ranges::move(samplers_->collect(), std::back_inserter(answers_));
  for (int round = 0; round == 0 || (round < kRoundsPerTurn && !answers_.empty()); ++round) {
    for (const SamplerPool::Answer& answer : answers_) {
      if (const auto* samples = std::get_if<Samples>(&answer)) on_samples(state_, *samples);
      if (const auto* analysis = std::get_if<AnalysisAnswer>(&answer))
        on_analysis(state_, *analysis);
    }
    for (auto& [id, experiment] : state_.loaded) advance_experiment(state_, experiment);
    for (SampleRequest& request : place(state_)) samplers_->submit(std::move(request));
    answers_ = samplers_->collect();
  }
  has_work_ |= !answers_.empty();
}

Result<> Leader::start_commit() {
  Effects& effects = held_.emplace(Effects{.decided = state_.now.monotonic});
  send_assignments(effects);
  for (std::vector<Message> replies : {requests_.take_replies(), std::exchange(refusals_, {})}) {
    std::ranges::move(replies, std::back_inserter(effects.messages));
  }
  const Outbox& pending = state_.outbox;
  const bool writes = !pending.appends.empty() || !pending.deleted.empty() ||
                      !pending.summaries.empty() || !pending.audit.empty();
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
  auto outbox = store_.start_commit(state_);
  if (!outbox) return outbox.failure();
  last_commit_ = state_.now.monotonic;
  in_flight_ = true;
  for (auto& experiment : std::exchange(outbox->unloaded, {}))
    samplers_->dispose(std::move(experiment));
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
