/// `sandbox: strict`: what this machine can enforce, and by which means.
#pragma once

#include <optional>
#include <string>

#include "agent/supervisor/messages.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::agent {

struct StrictSandbox {
  std::optional<std::string> bubblewrap;  ///< Its path. If absent, Landlock is used.
  bool isolates_network = false;

  /// Such as "Landlock 6".
  [[nodiscard]] std::string describe() const;
};

/// Tries what this machine has, or only what TUNEMQ_SANDBOX names. The failure says what it lacks.
Result<StrictSandbox> probe_strict_sandbox();

/// Archives a folder that a trial has named. The agent can read more than a confined trial can, so
/// here it takes on that trial's limits. It blocks.
Result<> pack_for_trial(const std::string& folder, const std::string& archive,
                        const std::optional<supervisor::User>& user,
                        std::optional<supervisor::SandboxRules> sandbox);

}  // namespace tunemq::agent
