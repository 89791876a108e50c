#include "tests/broker/core/cluster.hpp"

#include "broker/core/decisions/analysis.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/scheduling/agents.hpp"
#include "broker/core/scheduling/assignment.hpp"
#include "broker/core/scheduling/placement.hpp"
#include "broker/core/scheduling/sampling.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/messages/wire.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/asked.hpp"
#include "schemas/spec/spec_text.hpp"
#include "search/space/asking.hpp"
#include "tests/support/replay.hpp"

namespace tunemq::broker {

Inventory machine(const std::string& name, int cpus, int gpus) {
  return {
      .name = name,
      .capacity = {.cpus = Shares(cpus, Amount::whole(1)), .gpus = Shares(gpus, Amount::whole(1))},
      .version = "test",
      .features = agent_features()};
}

Cluster::Cluster(const std::vector<Inventory>& agents) {
  for (const Inventory& agent : agents) join(agent);
}

Cluster::~Cluster() {
  for (const auto& [id, live] : state.loaded) {
    EXPECT_EQ(observable_state(replayed(journals.at(id))), observable_state(live));
  }
}

Result<request::Submit::Reply> Cluster::try_submit(const std::string& yaml, request::Submit options,
                                                   const Caller& caller) {
  Map spec = must(parse_value_text("{" + yaml + "}")).as<Map>();
  for (const auto& [key, value] : Map{{"name", "x"}, {"command", "train"}, {"seed", 1}}) {
    if (!spec.contains(key)) spec.set(key, value);
  }
  if (spec.at("command").is_null()) spec.erase("command");
  options.spec = spec;
  auto reply = execute(state, options, caller);
  turn();
  return reply;
}

ItemList Cluster::items(const std::vector<std::string>& values) {
  ItemWriter writer;
  std::string bytes;
  for (const std::string& value : values) bytes += writer.add({{{"f", value}}});
  bytes += writer.finish();
  const std::string hash = std::to_string(std::hash<std::string>()(bytes));
  blobs_[hash] = bytes;
  return {{hash, std::ssize(bytes), hash}, std::ssize(values)};
}

void Cluster::join(const Inventory& agent) {
  send_status(hosts_[agent.name] = {agent, AgentId{state.new_id()}});
  turn();
}

void Cluster::crash(const std::string& agent) { hosts_.erase(agent); }

void Cluster::pass(Seconds time) {
  state.now = {state.now.monotonic + time, state.now.unix_time + time};
  for (const auto& [name, host] : hosts_) send_status(host);
  turn();
}

void Cluster::restart_broker() {
  state = {.settings = state.settings, .random = state.random, .now = state.now};
  for (const auto& [id, entries] : journals) {
    state.catalog[id];
    state.catalog[id] = make_summary(state, add_replayed_experiment(state, replayed(entries)));
  }
  pass({});
}

void Cluster::turn() {
  for (bool changed = true; changed;) {
    changed = false;
    expire_agents(state);
    for (auto& [id, experiment] : state.loaded) {
      const std::int64_t before = experiment.seq;
      changed |= continue_long_work(state, experiment);
      advance_experiment(state, experiment);
      if (const auto request = request_analysis(experiment)) {
        on_analysis(state, analyse(*request));
        changed = true;
      }
      changed |= experiment.seq != before;
    }
    const auto read_blob = [this](const std::string& key, std::int64_t offset, std::int64_t size) {
      return Result<std::string>(blobs_.at(key).substr(offset, size));
    };
    for (const SampleRequest& request : place(state)) {
      on_samples(state, draw_samples(samplers_[request.experiment], request, read_blob));
      changed = true;
    }
    commit();
    for (auto& [name, host] : hosts_) changed |= follow_assignment(host);
  }
}

void Cluster::commit() {
  const Outbox outbox = std::exchange(state.outbox, {});
  for (const auto& [id, append] : outbox.appends) {
    std::vector<std::string>& stored = provisional_[id];
    if (append.after == 0) stored.clear();
    std::ranges::copy(append.entries, std::back_inserter(stored));
    if (!append.provisional)
      std::ranges::move(std::exchange(stored, {}), std::back_inserter(journals[id]));
  }
  for (const ExperimentId& id : outbox.summaries)
    state.catalog[id] = make_summary(state, state.loaded.at(id));
  for (const ExperimentId& id : outbox.deleted) journals.erase(id);
  std::ranges::copy(outbox.released_blobs, std::back_inserter(released_blobs));
  std::ranges::copy(outbox.feed, std::back_inserter(feed));
}

bool Cluster::follow_assignment(Host& host) {
  const Agent& agent = state.agents.at(host.id);
  bool changed = std::erase_if(host.held, [&](auto& held) {
                   return !agent.assigned.contains(held.first);
                 }) > 0;
  const Assignment assignment = make_assignment(state, agent);
  EXPECT_LE(encode_message(assignment).size(), limits::kMessageBytes);
  for (const WantedWorker& wanted : assignment.workers) {
    if (!host.held.try_emplace(wanted.worker, wanted.demand, 0).second) continue;
    const std::string name = state.loaded.at(agent.assigned.at(wanted.worker).experiment).name;
    started_.push_back({wanted, host.inventory.name, name});
    if (announces_starts) {
      const std::int64_t number = ++host.held.at(wanted.worker).second;
      send_status(host, HeldWorker{wanted.worker, number, {WorkerStarted{}}});
    }
    changed = true;
  }
  if (changed) send_status(host);
  return changed;
}

void Cluster::send_status(const Host& host, const std::optional<HeldWorker>& news) {
  Status status{host.id, ++version_, host.inventory, host.inventory.capacity};
  for (const auto& [worker, held] : host.held) {
    EXPECT_TRUE(take(status.free, held.first)) << host.inventory.name << " is over-reserved";
    status.held.push_back(news && news->worker == worker ? *news : HeldWorker{worker});
  }
  on_status(state, std::move(status));
}

Started Cluster::take_started() {
  if (started_.empty()) throw std::runtime_error("no worker has started");
  Started worker = std::move(started_.front());
  started_.pop_front();
  return worker;
}

void Cluster::tell(const Started& worker, const WorkerUpdate& record) {
  Host& host = hosts_.at(worker.agent);
  const auto held = host.held.find(worker.worker);
  if (held == host.held.end()) return;
  const HeldWorker news{worker.worker, ++held->second.second, {record}};
  send_status(host, news);
  send_status(host, news);
  turn();
}

Verdict Cluster::report(const Started& worker, double step, double loss) {
  tell(worker, WorkerReported{{Step{step}, {{"loss", loss}}}});
  const std::optional<WantedWorker> now = wanted(worker);
  return now ? now->verdict : Verdict::stop;
}

std::optional<WantedWorker> Cluster::wanted(const Started& worker) {
  const Agent& agent = state.agents.at(hosts_.at(worker.agent).id);
  for (const WantedWorker& one : make_assignment(state, agent).workers) {
    if (one.worker == worker.worker) return one;
  }
  return std::nullopt;
}

Value Cluster::suggest(const Started& worker, const std::string& name, const std::string& domain) {
  const Domain asked = must(read_asked_domain(name, must(parse_value_text(domain))));
  const std::vector<Proposal> proposals = worker.proposals.value_or(std::vector<Proposal>());
  const auto found = std::ranges::find(proposals, name, &Proposal::name);
  Value value = search::answer_ask(name, asked, found == proposals.end() ? nullptr : &*found,
                                   worker.ask_seed.value_or(worker.seed));
  tell(worker, WorkerAsked{name, write_domain(asked), value});
  return value;
}

void Cluster::checkpoint(const Started& worker, double step) {
  tell(worker,
       WorkerCheckpointed{{Step{step}, {worker.blobs + "checkpoint-" + std::to_string(step)}}});
}

void Cluster::complete(const Started& worker, double loss) {
  report(worker, worker.budget.value_or(Step{1}).value, loss);
  tell(worker, WorkerEnded{.seconds = Seconds{60}});
}

void Cluster::fail(const Started& worker, const std::string& message) {
  tell(worker, WorkerEnded{Ending::failed, TrialError{ErrorKind::exception, "Error", message}});
}

void Cluster::complete_all(const std::function<double(const Started&)>& loss) {
  while (untaken() > 0) {
    const Started worker = take_started();
    complete(worker, loss(worker));
  }
}

ExperimentStatus Cluster::status(const std::string& experiment) {
  LoadedExperiment& loaded = *must(find_experiment(state, experiment));
  if (is_finished(loaded.state) && analysis_since(state, loaded, loaded.results_seq) == nullptr)
    turn();
  return status_of(state, loaded.id);
}

TrialRecord Cluster::trial(TrialNumber number, const std::string& experiment) {
  const LoadedExperiment& loaded = *must(find_experiment(state, experiment));
  return live_record(state, loaded, loaded.trial(number));
}

}  // namespace tunemq::broker
