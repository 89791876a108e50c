#include "tests/simulation/agent_node.hpp"

#include "schemas/codec/json.hpp"

namespace tunemq::simulation {
namespace {

/// How many steps a trial trains with no budget.
constexpr double kSteps = 3;

void add(Shares& to, const Shares& more, std::int64_t sign) {
  for (std::size_t index = 0; index < to.size(); ++index)
    to[index].units += sign * more[index].units;
}

void add(Capacity& to, const Capacity& more, std::int64_t sign) {
  add(to.cpus, more.cpus, sign);
  add(to.gpus, more.gpus, sign);
}

}  // namespace

AgentNode::AgentNode(World& world, Checker& checker, Inventory inventory, bool broken)
    : world_(world), checker_(checker), inventory_(std::move(inventory)), broken_(broken) {}

void AgentNode::boot() {
  const AgentId id{inventory_.name + "life" + std::to_string(++lives_)};
  checker_.on_agent(id, inventory_.capacity);
  Inventory advertised = inventory_;
  if (world_.plant == Plant::overstated_room) advertised.capacity.cpus.push_back(Amount::whole(1));
  free_ = advertised.capacity;
  reserved_.clear();
  processes_.clear();
  reconciler_.emplace(id, advertised, static_cast<agent::ResourceAllocator&>(*this), world_.now());
  address_ = id.text;
}

std::optional<WorkerStarted> AgentNode::reserve(const WantedWorker& wanted) {
  Capacity before = free_;
  if (!take(free_, wanted.demand)) return std::nullopt;
  add(before, free_, -1);
  reserved_[wanted.worker] = before;
  const bool leads = wanted.world_size > 1 && wanted.rank == 0;
  return WorkerStarted{{}, leads ? std::optional(Rendezvous{inventory_.name, 1}) : std::nullopt};
}

void AgentNode::release(const WorkerId& worker) {
  const auto process = processes_.find(worker);
  require(process == processes_.end() || process->second.gone,
          "6: a device was released under a living process");
  add(free_, reserved_.extract(worker).mapped(), +1);
}

void AgentNode::step() {
  if (world_.faulty && world_.now() < away_until_) return;
  if (!reconciler_) boot();
  if (world_.fault(0.004)) {
    if (world_.chance(0.5)) reconciler_.reset();
    away_until_ = world_.within(7);
    return;
  }
  if (world_.fault(0.003)) world_.partition(address_, world_.within(7));
  if (world_.fault(0.002)) reconciler_->leave();

  for (const Packet& packet : world_.receive(address_)) {
    link_.on_heard(world_);
    reconciler_->on_assignment(*read_assignment(*open_envelope(packet.frame)), world_.now());
  }
  std::erase_if(processes_, [&](auto& entry) {
    agent::Worker* worker = reconciler_->find(entry.first);
    require(worker != nullptr || entry.second.gone, "6: a living process was forgotten");
    return worker == nullptr || run(processes_.at(entry.first), *worker);
  });
  for (const agent::Action& action : reconciler_->advance(world_.now())) carry_out(action);
  if (auto status = reconciler_->take_status(world_.now())) send(*std::move(status));
  if (reconciler_->finished()) reconciler_.reset();
}

void AgentNode::send(Status status) {
  for (HeldWorker& held : status.held) {
    if (world_.plant == Plant::renumbered_records && world_.chance(0.3)) ++held.first;
  }
  world_.send(address_, link_.broker(world_), encode_message(status));
}

void AgentNode::carry_out(const agent::Action& action) {
  if (const auto* start = std::get_if<agent::StartWorker>(&action)) {
    const WantedWorker& wanted = start->wanted;
    require(reserved_.contains(wanted.worker), "6: a process started with no reservation");
    processes_[wanted.worker] = {
        .wanted = wanted,
        .uses_socket = world_.chance(0.6),
        .asks = start->plan->spec.command.front() == "ask",
        .step = wanted.checkpoint ? wanted.checkpoint->step.value : 0,
        .last_step = start->plan->spec.is_batch() ? 0 : wanted.budget.value_or(Step{kSteps}).value};
    reconciler_->find(wanted.worker)->on_launched(world_.now());
  } else if (const auto* answer = std::get_if<agent::AnswerReport>(&action)) {
    Process& process = processes_.at(answer->worker);
    process.awaits_answer = false;
    process.exiting |= answer->verdict != Verdict::proceed;
  } else if (const auto* end = std::get_if<agent::EndWorker>(&action)) {
    Process& process = processes_.at(end->worker);
    process.awaits_answer = false;
    process.exiting = true;
    process.due = world_.within(0.5);
  }
}

bool AgentNode::run(Process& process, agent::Worker& worker) {
  if (!process.uploads.empty() && world_.chance(0.7)) {
    if (world_.plant != Plant::checkpoint_too_soon)
      world_.blobs.insert(process.uploads[0].blob.key);
    worker.on_checkpoint_stored(process.uploads[0]);
    process.uploads.erase(process.uploads.begin());
  }
  if (process.awaits_answer || world_.now() < process.due) return false;
  if (!process.exiting && std::exchange(process.asks, false)) ask(process, worker);
  if (!process.exiting && process.step < process.last_step) {
    report(process, worker);
    return false;
  }
  if (world_.plant == Plant::forgotten_exit) return false;
  if (!std::exchange(process.gone, true)) worker.on_exit();
  if (!process.uploads.empty()) return false;

  WorkerEnded end;
  if (broken_ || world_.chance(0.08))
    end = {Ending::failed, TrialError{ErrorKind::exit, "", "by chance"}};
  end.seconds = Seconds{process.step};
  worker.on_stored(std::move(end));
  return true;
}

void AgentNode::ask(const Process& process, agent::Worker& worker) {
  const auto suggest = [&](const char* name, const Value& domain) {
    const std::string line =
        worker.on_request(agent::SuggestRequest{name, domain}, true, world_.now());
    const Map answer = parse_json(line)->as<Map>();
    require(answer.contains("value"), "a sound ask was refused");
    return answer.at("value");
  };
  if (suggest("model", List{"tree", "line"}) == "line") return;
  suggest("depth", Map{{"int", List{1, 2 + process.wanted.trial}}});
}

void AgentNode::report(Process& process, agent::Worker& worker) {
  const Step step{++process.step};
  process.due = world_.within(0.3);
  if (process.wanted.rank > 0) return;
  const bool saves = process.uses_socket && world_.chance(0.6);
  const auto source = saves                 ? agent::ReportSource::checkpoint
                      : process.uses_socket ? agent::ReportSource::socket
                                            : agent::ReportSource::printed;
  worker.on_report({{step, {{"loss", true_loss(process.wanted.trial, step)}}}}, source,
                   world_.now());
  process.awaits_answer = process.uses_socket;
  if (!saves) return;
  worker.on_checkpoint_copied();
  process.uploads.push_back({step, {process.wanted.blobs + std::to_string(step.value)}});
}

}  // namespace tunemq::simulation
