#include "agent/workspace/plan_files.hpp"

#include <unistd.h>

#include "agent/execution/supervised_tree.hpp"
#include "agent/python/interpreters.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "io/log.hpp"

namespace tunemq::agent {
namespace {

/// For so long after a failure, further trials get the same error and nothing is tried again.
constexpr Seconds kFailureMemory{10};
/// Between two trials nobody may hold what the next one needs.
constexpr Seconds kUnheldMemory{5};
constexpr std::size_t kSetupOutputBytes = std::size_t{32} << 10U;
constexpr const char* kPayloadFile = "/payload";

std::string name_for(const std::string& identity) { return io::sha256(identity).substr(0, 24); }

Result<> move_into_place(const std::string& draft, const std::string& path) {
  if (::rename(draft.c_str(), path.c_str()) != 0) return io::system_failure("cannot make " + path);
  return {};
}

}  // namespace

struct PlanFiles::Setup {
  std::unique_ptr<SupervisedTree> tree;
  WatchdogTimers watchdog;
  std::string output;  ///< Its end.
  std::optional<TrialError> alarm;
};

struct PlanFiles::Entry {
  enum class Keep : std::uint8_t { in_cache, in_memory };

  std::shared_ptr<PreparedPath> prepared = std::make_shared<PreparedPath>();
  Keep keep = Keep::in_memory;
  std::string scratch;         ///< Its folder until that is whole; then a strict setup's $TMPDIR.
  Task<std::string> fetching;  ///< Gives the path, if that was not known before.
  std::shared_ptr<const Job> set_up;  ///< Whose `setup` is still to run.
  std::optional<Setup> setup;
  Task<std::int64_t> measuring;
  std::optional<Seconds> forget_at;
};

PlanFiles::PlanFiles(AgentFolder& agent_folder, Background& background, SupervisorPool& supervisors,
                     const Launcher& launcher, std::int64_t cache_bytes)
    : agent_folder_(&agent_folder),
      background_(&background),
      supervisors_(&supervisors),
      launcher_(&launcher),
      cache_(agent_folder, background, cache_bytes) {}

PlanFiles::~PlanFiles() = default;

PlanFiles::Needed PlanFiles::request(const std::shared_ptr<const Job>& job) {
  Needed needed{workdir(job)};
  if (job->plan.payload) needed.payload = payload(*job->plan.payload);
  if (job->spec.function) needed.python = python(*job->spec.function);
  return needed;
}

std::pair<PlanFiles::Entry&, bool> PlanFiles::find_or_add(const std::string& name) {
  const auto [found, added] = entries_.try_emplace(name);
  if (added) found->second = std::make_unique<Entry>();
  return {*found->second, added};
}

std::shared_ptr<const PreparedPath> PlanFiles::workdir(const std::shared_ptr<const Job>& job) {
  const std::optional<BlobRef>& snapshot = job->plan.snapshot;
  const Spec& spec = job->spec;
  // A setup script changes the folder, so another script needs another copy.
  const std::string name =
      name_for((snapshot ? snapshot->sha256 : spec.workdir) + '\0' + spec.setup.value_or(""));
  auto [entry, added] = find_or_add(name);
  if (!added) return entry.prepared;

  entry.prepared->path =
      snapshot ? cache_.path(name) : io::absolute_path(spec.workdir.empty() ? "." : spec.workdir);
  entry.keep = snapshot ? Entry::Keep::in_cache : Entry::Keep::in_memory;
  entry.prepared->ready = snapshot ? cache_.use(name) : !spec.setup;
  if (entry.prepared->ready) return entry.prepared;
  if (spec.setup) entry.set_up = job;
  if (snapshot) {
    entry.scratch = agent_folder_->new_scratch_path();
    entry.fetching = background_->run<std::string>(
        WorkKind::downloads,
        [blob = *snapshot, draft = entry.scratch, path = entry.prepared->path,
         agent_folder = agent_folder_](io::BlobClient& blobs) -> Result<std::string> {
          if (auto fetched = fetch_folder(blobs, blob, draft, *agent_folder); !fetched) {
            return fetched.failure();
          }
          return path;
        });
  }
  return entry.prepared;
}

std::shared_ptr<const PreparedPath> PlanFiles::payload(const BlobRef& blob) {
  const std::string name = name_for("payload " + blob.sha256);
  auto [entry, added] = find_or_add(name);
  if (!added) return entry.prepared;
  entry.keep = Entry::Keep::in_cache;
  entry.prepared->path = cache_.path(name) + kPayloadFile;
  entry.prepared->ready = cache_.use(name);
  if (entry.prepared->ready) return entry.prepared;
  entry.scratch = agent_folder_->new_scratch_path();
  entry.fetching = background_->run<std::string>(
      WorkKind::downloads,
      [blob, draft = entry.scratch, path = entry.prepared->path,
       agent_folder = agent_folder_](io::BlobClient& blobs) -> Result<std::string> {
        Result<> result = io::make_folders(draft);
        if (result) result = blobs.download(blob, draft + kPayloadFile);
        if (result) result = agent_folder->give_to_trial_user(draft);
        if (!result) return result.failure();
        return path;
      });
  return entry.prepared;
}

std::shared_ptr<const PreparedPath> PlanFiles::python(const PythonFunction& function) {
  auto [entry, added] = find_or_add("python " + function.python + ' ' + function.interpreter);
  if (added) {
    entry.fetching = background_->run<std::string>(
        WorkKind::disk, [function](io::BlobClient& /*blobs*/) { return choose_python(function); });
  }
  return entry.prepared;
}

void PlanFiles::watch(PollSet& poll_set) const {
  for (const auto& [name, entry] : entries_) {
    if (entry->setup) entry->setup->tree->watch(poll_set, /*reports_too=*/false);
  }
}

void PlanFiles::advance(PollSet& poll_set, Seconds now) {
  for (auto each = entries_.begin(); each != entries_.end();) {
    const auto& [name, entry] = *each;
    const PreparedPath& prepared = *entry->prepared;
    if (!prepared.ready && !prepared.error) advance(name, *entry, poll_set, now);

    const bool held = entry->prepared.use_count() > 1;
    const bool cached = entry->keep == Entry::Keep::in_cache;
    if (prepared.ready && (held || !cached)) {
      entry->forget_at.reset();
    } else if (!entry->forget_at && (prepared.ready || prepared.error)) {
      entry->forget_at = now + (prepared.ready ? kUnheldMemory : kFailureMemory);
    }
    if (entry->forget_at ? now < *entry->forget_at : held || prepared.ready) {
      ++each;
      continue;
    }
    if (cached && !prepared.ready) cache_.remove(name);
    if (!entry->scratch.empty()) background_->discard(entry->scratch);
    each = entries_.erase(each);
  }
  cache_.trim([this](const std::string& name) { return entries_.contains(name); });
}

void PlanFiles::advance(const std::string& name, Entry& entry, PollSet& poll_set, Seconds now) {
  PreparedPath& prepared = *entry.prepared;
  if (auto path = entry.fetching.take()) {
    Result<> result = *path ? Result<>() : path->failure();
    if (result && entry.keep == Entry::Keep::in_cache)
      result = move_into_place(entry.scratch, cache_.path(name));
    if (!result) {
      prepared.error = as_trial_error(result.failure(), ErrorKind::launch);
      return;
    }
    entry.scratch.clear();
    prepared.path = **std::move(path);
  }
  if (entry.fetching.pending()) return;

  if (entry.set_up) start_setup(entry, now);
  if (entry.setup && follow_setup(entry, poll_set, now)) entry.setup.reset();
  if (entry.setup || prepared.error) return;

  if (entry.keep == Entry::Keep::in_memory) {
    prepared.ready = true;
  } else if (const auto bytes = entry.measuring.take()) {
    cache_.add(name, **bytes);
    prepared.ready = true;
  } else if (!entry.measuring.pending()) {
    entry.measuring = background_->run<std::int64_t>(
        WorkKind::disk,
        [folder = cache_.path(name)](io::BlobClient& /*blobs*/) { return folder_size(folder); });
  }
}

void PlanFiles::start_setup(Entry& entry, Seconds now) {
  const std::shared_ptr<const Job> job = std::move(entry.set_up);
  io::log_info("running the setup of " + job->spec.name);
  const std::string temporary = agent_folder_->new_scratch_path();
  auto launch = launcher_->for_setup(job->spec, entry.prepared->path, temporary);
  if (launch && launch->sandbox) {
    entry.scratch = temporary;
    if (auto made = agent_folder_->make_trial_folder(temporary); !made) launch = made.failure();
  }
  auto tree =
      launch ? SupervisedTree::start(*supervisors_, {}, *std::move(launch), now) : launch.failure();
  if (!tree) {
    entry.prepared->error = as_trial_error(tree.failure(), ErrorKind::launch);
    return;
  }
  // The other watchdogs are set for the length of a trial, which says nothing of its setup.
  entry.setup = {*std::move(tree), WatchdogTimers{{{.idle = job->spec.watchdog.idle}}, now}};
}

bool PlanFiles::follow_setup(Entry& entry, PollSet& poll_set, Seconds now) {
  auto& [tree, watchdog, output, alarm] = *entry.setup;
  const std::optional<supervisor::Event> event = tree->next_event(poll_set, now);
  for (std::string bytes; !(bytes = tree->read_output(poll_set)).empty();) {
    watchdog.on_output(now);
    output += bytes;
    output.erase(0, output.size() - std::min(output.size(), kSetupOutputBytes));
  }
  if (const auto* usage = event ? std::get_if<supervisor::Usage>(&*event) : nullptr) {
    watchdog.on_usage(as_tree_usage(*usage), now);
  }
  const auto* exited = event ? std::get_if<supervisor::Exited>(&*event) : nullptr;
  if (exited == nullptr) {
    if (alarm) return false;
    alarm = watchdog.alarm(now);
    if (alarm) tree->send(supervisor::EndRequest{.grace = Seconds{1}, .explain = true});
    return false;
  }

  const std::string& folder = entry.prepared->path;
  if (alarm) alarm->traceback = tidy_stacks(exited->stacks, folder);
  if (auto error = alarm ? alarm : tree->explain(*exited, output, folder)) {
    const std::string cause = error->kind == ErrorKind::exception ? error->type + ": " : "";
    entry.prepared->error = {ErrorKind::launch, "setup", "setup failed: " + cause + error->message,
                             error->traceback, log_tail(output)};
  }
  tree->recycle(now);
  return true;
}

Result<> fetch_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder,
                      const AgentFolder& agent_folder) {
  const std::string archive = folder + ".archive";
  Result<> result = blobs.download(blob, archive);
  if (result) result = io::unpack_folder(archive, folder);
  ::unlink(archive.c_str());
  return result ? agent_folder.give_to_trial_user(folder) : result;
}

}  // namespace tunemq::agent
