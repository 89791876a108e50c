/// Reads a folder on a trial's behalf, within the trial's own limits.
#pragma once

#include <optional>
#include <string>

#include "agent/supervisor/messages.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::agent {

/// Archives a folder that a trial has named. The agent can read more than a confined trial can, so
/// here it takes on that trial's limits. It blocks.
Result<> pack_for_trial(const std::string& folder, const std::string& archive,
                        const std::optional<supervisor::User>& user,
                        std::optional<supervisor::SandboxRules> sandbox);

}  // namespace tunemq::agent
