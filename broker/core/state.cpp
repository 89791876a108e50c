#include "broker/core/state.hpp"

#include <algorithm>

#include "broker/core/queries/views.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kNamesListed = 10;

/// Gives each live worker of the trial a seat on its agent.
void seat_workers(State& state, const Experiment& experiment, const Trial& trial) {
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
    const Seat seat{experiment.id, trial.number, rank, ++state.counter, trial.live->demand.cpus};
    if (agent.seats.emplace(placed.worker, seat).second) agent.seated += seat.cpus;
    agent.stale = true;
  }
}

/// Marks the assignments that a change to a running trial affects, and frees the seats it ends.
void disturb_workers(State& state, const Trial& trial, const event::Change& change) {
  if (!trial.live) return;
  const auto* finished = std::get_if<event::WorkerFinished>(&change);
  std::int64_t rank = 0;
  for (const Worker& worker : trial.attempts.back().workers) {
    const bool ends = std::holds_alternative<event::AttemptEnded>(change) ||
                      (finished != nullptr && finished->rank == rank);
    if (const auto agent = state.agents.find(worker.placed.agent_id); agent != state.agents.end()) {
      agent->second.stale = true;
      if (ends) agent->second.unseat(worker.placed.worker);
    }
    ++rank;
  }
}

/// `finish` adds the fields that follow those which every record has.
void feed(State& state, const Experiment& experiment, std::string_view type, const auto& finish) {
  const Document line = Document::of_own(encode_map([&](codec::FieldWriter& field) {
    field("id", ++state.last_result);
    field.entry("type").text(type);
    field("experiment", experiment.name);
    finish(field);
  }));
  state.outbox.feed.push_back({state.last_result, experiment.name, to_json(line.root())});
}

void publish(State& state, const Experiment& experiment, const event::Change& change) {
  const auto best = [&](auto& field) { field.nullable("trial", best_record(experiment)); };
  if (const auto* trial = std::get_if<event::TrialFinished>(&change)) {
    feed(state, experiment, event::TrialFinished::kType,
         [&](auto& field) { field("trial", trial->record); });
  } else if (std::holds_alternative<event::BestChanged>(change)) {
    feed(state, experiment, event::BestChanged::kType, best);
  } else if (const auto* end = std::get_if<event::ExperimentFinished>(&change)) {
    feed(state, experiment, event::ExperimentFinished::kType, [&](auto& field) {
      field("state", end->state);
      field("reason", end->reason);
      best(field);
    });
  }
}

void note_for_sampler(Loaded& experiment, TrialNumber trial, const event::Change& change) {
  const bool has_result = std::holds_alternative<event::TrialFinished>(change) ||
                          std::holds_alternative<event::TrialPaused>(change) ||
                          std::holds_alternative<event::TrialReopened>(change);
  const bool matters =
      std::holds_alternative<event::TrialCreated>(change) || (has_result && experiment.plan.learns);
  if (matters && experiment.sampling.synchronised) {
    experiment.sampling.changed.insert(trial / experiment.spec->repeats);
  }
}

std::string list_names(const State& state) {
  std::vector<std::string> names;
  names.reserve(state.catalog.size());
  for (const auto& [id, summary] : state.catalog) names.push_back(summary.status.name);
  std::ranges::sort(names);
  if (names.size() > kNamesListed) {
    names.resize(kNamesListed);
    names.emplace_back("...");
  }
  return join(names, ", ");
}

}  // namespace

bool Agent::holds(const WorkerId& worker) const {
  return std::ranges::find(status.held, worker, &HeldWorker::worker) != status.held.end();
}

void Agent::unseat(const WorkerId& worker) {
  if (const auto seat = seats.extract(worker)) seated -= seat.mapped().cpus;
}

std::string State::new_id() {
  std::string digits(kIdDigits, '0');
  std::uint64_t bits = random.bits();
  for (char& digit : digits) {
    digit = "0123456789abcdef"[bits % 16];
    bits /= 16;
  }
  return digits;
}

void record(State& state, Loaded& experiment, event::Change change) {
  const event::Entry entry{experiment.seq + 1, state.now.unix_time, std::move(change)};
  const std::optional<TrialNumber> trial = event::trial_of(entry.change);
  if (trial && experiment.has_trial(*trial)) {
    disturb_workers(state, experiment.trial(*trial), entry.change);
  }

  auto released = apply(experiment, entry);
  for (std::string& key : *released) state.outbox.released_blobs.push_back(std::move(key));
  Append& append = state.outbox.appends.try_emplace(experiment.id, entry.seq - 1).first->second;
  append.entries.push_back(event::write_entry(entry));
  publish(state, experiment, entry.change);

  if (trial) note_for_sampler(experiment, *trial, entry.change);
  if (std::holds_alternative<event::AttemptPlaced>(entry.change)) {
    seat_workers(state, experiment, experiment.trial(*trial));
  }
  if (!trial || is_finished(experiment.state)) {
    state.catalog[experiment.id].status.name = experiment.name;
    state.outbox.summaries.insert(experiment.id);
  }
}

Loaded& adopt(State& state, Experiment experiment) {
  Loaded& loaded = state.loaded[experiment.id];
  static_cast<Experiment&>(loaded) = std::move(experiment);
  loaded.inherited = loaded.seq;
  loaded.last_used = state.now.monotonic;
  for (const TrialNumber trial : loaded.running) seat_workers(state, loaded, loaded.trial(trial));
  if (!loaded.running.empty()) record(state, loaded, event::BrokerChanged{});
  return loaded;
}

void discard(State& state, const ExperimentId& id) {
  state.outbox.deleted.insert(id);
  state.outbox.appends.erase(id);
  state.outbox.summaries.erase(id);
  state.catalog.erase(id);
  state.loaded.erase(id);
}

Result<ExperimentId> identify(const State& state, const std::string& experiment) {
  if (state.catalog.contains(ExperimentId{experiment})) return ExperimentId{experiment};
  if (experiment.empty() && state.catalog.size() == 1) return state.catalog.begin()->first;
  if (experiment.empty() && state.catalog.size() > 1) {
    return invalid("there are several experiments; name one of: " + list_names(state));
  }
  for (const auto& [id, summary] : state.catalog) {
    if (summary.status.name == experiment) return id;
  }
  const std::string others =
      state.catalog.empty() ? "there are no experiments" : "there are: " + list_names(state);
  return Failure{FailureCode::not_found,
                 experiment.empty() ? others : "no experiment '" + experiment + "'; " + others};
}

Result<Loaded*> find_experiment(State& state, const std::string& experiment) {
  const auto id = identify(state, experiment);
  if (!id) return id.failure();
  const Summary& summary = state.catalog.at(*id);
  if (summary.damage) {
    return Failure{FailureCode::conflict,
                   "experiment '" + summary.status.name + "' is set aside: " + *summary.damage};
  }
  Loaded& loaded = state.loaded.at(*id);
  loaded.last_used = state.now.monotonic;
  return &loaded;
}

}  // namespace tunemq::broker
