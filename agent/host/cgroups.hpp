/// Puts each strict trial in a control group (v2) that limits its memory and processes. This is
/// possible only if the agent's own group was delegated to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "schemas/base/result.hpp"

namespace tunemq::agent {

/// One trial's group, which is removed with this object. By then its processes must be gone.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_(std::move(path)) {}
  Cgroup(Cgroup&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  Cgroup& operator=(Cgroup&&) = delete;
  ~Cgroup();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Whether the kernel has killed its processes for memory.
  [[nodiscard]] bool ran_out_of_memory() const;

 private:
  std::string path_;
};

class Cgroups {
 public:
  /// The group of this process, if it is marked as delegated, as by systemd's `Delegate=`, and has
  /// the controllers `pids` and `memory`. Changes nothing.
  [[nodiscard]] static std::optional<Cgroups> find();

  [[nodiscard]] const std::string& path() const { return path_; }

  /// A group in which the kernel enforces these limits. A `memory` of 0 sets no limit.
  Result<Cgroup> make(std::int64_t tasks, std::int64_t memory);

 private:
  explicit Cgroups(std::string path) : path_(std::move(path)) {}
  Result<> prepare() const;

  std::string path_;
  bool prepared_ = false;
};

}  // namespace tunemq::agent
