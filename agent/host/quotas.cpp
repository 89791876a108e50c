#include "agent/host/quotas.hpp"

#include <algorithm>
#include <vector>

#include "agent/host/system_files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

bool list_contains(const std::string& list, std::string_view item) {
  return std::ranges::count(split_at(list, ","), item) > 0;
}

/// Lines of /proc/self/cgroup are `id:controllers:path`, with no controllers under v2.
std::optional<std::string> group_of(const std::vector<std::string>& memberships,
                                    std::string_view controller) {
  for (const std::string& line : memberships) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (controller.empty() ? controllers.empty() : list_contains(controllers, controller)) {
      return line.substr(second + 1);
    }
  }
  return std::nullopt;
}

/// The folders of `group` and of its ancestors, as far up as the mount shows them. A container
/// often has only its own group mounted, which `mounted` then names.
std::vector<std::string> ancestor_folders(std::string folder, const std::string& mounted,
                                          const std::string& group) {
  const std::vector<std::string> top = split_at(mounted, "/");
  const std::vector<std::string> path = split_at(group, "/");
  std::vector<std::string> folders{folder};
  const auto [unmatched, below] = std::ranges::mismatch(top, path);
  if (unmatched != top.end()) return folders;
  for (auto name = below; name != path.end() && *name != ".."; ++name) {
    folders.push_back(folder += '/' + *name);
  }
  return folders;
}

/// Nothing for `max` and `-1`, which mean no limit.
std::optional<std::int64_t> read_limit(const std::string& path, std::size_t index = 0) {
  const std::vector<std::string> words = read_parts(path);
  const auto number = index < words.size() ? parse_integer(words[index]) : std::nullopt;
  return number > 0 ? number : std::nullopt;
}

void tighten(auto& limit, auto candidate) {
  if (candidate && (!limit || *candidate < *limit)) limit = candidate;
}

std::optional<double> ratio(std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
  if (!quota || !period) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

/// The folders of this process's group and its ancestors, in each hierarchy that has `controller`.
/// An empty `controller` stands for the hierarchy of v2.
std::vector<std::string> group_folders(const std::string& root, std::string_view controller) {
  const auto group = group_of(read_parts(root + "/proc/self/cgroup", "\n"), controller);
  std::vector<std::string> folders;
  for (const std::string& mount : read_parts(root + "/proc/self/mountinfo", "\n")) {
    if (!group || mount.find(" - cgroup") == std::string::npos) continue;
    // id parent device root mount-point options [tags...] - type source super-options
    const std::vector<std::string> fields = split_at(mount, " ");
    const bool unified = mount.find(" - cgroup2 ") != std::string::npos;
    if (fields.size() < 9 || unified != controller.empty()) continue;
    if (!unified && !list_contains(fields.back(), controller)) continue;
    std::ranges::copy(ancestor_folders(root + fields[4], fields[3], *group),
                      std::back_inserter(folders));
  }
  return folders;
}

}  // namespace

bool MemoryGroup::is_nearly_full() const {
  // The margin is what a program can fill between two looks.
  constexpr std::int64_t kLargestMargin = std::int64_t{512} << 20U;
  const std::vector<std::string> words = read_parts(folder + "/memory.stat");
  std::int64_t used = 0;
  for (std::size_t index = 0; index + 1 < words.size(); index += 2) {
    if (words[index] == "anon" || words[index] == "shmem")
      used += parse_integer(words[index + 1]).value_or(0);
  }
  return used > limit - std::min(limit / 10, kLargestMargin);
}

Quotas read_quotas(const std::string& root) {
  Quotas quotas;
  std::optional<MemoryGroup> tightest;
  for (const std::string& folder : group_folders(root, "")) {
    tighten(quotas.cpus,
            ratio(read_limit(folder + "/cpu.max"), read_limit(folder + "/cpu.max", 1)));
    const std::optional<std::int64_t> limit = read_limit(folder + "/memory.max");
    tighten(quotas.memory, limit);
    if (limit && limit == quotas.memory) tightest = {folder, *limit};
    if (read_limit(folder + "/memory.oom.group") == 1) quotas.group_killed_whole = tightest;
  }
  for (const std::string& folder : group_folders(root, "cpu")) {
    tighten(quotas.cpus, ratio(read_limit(folder + "/cpu.cfs_quota_us"),
                               read_limit(folder + "/cpu.cfs_period_us")));
  }
  for (const std::string& folder : group_folders(root, "memory")) {
    tighten(quotas.memory, read_limit(folder + "/memory.limit_in_bytes"));
  }
  return quotas;
}

std::string own_cgroup() {
  const std::vector<std::string> folders = group_folders("", "");
  return folders.empty() ? "" : folders.back();
}

}  // namespace tunemq::agent
