#include "agent/workspace/supplies.hpp"

#include <unistd.h>

#include "agent/execution/supervised_tree.hpp"
#include "agent/python/pythons.hpp"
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

struct Supplies::Setup {
  std::unique_ptr<SupervisedTree> tree;
  WatchdogTimers watchdog;
  std::string output;  ///< Its end.
  std::optional<TrialError> alarm;
};

struct Supplies::Entry {
  enum class Keep : std::uint8_t { in_cache, in_memory };

  std::shared_ptr<Supply> supply = std::make_shared<Supply>();
  Keep keep = Keep::in_memory;
  std::string scratch;         ///< Its folder until that is whole; then a strict setup's $TMPDIR.
  Task<std::string> fetching;  ///< Gives the path, if that was not known before.
  std::shared_ptr<const Job> set_up;  ///< Whose `setup` is still to run.
  std::optional<Setup> setup;
  Task<std::int64_t> measuring;
  std::optional<Seconds> forget_at;
};

Supplies::Supplies(Home& home, Background& background, Slots& slots, const Launcher& launcher,
                   std::int64_t cache_bytes)
    : home_(&home),
      background_(&background),
      slots_(&slots),
      launcher_(&launcher),
      cache_(home, background, cache_bytes) {}

Supplies::~Supplies() = default;

Supplies::Needed Supplies::request(const std::shared_ptr<const Job>& job) {
  Needed needed{workdir(job)};
  if (job->plan.payload) needed.payload = payload(*job->plan.payload);
  if (job->spec.function) needed.python = python(*job->spec.function);
  return needed;
}

std::pair<Supplies::Entry&, bool> Supplies::find_or_add(const std::string& name) {
  const auto [found, added] = entries_.try_emplace(name);
  if (added) found->second = std::make_unique<Entry>();
  return {*found->second, added};
}

std::shared_ptr<const Supply> Supplies::workdir(const std::shared_ptr<const Job>& job) {
  const std::optional<BlobRef>& snapshot = job->plan.snapshot;
  const Spec& spec = job->spec;
  // A setup script changes the folder, so another script needs another copy.
  const std::string name =
      name_for((snapshot ? snapshot->sha256 : spec.workdir) + '\0' + spec.setup.value_or(""));
  auto [entry, added] = find_or_add(name);
  if (!added) return entry.supply;

  entry.supply->path =
      snapshot ? cache_.path(name) : io::absolute_path(spec.workdir.empty() ? "." : spec.workdir);
  entry.keep = snapshot ? Entry::Keep::in_cache : Entry::Keep::in_memory;
  entry.supply->ready = snapshot ? cache_.use(name) : !spec.setup;
  if (entry.supply->ready) return entry.supply;
  if (spec.setup) entry.set_up = job;
  if (snapshot) {
    entry.scratch = home_->new_scratch_path();
    entry.fetching = background_->run<std::string>(
        Lane::downloads,
        [blob = *snapshot, draft = entry.scratch, path = entry.supply->path,
         home = home_](io::BlobClient& blobs) -> Result<std::string> {
          if (auto fetched = fetch_folder(blobs, blob, draft, *home); !fetched) {
            return fetched.failure();
          }
          return path;
        });
  }
  return entry.supply;
}

std::shared_ptr<const Supply> Supplies::payload(const BlobRef& blob) {
  const std::string name = name_for("payload " + blob.sha256);
  auto [entry, added] = find_or_add(name);
  if (!added) return entry.supply;
  entry.keep = Entry::Keep::in_cache;
  entry.supply->path = cache_.path(name) + kPayloadFile;
  entry.supply->ready = cache_.use(name);
  if (entry.supply->ready) return entry.supply;
  entry.scratch = home_->new_scratch_path();
  entry.fetching =
      background_->run<std::string>(Lane::downloads,
                                    [blob, draft = entry.scratch, path = entry.supply->path,
                                     home = home_](io::BlobClient& blobs) -> Result<std::string> {
                                      Result<> result = io::make_folders(draft);
                                      if (result)
                                        result = blobs.download(blob, draft + kPayloadFile);
                                      if (result) result = home->hand_over(draft);
                                      if (!result) return result.failure();
                                      return path;
                                    });
  return entry.supply;
}

std::shared_ptr<const Supply> Supplies::python(const PythonFunction& function) {
  auto [entry, added] = find_or_add("python " + function.python + ' ' + function.interpreter);
  if (added) {
    entry.fetching = background_->run<std::string>(
        Lane::disk, [function](io::BlobClient& /*blobs*/) { return choose_python(function); });
  }
  return entry.supply;
}

void Supplies::watch(Watchlist& watchlist) const {
  for (const auto& [name, entry] : entries_) {
    if (entry->setup) entry->setup->tree->watch(watchlist, /*reports_too=*/false);
  }
}

