/// The shared files that one worker waits for and then holds. PlanFiles prepares them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/launch/trial_command.hpp"

namespace tunemq::agent {

/// A path that workers wait for. Its files stay for as long as a worker holds this object.
struct PreparedPath {
  std::string path;  ///< Valid once it is ready.
  bool ready = false;
  bool being_checked = false;  ///< It was ready, and its files are being looked over for damage.
  std::optional<std::string> damage;  ///< What that has found. A new request gets a new copy.
  std::optional<TrialError> error;    ///< Why it will never be ready.
  std::string setup_log;              ///< Lines of `setup` that no worker has put in its log yet.
};

/// Those that the worker does not need are null.
struct NeededFiles {
  [[nodiscard]] bool ready() const;
  [[nodiscard]] bool being_checked() const;
  [[nodiscard]] std::optional<std::string> damage() const;
  /// Why one of them will never be ready.
  [[nodiscard]] std::optional<TrialError> error() const;
  /// What `setup` has printed since the last call, if it belongs in this worker's log.
  [[nodiscard]] std::string take_setup_log() const;
  /// Once they are ready, copies their paths.
  void fill_in(TrialPaths& paths) const;

  std::shared_ptr<PreparedPath> workdir;
  std::shared_ptr<PreparedPath> payload;
  std::shared_ptr<PreparedPath> python;
  std::shared_ptr<PreparedPath> inputs;
  /// This worker was the first to ask for `workdir`, so the output of `setup` goes in its log.
  bool logs_setup = false;
};

}  // namespace tunemq::agent
