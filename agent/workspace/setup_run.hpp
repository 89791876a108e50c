/// One run of a spec's `setup` script, under a supervisor and the `idle` watchdog.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/core/output/reader.hpp"
#include "agent/processes/supervised_tree.hpp"

namespace tunemq::agent {

class SetupRun {
 public:
  /// `tree` is the script, which has just been started in `workdir`.
  SetupRun(std::unique_ptr<SupervisedTree> tree, const Spec& spec, std::string workdir,
           Seconds now);

  void watch(PollSet& poll_set) const { tree_->watch(poll_set, /*reports_too=*/false); }
  /// Follows the script, and returns the lines that it has printed since the last call.
  [[nodiscard]] std::string advance(PollSet& poll_set, Seconds now);

  [[nodiscard]] bool finished() const { return finished_; }
  /// Once it has finished, the error for the trials that wait for it, if it has failed.
  [[nodiscard]] const std::optional<TrialError>& error() const { return error_; }

 private:
  void on_exit(const supervisor::Exited& exited, Seconds now);

  std::unique_ptr<SupervisedTree> tree_;
  std::string workdir_;
  WatchdogTimers watchdog_;
  OutputReader reader_{OutputRules{}};  ///< It looks for no score, and only makes a tidy log.
  std::optional<TrialError> alarm_;     ///< Why the watchdog has ended the script.
  bool finished_ = false;
  std::optional<TrialError> error_;
};

}  // namespace tunemq::agent
