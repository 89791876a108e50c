/// Runs one trial for `tunemq try`. Its command, environment, files, cores and sandbox come from
/// the agent's own classes, so it differs from a real trial only in having the terminal, and in
/// having no watchdogs and no early stopping.
#pragma once

#include <optional>
#include <string>

#include "agent/agent.hpp"
#include "cli/foreground/foreground_group.hpp"
#include "cli/foreground/trial_choice.hpp"

namespace tunemq::cli {

struct ForegroundOptions {
  agent::AgentOptions agent;             ///< Its `folder` is a temporary one.
  std::optional<std::string> trial_dir;  ///< The user's folder, in place of a temporary one.
  std::string state_folder;              ///< Hidden from a strict trial.
  int stdout_target = 1;                 ///< Where the trial's stdout is copied to.
  std::string inputs;                    ///< With `after`, the folder for $TUNEMQ_INPUTS.
};

/// Runs the spec's `setup` and then the trial. Throws if this machine cannot run it.
[[nodiscard]] GroupOutcome run_in_foreground(const ChosenTrial& trial,
                                             const ForegroundOptions& options);

}  // namespace tunemq::cli
