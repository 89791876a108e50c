/// The processes below a subreaper, as /proc shows them. A process group or a session would miss
/// those that left it; a subreaper's descendants cannot leave.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/units.hpp"

namespace tunemq::supervisor {

struct Process {
  int pid = 0;
  int parent = 0;
  int session = 0;
  int depth = 0;             ///< 0 for a child of the process at which the walk began.
  char state = '?';          ///< R, S, D, T or Z, as in ps.
  std::int64_t started = 0;  ///< Tells it from a later process with the same pid.
  std::int64_t threads = 1;
  Seconds cpu{};  ///< Includes the children that it has waited for.

  /// One of its files in /proc; empty once it is gone.
  [[nodiscard]] std::string read(std::string_view name) const;
  /// The signal never reaches another process that has taken its pid.
  void signal(int number) const;
};

/// Nothing if there is no such process.
[[nodiscard]] std::optional<Process> find_process(int pid);

/// Parents come before their children. Those in `excluded` are left out, with all below them.
[[nodiscard]] std::vector<Process> descendants(int root, std::span<const int> excluded = {});

/// Whether the kernel confirms that the calling thread has no other child. Quicker than a walk.
[[nodiscard]] bool is_only_child(int pid);

/// Bytes that no file backs. Pages that several of them share count once for each.
[[nodiscard]] std::int64_t resident_memory(std::span<const Process> processes);
/// The same with shared pages counted once, which takes milliseconds for each gigabyte.
[[nodiscard]] std::int64_t proportional_memory(std::span<const Process> processes);
/// Bytes read and written.
[[nodiscard]] std::int64_t transferred_bytes(std::span<const Process> processes);

}  // namespace tunemq::supervisor
