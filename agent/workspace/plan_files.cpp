#include "agent/workspace/plan_files.hpp"

#include <fmt/format.h>

#include "agent/python/interpreters.hpp"
#include "agent/workspace/setup_run.hpp"
#include "agent/workspace/trial_folders.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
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
constexpr const char* kPayloadFile = "/payload";

/// All that the spec contributes to the result of `setup`. Empty if it has no such script.
std::string setup_identity(const Spec& spec) {
  if (!spec.setup) return {};
  std::string identity = '\0' + *spec.setup;
  for (const std::string& entry : as_entries(spec.env)) identity += '\0' + entry;
  return identity;
}

/// The key of PlanFiles::finished_setups_.
std::string project_identity(const Spec& spec) { return spec.workdir + setup_identity(spec); }

}  // namespace

/// The result of an entry's first step, which runs in the background.
struct PlanFiles::Fetched {
  std::string path;
  // The rest is for a snapshot whose setup may be reused, now or later.
  SnapshotDigests snapshot;
  std::optional<FileUseWatch> watch;
  std::shared_ptr<const FinishedSetup> earlier;  ///< A setup that `edits` would bring up to date.
  std::vector<std::string> edits;
};

struct PlanFiles::Entry {
  /// An entry goes through these in order, and skips those that do not apply to it.
  enum class Stage : std::uint8_t {
    fetching,    ///< Its files are being downloaded, or its interpreter is being looked for.
    setting_up,  ///< `setup` is running.
    measuring,   ///< Its folder is being measured for the cache.
    done,        ///< It is ready, or has failed.
  };

  [[nodiscard]] bool is_held() const { return prepared.use_count() > 1; }

  std::string key;
  std::shared_ptr<PreparedPath> prepared = std::make_shared<PreparedPath>();
  Stage stage = Stage::fetching;
  std::string cache_folder;                      ///< Empty for what is not kept in the cache.
  std::shared_ptr<const ParsedPlan> setup_plan;  ///< The plan whose `setup` it needs, if any.
  std::string setup_tmpdir;                      ///< The $TMPDIR of a strict `setup`.
  Task<Fetched> fetching;
  std::optional<SetupRun> setup;
  std::optional<FileUseWatch> watch;
  FinishedSetup finished_setup;  ///< Filled in stage by stage.
  Task<FolderSummary> measuring;
  bool overwritten = false;  ///< Another `setup` has run in its folder since its own did.
  std::optional<Seconds> forget_at;
};

bool PlanFiles::Needed::ready() const {
  return workdir->ready && (!payload || payload->ready) && (!python || python->ready);
}

std::optional<TrialError> PlanFiles::Needed::error() const {
  for (const PreparedPath* prepared : {workdir.get(), payload.get(), python.get()}) {
    if (prepared != nullptr && prepared->error) return prepared->error;
  }
  return std::nullopt;
}

std::string PlanFiles::Needed::take_setup_log() const {
  return logs_setup ? std::exchange(workdir->setup_log, {}) : std::string();
}

void PlanFiles::Needed::fill_in(TrialPaths& paths) const {
  paths.workdir = workdir->path;
  if (payload) paths.payload = payload->path;
  if (python) paths.python = python->path;
}

PlanFiles::PlanFiles(AgentFolder& agent_folder, Background& background, SupervisorPool& supervisors,
                     const Launcher& launcher, std::int64_t cache_bytes)
    : agent_folder_(&agent_folder),
      background_(&background),
      supervisors_(&supervisors),
      launcher_(&launcher),
      cache_(agent_folder, background, cache_bytes) {}

PlanFiles::~PlanFiles() = default;

PlanFiles::Needed PlanFiles::request(const std::shared_ptr<const ParsedPlan>& plan) {
  const Spec& spec = plan->spec;
  // `setup` changes the folder, so another script or `env` needs another copy of a snapshot.
  auto [workdir, is_new] =
      find_or_add((plan->snapshot ? plan->snapshot->sha256 : spec.workdir) + setup_identity(spec));
  Needed needed{.workdir = workdir.prepared, .logs_setup = is_new};
  if (is_new) plan->snapshot ? prepare_snapshot(workdir, plan) : prepare_in_place(workdir, plan);

  if (plan->payload) {
    auto [entry, added] = find_or_add("payload " + plan->payload->sha256);
    if (added) prepare_payload(entry, *plan->payload);
    needed.payload = entry.prepared;
  }
  if (spec.function) {
    auto [entry, added] =
        find_or_add(fmt::format("python {} {}", spec.function->python, spec.function->interpreter));
    const auto find = [function = *spec.function](io::BlobClient& /*blobs*/) -> Result<Fetched> {
      auto program = choose_python(function);
      if (!program) return program.failure();
      return Fetched{*std::move(program)};
    };
    if (added) entry.fetching = background_->run<Fetched>(WorkKind::disk, find);
    needed.python = entry.prepared;
  }
  return needed;
}

std::pair<PlanFiles::Entry&, bool> PlanFiles::find_or_add(const std::string& identity) {
  const auto [found, added] = entries_.try_emplace(io::sha256(identity));
  if (added) found->second = std::make_unique<Entry>(Entry{.key = found->first});
  return {*found->second, added};
}

