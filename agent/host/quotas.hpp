/// Reads the limits on CPU time and memory that control groups put on this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tunemq::agent {

struct Quotas {
  std::optional<double> cpus;
  std::optional<std::int64_t> memory;
};

/// The tightest limits of this process's control groups and their ancestors, under v1 or v2.
[[nodiscard]] Quotas read_quotas(const std::string& root);

/// The folder of this process's group under v2; empty if there is none.
[[nodiscard]] std::string own_cgroup();

}  // namespace tunemq::agent
