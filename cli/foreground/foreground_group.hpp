/// Runs the processes of `tunemq try` until they have ended, passes signals on to them, and ends
/// whatever they leave behind.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/supervisor/process_tree.hpp"
#include "cli/foreground/foreground_worker.hpp"
#include "io/process/signals.hpp"

namespace tunemq::cli {

struct GroupOutcome {
  /// That of the first worker, with the error of the one that failed first and the time of all.
  WorkerOutcome worker;
  Seconds seconds{};
  std::int64_t peak_memory = 0;
  std::optional<int> signal;  ///< The one that interrupted it.
};

/// Only one may exist at a time, since it takes over this program's signals and orphans.
class ForegroundGroup {
 public:
  ForegroundGroup();

  /// Starts one worker for each entry, and returns when none of their processes is left.
  [[nodiscard]] GroupOutcome run(const Spec& spec, std::vector<ForegroundWorker::Options> workers);

 private:
  [[nodiscard]] std::vector<supervisor::Process> living_processes() const;
  void signal_all(int number) const;
  /// Sends SIGTERM, and SIGKILL once `grace` is over.
  void end_all(Seconds grace);
  void on_signal(int number, Seconds grace);

  io::Signals signals_;
  std::vector<int> earlier_children_;  ///< Such as a state folder's broker, which is left alone.
  std::optional<Seconds> kill_at_;
};

}  // namespace tunemq::cli
