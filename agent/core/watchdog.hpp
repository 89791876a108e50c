/// When a running worker is to be killed, and what its error then says.
#pragma once

#include <cstdint>
#include <optional>

#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// The most processes and threads that a strict trial may have at once.
inline constexpr std::int64_t kStrictTasks = 1024;

/// What a whole process tree uses. The first two are totals since its start.
struct TreeUsage {
  Seconds cpu{};
  std::int64_t transferred = 0;  ///< Bytes read and written.
  std::int64_t memory = 0;
  std::int64_t tasks = 0;  ///< Processes and threads.
};

class WatchdogTimers {
 public:
  struct Limits {
    Watchdog times;
    std::int64_t memory = 0;  ///< 0 sets no limit; nor does it for `tasks`.
    std::int64_t tasks = 0;
  };

  WatchdogTimers(const Limits& limits, Seconds now)
      : limits_(limits), started_(now), active_(now), reported_(now), measured_(now) {}

  void on_output(Seconds now);
  /// Call this also while the trial waits for an answer, since that silence is not its fault.
  void on_report(Seconds now);
  void on_usage(const TreeUsage& usage, Seconds now);

  [[nodiscard]] std::optional<TrialError> alarm(Seconds now) const;
  [[nodiscard]] const TreeUsage& usage() const { return usage_; }

 private:
  Limits limits_;
  Seconds started_;
  Seconds active_;  ///< When it last showed a sign of work.
  Seconds reported_;
  Seconds measured_;
  TreeUsage usage_;
  TreeUsage usage_when_active_;
};

/// For a tree that the kernel has killed within its control group. `limit` is 0 if it had none.
[[nodiscard]] TrialError killed_for_memory(std::int64_t limit);
/// For the largest tree in a container whose memory, `limit` bytes, has nearly run out.
[[nodiscard]] TrialError killed_to_save_container(std::int64_t limit);

}  // namespace tunemq::agent
