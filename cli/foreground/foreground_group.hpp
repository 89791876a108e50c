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
  /// The first worker's outcome, with the error of the worker that failed first, and the CPU time
  /// of all of them.
  WorkerOutcome worker;
  Seconds seconds{};
  std::int64_t peak_memory = 0;
  std::optional<int> signal;  ///< The signal that interrupted the trial, if any.
};

/// Only one may exist at a time, because it takes over this process's signals and makes it the
/// subreaper of orphaned descendants.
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
  /// Children from before, such as a state folder's broker. They are left alone.
  std::vector<int> earlier_children_;
  std::optional<Seconds> kill_at_;
};

}  // namespace tunemq::cli
