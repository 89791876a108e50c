#include "agent/host/cgroups.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <thread>

#include "agent/host/quotas.hpp"
#include "agent/host/system_files.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

/// A group that enables controllers for its children may hold no processes itself. So the processes
/// of the agent's group are moved into this child.
constexpr std::string_view kLeaf = "/tunemq";
constexpr std::string_view kTrialPrefix = "trial-";
/// New processes may start in the group while it is being emptied. And the kernel counts one that
/// is exiting, such as the rest of the probe for bubblewrap, but does not move it.
constexpr int kMaxMoveRounds = 200;
constexpr std::chrono::milliseconds kPauseBetweenRounds{10};
/// An empty group is removed only at this age, since another agent may have just made it for a
/// trial that is about to start.
constexpr std::chrono::minutes kAbandonedAfter{1};

bool is_delegated(const std::string& path) {
  char mark = 0;
  if (::getxattr(path.c_str(), "user.delegate", &mark, 1) != 1 || mark != '1') return false;
  const std::vector<std::string> controllers = read_parts(path + "/cgroup.controllers");
  return ::access((path + "/cgroup.subtree_control").c_str(), W_OK) == 0 &&
         std::ranges::count(controllers, "pids") + std::ranges::count(controllers, "memory") == 2;
}

Result<> make_group(const std::string& path) {
  if (::mkdir(path.c_str(), 0755) == 0 || errno == EEXIST) return {};
  return io::system_failure("cannot create the control group " + path);
}

/// Removes the groups that killed agents have left. The kernel refuses to remove one that has
/// processes.
void remove_abandoned(const std::string& parent) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry{parent, error}, end; !error && entry != end;
       entry.increment(error)) {
    std::error_code gone;
    if (entry->path().filename().string().starts_with(kTrialPrefix) &&
        fs::file_time_type::clock::now() - entry->last_write_time(gone) > kAbandonedAfter) {
      ::rmdir(entry->path().c_str());
    }
  }
}

}  // namespace

Cgroup::~Cgroup() {
  if (!path_.empty()) ::rmdir(path_.c_str());
}

bool Cgroup::ran_out_of_memory() const {
  return parse_integer(read_property(path_ + "/memory.events", "oom_kill")) > 0;
}

std::optional<Cgroups> Cgroups::find() {
  std::string path = own_cgroup();
  if (path.ends_with(kLeaf)) path.resize(path.size() - kLeaf.size());
  return !path.empty() && is_delegated(path) ? std::optional(Cgroups{path}) : std::nullopt;
}

Result<> Cgroups::prepare() const {
  const std::string leaf = path_ + std::string(kLeaf);
  if (auto made = make_group(leaf); !made) return made;
  remove_abandoned(path_);
  Result<> enabled;
  for (int round = 0; round < kMaxMoveRounds; ++round) {
    for (const std::string& pid : read_parts(path_ + "/cgroup.procs")) {
      static_cast<void>(io::write_control(leaf + "/cgroup.procs", pid));  // It may have ended.
    }
    enabled = io::write_control(path_ + "/cgroup.subtree_control", "+pids +memory");
    if (enabled) break;
    std::this_thread::sleep_for(kPauseBetweenRounds);
  }
  return enabled;
}

Result<Cgroup> Cgroups::make(std::int64_t tasks, std::int64_t memory) {
  if (auto ready = prepared_ ? Result<>() : prepare(); !ready) return ready.failure();
  prepared_ = true;
  Cgroup group{path_ + '/' + std::string(kTrialPrefix) + io::random_id()};
  const auto set = [&group](const char* file, std::int64_t value) {
    return io::write_control(group.path() + '/' + file, std::to_string(value));
  };
  Result<> result = make_group(group.path());
  if (result) result = set("pids.max", tasks);
  if (result && memory > 0) {
    result = set("memory.max", memory);
    if (result) result = set("memory.oom.group", 1);
    static_cast<void>(set("memory.swap.max", 0));  // A kernel without swap has no such file.
  }
  if (!result) return result.failure();
  return group;
}

}  // namespace tunemq::agent
