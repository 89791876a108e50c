#include "broker/store.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/stored_spec.hpp"

namespace tunemq::broker {
namespace {

/// Replaying an event costs about a quarter of what changing a trial does.
constexpr std::int64_t kEventsPerChange = 4;
constexpr std::size_t kFinishedInMemory = 8;
/// Recovery renews the lease after replaying this many experiments.
constexpr std::size_t kReplaysPerRenewal = 20;

void set_aside(State& state, const ExperimentId& id, const std::string& cause) {
  Summary& summary = state.catalog.at(id);
  summary.damage = cause;
  state.outbox.log_lines.push_back(
      fmt::format("experiment {} is set aside: {}", summary.status.name, cause));
}

void take_replayed(State& state, const ExperimentId& id, Experiment experiment) {
  Summary& summary = state.catalog.at(id);
  if (experiment.id != id || experiment.seq < summary.status.seq) {
    set_aside(state, id, fmt::format("its journal ends early, at event {}", experiment.seq));
    return;
  }
  const LoadedExperiment& loaded = add_replayed_experiment(state, std::move(experiment));
  if (summary.submission_seq == 0) state.outbox.summaries.insert(id);
  summary = make_summary(state, loaded);
}

}  // namespace

Result<> Store::recover(State& state) {
  state.store = lease_.store;
  state.epoch = lease_.epoch;
  state.last_result = lease_.last_result;
  const auto stored = journal_->read_summaries();
  if (!stored) return stored.failure();
  for (const auto& [id, bytes] : *stored) {
    const auto summary = decode<Summary>(Document::parse(bytes));
    // The journal is the record, so an unreadable summary only costs a replay.
    state.catalog[id] = summary ? *summary : Summary{{.name = id.text, .id = id}};
    if (!is_finished(state.catalog[id].status.state)) unfinished_.insert(id);
  }
  std::size_t replayed = 0;
  for (const ExperimentId& id : std::set(unfinished_)) {
    if (auto begun = advance_replay(state, id); !begun) return begun;
    if (++replayed % kReplaysPerRenewal != 0) continue;
    if (auto renewed = journal_->commit(lease_, {}); !renewed) return renewed;
  }
  return {};
}

Result<bool> Store::load(State& state, const std::string& experiment) {
  const auto id = find_experiment_id(state, experiment);
  if (!id || state.loaded.contains(*id) || state.catalog.at(*id).damage) return true;
  if (replays_.contains(*id)) return false;
  if (auto begun = advance_replay(state, *id); !begun) return begun.failure();
  return !replays_.contains(*id);
}

Result<bool> Store::load_summary(State& state, const std::string& experiment) {
  const auto id = find_experiment_id(state, experiment);
  if (!id) return true;
  const Summary& summary = state.catalog.at(*id);
  if (summary.format >= event::kJournalFormat && is_finished(summary.status.state)) return true;
  return load(state, id->text);
}

Result<std::optional<RevisionSource>> Store::read_source(const Summary& summary) {
  const std::optional<RevisionSource> nothing;
  if (summary.submission_seq == 0 || summary.damage) return nothing;
  const auto stored = journal_->read_entries(summary.status.id, summary.submission_seq - 1, 1);
  if (!stored && stored.failure().code != FailureCode::invalid) return stored.failure();
  if (!stored || stored->empty()) return nothing;
  const auto entry = event::read_entry(stored->front());
  const event::Submission* submission = entry ? event::submission_in(entry->change) : nullptr;
  if (submission == nullptr) return nothing;
  auto spec = read_stored_spec(submission->spec);
  if (!spec) return nothing;
  return std::optional(
      RevisionSource{*submission, entry->seq, std::make_shared<const Spec>(*std::move(spec))});
}

Result<bool> Store::continue_loading(State& state) {
  if (replays_.empty()) return false;
  // The one that has come least far goes first, so that a small one never waits for a large one.
  const auto next = std::ranges::min_element(
      replays_, {}, [](const auto& entry) { return entry.second.events(); });
  if (auto advanced = advance_replay(state, next->first); !advanced) return advanced.failure();
  return true;
}

Result<> Store::advance_replay(State& state, ExperimentId id) {
  Replay& replay =
      replays_.try_emplace(id, id, kEventsPerChange * state.settings.slice).first->second;
  if (state.catalog.contains(id) && !state.loaded.contains(id)) {
    const Result<bool> ended = replay.advance(*journal_);
    if (!ended && ended.failure().code != FailureCode::invalid) return ended.failure();
    if (ended && !*ended) return {};
    if (ended) {
      take_replayed(state, id, std::move(replay.experiment()));
    } else {
      set_aside(state, id, ended.failure().message);
    }
  }
  replays_.erase(id);
  unfinished_.erase(id);
  return {};
}

Result<Outbox> Store::start_commit(State& state) {
  Outbox outbox = std::exchange(state.outbox, {});
  Commit commit{.appends = std::move(outbox.appends),
                .deleted = outbox.deleted,
                .feed = std::move(outbox.feed)};
  for (const AuditRecord& record : outbox.audit) commit.audit.push_back(encode(record));
  for (const ExperimentId& id : outbox.summaries) {
    state.catalog[id] = make_summary(state, state.loaded.at(id));
    commit.summaries[id] = encode(state.catalog[id]);
  }
  for (const ExperimentId& id : outbox.deleted) {
    replays_.erase(id);
    unfinished_.erase(id);
  }
  if (auto started = journal_->start_commit(lease_, commit); !started) return started.failure();
  outbox.feed = std::move(commit.feed);
  return outbox;
}

void evict_finished(State& state) {
  std::vector<const LoadedExperiment*> finished;
  for (const auto& [id, experiment] : state.loaded) {
    const bool in_use =
        experiment.analysing || experiment.wants_analysis || state.outbox.summaries.contains(id);
    if (is_finished(experiment.state) && !in_use) finished.push_back(&experiment);
  }
  std::ranges::sort(finished, std::greater{}, &LoadedExperiment::last_used);
  for (std::size_t index = kFinishedInMemory; index < finished.size(); ++index) {
    unload_experiment(state, ExperimentId{finished[index]->id});
  }
}

}  // namespace tunemq::broker