void Supplies::advance(Watchlist& watchlist, Seconds now) {
  for (auto each = entries_.begin(); each != entries_.end();) {
    const auto& [name, entry] = *each;
    const Supply& supply = *entry->supply;
    if (!supply.ready && !supply.error) advance(name, *entry, watchlist, now);

    const bool held = entry->supply.use_count() > 1;
    const bool cached = entry->keep == Entry::Keep::in_cache;
    if (supply.ready && (held || !cached)) {
      entry->forget_at.reset();
    } else if (!entry->forget_at && (supply.ready || supply.error)) {
      entry->forget_at = now + (supply.ready ? kUnheldMemory : kFailureMemory);
    }
    if (entry->forget_at ? now < *entry->forget_at : held || supply.ready) {
      ++each;
      continue;
    }
    if (cached && !supply.ready) cache_.remove(name);
    if (!entry->scratch.empty()) background_->discard(entry->scratch);
    each = entries_.erase(each);
  }
  cache_.trim([this](const std::string& name) { return entries_.contains(name); });
}

void Supplies::advance(const std::string& name, Entry& entry, Watchlist& watchlist, Seconds now) {
  Supply& supply = *entry.supply;
  if (auto path = entry.fetching.take()) {
    Result<> result = *path ? Result<>() : path->failure();
    if (result && entry.keep == Entry::Keep::in_cache)
      result = move_into_place(entry.scratch, cache_.path(name));
    if (!result) {
      supply.error = as_trial_error(result.failure(), ErrorKind::launch);
      return;
    }
    entry.scratch.clear();
    supply.path = **std::move(path);
  }
  if (entry.fetching.pending()) return;

  if (entry.set_up) start_setup(entry, now);
  if (entry.setup && follow_setup(entry, watchlist, now)) entry.setup.reset();
  if (entry.setup || supply.error) return;

  if (entry.keep == Entry::Keep::in_memory) {
    supply.ready = true;
  } else if (const auto bytes = entry.measuring.take()) {
    cache_.add(name, **bytes);
    supply.ready = true;
  } else if (!entry.measuring.pending()) {
    entry.measuring = background_->run<std::int64_t>(
        Lane::disk,
        [folder = cache_.path(name)](io::BlobClient& /*blobs*/) { return folder_size(folder); });
  }
}

void Supplies::start_setup(Entry& entry, Seconds now) {
  const std::shared_ptr<const Job> job = std::move(entry.set_up);
  io::log_info("running the setup of " + job->spec.name);
  const std::string temporary = home_->new_scratch_path();
  auto launch = launcher_->for_setup(job->spec, entry.supply->path, temporary);
  if (launch && launch->bounds) {
    entry.scratch = temporary;
    if (auto made = home_->make_trial_folder(temporary); !made) launch = made.failure();
  }
  auto tree =
      launch ? SupervisedTree::start(*slots_, {}, *std::move(launch), now) : launch.failure();
  if (!tree) {
    entry.supply->error = as_trial_error(tree.failure(), ErrorKind::launch);
    return;
  }
  // The other watchdogs are set for the length of a trial, which says nothing of its setup.
  entry.setup = {*std::move(tree), WatchdogTimers{{{.idle = job->spec.watchdog.idle}}, now}};
}

bool Supplies::follow_setup(Entry& entry, Watchlist& watchlist, Seconds now) {
  auto& [tree, watchdog, output, alarm] = *entry.setup;
  const std::optional<supervisor::Notice> notice = tree->next_notice(watchlist, now);
  for (std::string bytes; !(bytes = tree->read_output(watchlist)).empty();) {
    watchdog.on_output(now);
    output += bytes;
    output.erase(0, output.size() - std::min(output.size(), kSetupOutputBytes));
  }
  if (const auto* usage = notice ? std::get_if<supervisor::Usage>(&*notice) : nullptr) {
    watchdog.on_usage(as_tree_usage(*usage), now);
  }
  const auto* exited = notice ? std::get_if<supervisor::Exited>(&*notice) : nullptr;
  if (exited == nullptr) {
    if (alarm) return false;
    alarm = watchdog.alarm(now);
    if (alarm) tree->order(supervisor::End{.grace = Seconds{1}, .explain = true});
    return false;
  }

  const std::string& folder = entry.supply->path;
  if (alarm) alarm->traceback = tidy_stacks(exited->stacks, folder);
  if (auto error = alarm ? alarm : tree->explain(*exited, output, folder)) {
    const std::string cause = error->kind == ErrorKind::exception ? error->type + ": " : "";
    entry.supply->error = {ErrorKind::launch, "setup", "setup failed: " + cause + error->message,
                           error->traceback, log_tail(output)};
  }
  tree->recycle(now);
  return true;
}

Result<> fetch_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder,
                      const Home& home) {
  const std::string archive = folder + ".archive";
  Result<> result = blobs.download(blob, archive);
  if (result) result = io::unpack_folder(archive, folder);
  ::unlink(archive.c_str());
  return result ? home.hand_over(folder) : result;
}

}  // namespace tunemq::agent
