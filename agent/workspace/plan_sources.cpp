/// The part of PlanFiles that knows where each kind of file comes from. plan_files.cpp takes them
/// through their stages from there.
#include <fmt/format.h>

#include "agent/python/interpreters.hpp"
#include "agent/workspace/inputs.hpp"
#include "agent/workspace/plan_entry.hpp"
#include "agent/workspace/trial_folders.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"

namespace tunemq::agent {
namespace {

constexpr const char* kPayloadFile = "/payload";

/// All that the spec contributes to the result of `setup`. Empty if it has no such script.
std::string setup_identity(const Spec& spec) {
  if (!spec.setup) return {};
  std::string identity = '\0' + *spec.setup;
  for (const std::string& entry : as_entries(spec.env)) identity += '\0' + entry;
  return identity;
}

std::string input_identity(const Input& input) {
  return fmt::format("input {} {} {}\n", input.id.text, input.version, input.name);
}

}  // namespace

std::string PlanFiles::Entry::project_identity(const Spec& spec) {
  return spec.workdir + setup_identity(spec);
}

NeededFiles PlanFiles::request(const std::shared_ptr<const ParsedPlan>& plan) {
  const Spec& spec = plan->spec;
  // `setup` changes the folder, so another script or `env` needs another copy of a snapshot.
  auto [workdir, is_new] =
      find_or_add((plan->snapshot ? plan->snapshot->sha256 : spec.workdir) + setup_identity(spec));
  NeededFiles needed{.workdir = workdir.prepared, .logs_setup = is_new};
  if (is_new) plan->snapshot ? prepare_snapshot(workdir, plan) : prepare_in_place(workdir, plan);
  check_before_use(workdir, *plan);
  if (!plan->inputs.empty()) needed.inputs = request_inputs(*plan);

  if (plan->payload) {
    auto [entry, added] = find_or_add("payload " + plan->payload->sha256);
    if (added) prepare_payload(entry, *plan->payload);
    check_before_use(entry, *plan);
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
    check_before_use(entry, *plan);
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
  const auto known = finished_setups_.find(Entry::project_identity(plan->spec));
  entry.fetching = background_->run<Fetched>(
      WorkKind::downloads,
      [blob = *plan->snapshot, folder = entry.cache_folder, owner = agent_folder_, reusable,
       earlier = known == finished_setups_.end() ? nullptr : known->second](
          io::BlobClient& blobs) -> Result<Fetched> {
        if (auto done = fetch_folder(blobs, blob, folder, *owner); !done) return done.failure();
        if (!reusable) return Fetched{folder, list_files(folder)};
        auto snapshot = digest_snapshot(folder);
        if (!snapshot) return snapshot.failure();
        Fetched fetched{folder, list_files(folder), *std::move(snapshot)};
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
    return Fetched{folder + kPayloadFile, list_files(folder)};
  };
  entry.fetching = background_->run<Fetched>(WorkKind::downloads, download);
}

std::shared_ptr<PreparedPath> PlanFiles::request_input(const Input& input, const ParsedPlan& plan) {
  auto [entry, added] = find_or_add(input_identity(input));
  if (added && !find_in_cache(entry, "")) {
    entry.fetching = background_->run_cancellable<Fetched>(
        WorkKind::downloads,
        [download = InputDownload{input, entry.cache_folder, background_->brokers(),
                                  background_->access()},
         folder = entry.cache_folder, owner = agent_folder_](
            io::BlobClient& blobs, const std::atomic<bool>& cancelled) mutable -> Result<Fetched> {
          Result<> result = download.run(blobs, cancelled);
          if (result) result = owner->give_to_trial_user(folder);
          if (!result) return result.failure();
          return Fetched{folder, list_files(folder)};
        });
  }
  check_before_use(entry, plan);
  return entry.prepared;
}

std::shared_ptr<PreparedPath> PlanFiles::request_inputs(const ParsedPlan& plan) {
  if (plan.inputs.size() == 1) return request_input(plan.inputs.front(), plan);
  std::string identity;
  for (const Input& input : plan.inputs) identity += input_identity(input);
  auto [entry, added] = find_or_add(identity);
  if (added && !find_in_cache(entry, "")) {
    for (const Input& input : plan.inputs) entry.parts.push_back(request_input(input, plan));
  }
  check_before_use(entry, plan);
  return entry.prepared;
}

void PlanFiles::join_parts(Entry& entry) {
  std::vector<std::string> folders;
  for (const std::shared_ptr<PreparedPath>& part : entry.parts) {
    if (part->error || part->damage) {
      entry.prepared->error = part->error;
      entry.prepared->damage = part->damage;
      entry.stage = Entry::Stage::done;
      return entry.parts.clear();
    }
    if (part->ready && !part->being_checked) folders.push_back(part->path);
  }
  if (folders.size() < entry.parts.size()) return;
  // The task holds the parts, so that the cache keeps them until they are linked.
  entry.fetching = background_->run<Fetched>(
      WorkKind::disk,
      [parts = std::exchange(entry.parts, {}), folders,
       folder = entry.cache_folder](io::BlobClient& /*blobs*/) -> Result<Fetched> {
        if (auto joined = join_inputs(folders, folder); !joined) return joined.failure();
        return Fetched{folder, list_files(folder)};
      });
}

}  // namespace tunemq::agent