void PlanFiles::prepare_in_place(Entry& entry, const std::shared_ptr<const ParsedPlan>& plan) {
  const Spec& spec = plan->spec;
  const std::string folder = io::absolute_path(spec.workdir.empty() ? "." : spec.workdir);
  if (!spec.setup) {
    *entry.prepared = {.path = folder, .ready = true};
    entry.stage = Entry::Stage::done;
    return;
  }
  // This script may overwrite what other scripts made in the folder, so they must run again.
  for (const auto& [key, other] : entries_) {
    if (other->setup_plan && other->prepared->path == folder) other->overwritten = true;
  }
  entry.setup_plan = plan;
  entry.fetching = background_->run<Fetched>(
      WorkKind::disk, [folder](io::BlobClient& /*blobs*/) { return Fetched{folder}; });
}

bool PlanFiles::find_in_cache(Entry& entry, const std::string& file) {
  const std::optional<std::string> folder = cache_.use(entry.key);
  entry.cache_folder = folder ? *folder : cache_.new_path();
  if (!folder) return false;
  *entry.prepared = {.path = *folder + file, .ready = true};
  entry.stage = Entry::Stage::done;
  return true;
}

void PlanFiles::prepare_snapshot(Entry& entry, const std::shared_ptr<const ParsedPlan>& plan) {
  if (find_in_cache(entry, "")) return;
  if (plan->spec.setup) entry.setup_plan = plan;
  // Reuse moves files within the folder. With `--user` the agent is root, and that would be unsafe
  // in a folder that the trials' user controls.
  const bool reusable = plan->spec.setup && !agent_folder_->user();
  const auto known = finished_setups_.find(project_identity(plan->spec));
  entry.fetching = background_->run<Fetched>(
      WorkKind::downloads,
      [blob = *plan->snapshot, folder = entry.cache_folder, owner = agent_folder_, reusable,
       earlier = known == finished_setups_.end() ? nullptr : known->second](
          io::BlobClient& blobs) -> Result<Fetched> {
        if (auto done = fetch_folder(blobs, blob, folder, *owner); !done) return done.failure();
        if (!reusable) return Fetched{folder};
        auto snapshot = digest_snapshot(folder);
        if (!snapshot) return snapshot.failure();
        Fetched fetched{folder, *std::move(snapshot)};
        fetched.watch = FileUseWatch::start(folder, fetched.snapshot);
        if (auto edits = earlier ? earlier->edits_for(fetched.snapshot) : std::nullopt) {
          fetched.earlier = earlier;
          fetched.edits = *std::move(edits);
        }
        return fetched;
      });
}

void PlanFiles::prepare_payload(Entry& entry, const BlobRef& blob) {
  if (find_in_cache(entry, kPayloadFile)) return;
  const auto download = [blob, folder = entry.cache_folder,
                         owner = agent_folder_](io::BlobClient& blobs) -> Result<Fetched> {
    Result<> result = io::make_folders(folder);
    if (result) result = blobs.download(blob, folder + kPayloadFile);
    if (result) result = owner->give_to_trial_user(folder);
    if (!result) return result.failure();
    return Fetched{folder + kPayloadFile};
  };
  entry.fetching = background_->run<Fetched>(WorkKind::downloads, download);
}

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
    if (!has_expired(entry, now)) {
      ++each;
      continue;
    }
    if (!entry.cache_folder.empty() && !entry.prepared->ready) {
      background_->discard(entry.cache_folder);
    }
    if (!entry.setup_tmpdir.empty()) background_->discard(entry.setup_tmpdir);
    each = entries_.erase(each);
  }
  cache_.trim([this](const std::string& key) { return entries_.contains(key); });
}

bool PlanFiles::has_expired(Entry& entry, Seconds now) {
  if (entry.stage != Entry::Stage::done || entry.overwritten) return !entry.is_held();
  const bool ready = entry.prepared->ready;
  // A ready entry stays while a worker holds it. One that is not in the cache stays for good,
  // because nothing else records that it is ready.
  if (ready && (entry.is_held() || entry.cache_folder.empty())) {
    entry.forget_at.reset();
    return false;
  }
  if (!entry.forget_at) entry.forget_at = now + (ready ? kUnusedLifetime : kFailureLifetime);
  return now >= *entry.forget_at;
}

void PlanFiles::advance_entry(Entry& entry, PollSet& poll_set, Seconds now) {
  if (auto fetched = entry.fetching.take()) {
    const Result<> next =
        *fetched ? on_fetched(entry, **std::move(fetched), now) : fetched->failure();
    if (!next) {
      entry.prepared->error = as_trial_error(next.failure(), ErrorKind::launch);
      entry.stage = Entry::Stage::done;
    }
  }
  if (entry.stage == Entry::Stage::setting_up) follow_setup(entry, poll_set, now);
  if (auto summary = entry.measuring.take()) on_measured(entry, **std::move(summary));
}

Result<> PlanFiles::on_fetched(Entry& entry, Fetched fetched, Seconds now) {
  entry.prepared->path = fetched.path;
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
  entry.measuring = background_->run<FolderSummary>(
      WorkKind::disk,
      [folder = entry.cache_folder](io::BlobClient& /*blobs*/) { return measure_folder(folder); });
  entry.stage = Entry::Stage::measuring;
}

void PlanFiles::on_measured(Entry& entry, FolderSummary summary) {
  cache_.add(entry.key, entry.cache_folder, summary.bytes);
  entry.prepared->ready = true;
  entry.stage = Entry::Stage::done;

  FinishedSetup finished = std::move(entry.finished_setup);
  if (finished.unused_files.empty()) return;
  finished.cache_key = entry.key;
  finished.folder = entry.cache_folder;
  finished.fingerprint = std::move(summary.fingerprint);
  if (finished_setups_.size() == kMaxFinishedSetups) finished_setups_.clear();
  finished_setups_[project_identity(entry.setup_plan->spec)] =
      std::make_shared<const FinishedSetup>(std::move(finished));
}

}  // namespace tunemq::agent
