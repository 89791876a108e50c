#include "broker/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <future>

#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kPage = 4'000;
/// A long replay must not outlast the lease, or two brokers would take it from each other for ever.
constexpr std::int64_t kPagesPerRenewal = 10;
constexpr std::size_t kPagesAhead = 2;
constexpr std::size_t kFinishedInMemory = 8;

using Page = std::vector<Result<event::Entry>>;

/// Decoding is half of a replay's work, so a full page gets a thread of its own.
std::future<Page> decode_page(std::vector<std::string> entries) {
  const auto policy = std::ssize(entries) == kPage ? std::launch::async : std::launch::deferred;
  return std::async(policy, [entries = std::move(entries)]() mutable {
    Page page;
    page.reserve(entries.size());
    for (std::string& bytes : entries) page.push_back(event::read_entry(std::move(bytes)));
    return page;
  });
}

Result<> apply_page(Experiment& experiment, const Page& page) {
  for (const Result<event::Entry>& entry : page) {
    if (!entry) {
      return invalid(
          fmt::format("event {} is unreadable: {}", experiment.seq + 1, entry.failure().message));
    }
    if (const auto applied = apply(experiment, *entry); !applied) return applied.failure();
  }
  return {};
}

void set_aside(State& state, const ExperimentId& id, const std::string& cause) {
  Summary& summary = state.catalog.at(id);
  summary.damage = cause;
  state.outbox.log_lines.push_back(
      fmt::format("experiment {} is set aside: {}", summary.status.name, cause));
}

void evict_finished(State& state) {
  std::vector<const LoadedExperiment*> finished;
  for (const auto& [id, experiment] : state.loaded) {
    if (is_finished(experiment.state)) finished.push_back(&experiment);
  }
  std::ranges::sort(finished, std::greater{}, &LoadedExperiment::last_used);
  for (std::size_t index = kFinishedInMemory; index < finished.size(); ++index) {
    state.loaded.erase(ExperimentId{finished[index]->id});
  }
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
    if (is_finished(state.catalog[id].status.state)) continue;
    if (auto replayed = replay(state, id); !replayed) return replayed;
  }
  return {};
}

Result<> Store::load(State& state, const std::string& experiment) {
  const auto id = find_experiment_id(state, experiment);
  if (!id || state.loaded.contains(*id) || state.catalog.at(*id).damage) return {};
  return replay(state, *id);
}

Result<> Store::replay(State& state, const ExperimentId& id) {
  Experiment experiment;
  std::deque<std::future<Page>> decoding;
  bool more = true;
  for (std::int64_t pages = 0; more; ++pages) {
    auto entries = journal_->read_entries(id, pages * kPage, kPage);
    if (!entries) return entries.failure();
    more = std::ssize(*entries) == kPage;
    decoding.push_back(decode_page(*std::move(entries)));
    for (; decoding.size() > (more ? kPagesAhead : 0); decoding.pop_front()) {
      if (const auto applied = apply_page(experiment, decoding.front().get()); !applied) {
        set_aside(state, id, applied.failure().message);
        return {};
      }
    }
    if ((pages + 1) % kPagesPerRenewal != 0) continue;
    if (auto renewed = journal_->commit(lease_, {}); !renewed) return renewed;
  }

  ExperimentStatus& known = state.catalog.at(id).status;
  if (experiment.id != id || experiment.seq < known.seq) {
    set_aside(state, id, fmt::format("its journal ends early, at event {}", experiment.seq));
    return {};
  }
  known.name = add_replayed_experiment(state, std::move(experiment)).name;
  return {};
}

Result<Outbox> Store::commit(State& state) {
  Outbox outbox = std::exchange(state.outbox, {});
  Commit commit{.appends = std::move(outbox.appends),
                .deleted = outbox.deleted,
                .feed = std::move(outbox.feed)};
  for (const ExperimentId& id : outbox.summaries) {
    state.catalog[id] = make_summary(state, state.loaded.at(id));
    commit.summaries[id] = encode(state.catalog[id]);
  }
  if (auto committed = journal_->commit(lease_, commit); !committed) return committed.failure();
  outbox.feed = std::move(commit.feed);
  evict_finished(state);
  return outbox;
}

}  // namespace tunemq::broker
