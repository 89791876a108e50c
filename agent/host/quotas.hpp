/// Reads the limits on CPU time and memory that control groups put on this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tunemq::agent {

/// A control group (v2) with a limit on memory.
struct MemoryGroup {
  std::string folder;
  std::int64_t limit = 0;

  /// Whether the memory that the kernel cannot reclaim has come close to the limit.
  [[nodiscard]] bool is_nearly_full() const;
};

struct Quotas {
  std::optional<double> cpus;
  std::optional<std::int64_t> memory;
  /// The group with the tightest limit, if our processes are all killed together when it is
  /// reached.
  std::optional<MemoryGroup> group_killed_whole;
};

/// The tightest limits of this process's control groups and their ancestors, under v1 or v2.
[[nodiscard]] Quotas read_quotas(const std::string& root);

/// The folder of this process's group under v2; empty if there is none.
[[nodiscard]] std::string own_cgroup();

}  // namespace tunemq::agent
