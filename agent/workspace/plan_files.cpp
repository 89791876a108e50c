#include "agent/workspace/plan_files.hpp"

#include "agent/workspace/plan_entry.hpp"
#include "io/log.hpp"

namespace tunemq::agent {
namespace {

/// For this long after a failure, further trials get the same error and nothing is tried again.
constexpr Seconds kFailureLifetime{10};
/// A cached folder counts as in use for this long after its last trial, as another may follow.
constexpr Seconds kUnusedLifetime{5};
/// Bounds PreparedPath::setup_log, for when the worker that takes it has been cancelled.
constexpr std::size_t kMaxSetupLogBytes = std::size_t{1} << 20U;
constexpr std::size_t kMaxFinishedSetups = 64;
}  // namespace

PlanFiles::PlanFiles(AgentFolder& agent_folder, Background& background, SupervisorPool& supervisors,
                     const Launcher& launcher, std::int64_t cache_bytes)
    : agent_folder_(&agent_folder),
      background_(&background),
      supervisors_(&supervisors),
      launcher_(&launcher),
      cache_(agent_folder, background, cache_bytes) {}

PlanFiles::~PlanFiles() = default;

void PlanFiles::watch(PollSet& poll_set) const {
  for (const auto& [key, entry] : entries_) {
    if (entry->setup) entry->setup->watch(poll_set);
  }
}

void PlanFiles::advance(PollSet& poll_set, Seconds now) {
  // advance_entry may erase another entry, but never this one, so the iterator stays valid.
  for (auto each = entries_.begin(); each != entries_.end();) {
    Entry& entry = *each->second;
    advance_entry(entry, poll_set, now);
    if (entry.prepared->damage) {
      damaged_.push_back(std::move(each->second));
    } else if (has_expired(entry, now)) {
      discard(entry);
    } else {
      ++each;
      continue;
    }
    each = entries_.erase(each);
  }
  std::erase_if(damaged_, [this](const std::unique_ptr<Entry>& entry) {
    if (!entry->is_held()) discard(*entry);
    return !entry->is_held();
  });
  cache_.trim([this](const std::string& key) { return entries_.contains(key); });
}

void PlanFiles::discard(const Entry& entry) {
  if (!entry.cache_folder.empty() && (!entry.prepared->ready || entry.prepared->damage)) {
    cache_.discard(entry.cache_folder);
  }
  if (!entry.setup_tmpdir.empty()) background_->discard(entry.setup_tmpdir);
}

bool PlanFiles::has_expired(Entry& entry, Seconds now) const {
  if (entry.stage != Entry::Stage::done || entry.overwritten) return !entry.is_held();
  const bool ready = entry.prepared->ready;
  // A ready entry stays while a worker holds it. One that is not in the cache stays for good,
  // because nothing else records that it is ready.
  if (ready && (entry.is_held() || entry.cache_folder.empty())) {
    entry.forget_at.reset();
    return false;
  }
  // A fault of the machine, such as a removed folder, says nothing about the next try.
  if (!ready && (entry.prepared->error->kind == ErrorKind::lost ||
                 entry.last_use.second != agent_folder_->generation()))
    return true;
  if (!entry.forget_at) entry.forget_at = now + (ready ? kUnusedLifetime : kFailureLifetime);
  return now >= *entry.forget_at;
}

void PlanFiles::advance_entry(Entry& entry, PollSet& poll_set, Seconds now) {
  if (!entry.parts.empty()) join_parts(entry);
  if (auto fetched = entry.fetching.take()) {
    const Result<> next =
        *fetched ? on_fetched(entry, **std::move(fetched), now) : fetched->failure();
    if (!next) {
      entry.prepared->error = as_trial_error(next.failure(), ErrorKind::launch);
      entry.stage = Entry::Stage::done;
    }
  }
  if (entry.stage == Entry::Stage::setting_up) follow_setup(entry, poll_set, now);
  if (auto summary = entry.measuring.take()) on_measured(entry, *std::move(summary));
  follow_check(entry);
}

void PlanFiles::check(const NeededFiles& needed) {
  for (const auto& [key, entry] : entries_) {
    if (entry->prepared == needed.workdir || entry->prepared == needed.payload) start_check(*entry);
  }
}

void PlanFiles::check_before_use(Entry& entry, const ParsedPlan& plan) {
  std::pair use{plan.id, agent_folder_->generation()};
  if (std::exchange(entry.last_use, use) != use) start_check(entry);
}

void PlanFiles::start_check(Entry& entry) {
  if (entry.cache_folder.empty() || !entry.prepared->ready) return;
  // One that is under way may have looked at a file before it was damaged, so it starts over.
  entry.prepared->being_checked = true;
  entry.checking = background_->run<FolderChanges>(
      WorkKind::disk,
      [folder = entry.cache_folder](io::BlobClient& /*blobs*/) { return find_changes(folder); });
}

void PlanFiles::follow_check(Entry& entry) {
  const auto changes = entry.checking.take();
  if (!changes) return;
  entry.prepared->being_checked = false;
  entry.prepared->damage = cache_.find_damage(entry.key, *changes);
  if (!entry.prepared->damage) return;
  io::log_warning("a folder in the cache is fetched again, as " + *entry.prepared->damage);
  static_cast<void>(cache_.take(entry.key));
}

Result<> PlanFiles::on_fetched(Entry& entry, Fetched fetched, Seconds now) {
  entry.prepared->path = fetched.path;
  entry.files = std::move(fetched.files);
  entry.finished_setup.snapshot = std::move(fetched.snapshot);
  const Result<bool> reused = reuse_setup(entry, fetched);
  if (!reused) return reused.failure();
  if (entry.setup_plan && !*reused) {
    entry.watch = std::move(fetched.watch);
    return start_setup(entry, now);
  }
  on_files_complete(entry);
  return {};
}

Result<bool> PlanFiles::reuse_setup(Entry& entry, const Fetched& fetched) {
  if (!fetched.earlier) return false;
  const FinishedSetup& earlier = *fetched.earlier;
  const auto user = entries_.find(earlier.cache_key);
  if (user != entries_.end() && user->second->is_held()) return false;
  if (cache_.use(earlier.cache_key) != earlier.folder) return false;

  entry.cache_folder = entry.prepared->path = *cache_.take(earlier.cache_key);
  entries_.erase(earlier.cache_key);
  const Result<> moved = move_edits(fetched.edits, fetched.path, earlier.folder);
  background_->discard(fetched.path);
  if (!moved) return moved.failure();
  entry.finished_setup.unused_files = earlier.unused_files;
  entry.prepared->setup_log =
      "tunemq: setup was not run again, since it opened none of the files that have changed\n";
  return true;
}

Result<> PlanFiles::start_setup(Entry& entry, Seconds now) {
  const Spec& spec = entry.setup_plan->spec;
  io::log_info("running the setup of " + spec.name);
  const std::string temporary = agent_folder_->new_scratch_path();
  auto request = launcher_->for_setup(spec, entry.prepared->path, temporary);
  if (!request) return request.failure();
  if (request->sandbox) {
    entry.setup_tmpdir = temporary;
    if (auto made = agent_folder_->make_trial_folder(temporary); !made) return made;
  }
  auto tree = SupervisedTree::start(*supervisors_, {}, *std::move(request), now);
  if (!tree) return tree.failure();
  entry.setup.emplace(*std::move(tree), spec, entry.prepared->path, now);
  entry.stage = Entry::Stage::setting_up;
  return {};
}

void PlanFiles::follow_setup(Entry& entry, PollSet& poll_set, Seconds now) {
  PreparedPath& prepared = *entry.prepared;
  const std::string lines = entry.setup->advance(poll_set, now);
  if (prepared.setup_log.size() < kMaxSetupLogBytes) prepared.setup_log += lines;
  if (!entry.setup->finished()) return;
  prepared.error = entry.setup->error();
  entry.setup.reset();
  if (auto watch = std::exchange(entry.watch, std::nullopt)) {
    entry.finished_setup.unused_files = std::move(*watch).unused_files();
  }
  if (!entry.setup_tmpdir.empty()) background_->discard(std::exchange(entry.setup_tmpdir, {}));
  entry.stage = Entry::Stage::done;
  if (!prepared.error) on_files_complete(entry);
}

void PlanFiles::on_files_complete(Entry& entry) {
  if (entry.cache_folder.empty()) {
    entry.prepared->ready = true;
    entry.stage = Entry::Stage::done;
    return;
  }
  entry.measuring =
      background_->run<FolderSummary>(WorkKind::disk,
                                      [folder = entry.cache_folder, files = std::move(entry.files)](
                                          io::BlobClient& /*blobs*/) -> Result<FolderSummary> {
                                        if (auto stamped = stamp_files(folder, files); !stamped)
                                          return stamped.failure();
                                        return measure_folder(folder);
                                      });
  entry.stage = Entry::Stage::measuring;
}

void PlanFiles::on_measured(Entry& entry, Result<FolderSummary> summary) {
  entry.stage = Entry::Stage::done;
  if (!summary) {
    entry.prepared->error = as_trial_error(summary.failure(), ErrorKind::launch);
    return;
  }
  cache_.add(entry.key, entry.cache_folder, summary->bytes);
  entry.prepared->ready = true;

  FinishedSetup finished = std::move(entry.finished_setup);
  if (finished.unused_files.empty()) return;
  finished.cache_key = entry.key;
  finished.folder = entry.cache_folder;
  finished.fingerprint = std::move(summary->fingerprint);
  if (finished_setups_.size() == kMaxFinishedSetups) finished_setups_.clear();
  finished_setups_[Entry::project_identity(entry.setup_plan->spec)] =
      std::make_shared<const FinishedSetup>(std::move(finished));
}

}  // namespace tunemq::agent
