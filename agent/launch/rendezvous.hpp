/// Chooses where the workers of one attempt meet, which they see as MASTER_ADDR and MASTER_PORT.
#pragma once

#include <optional>
#include <string>

#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// A free port on this host. The address is `advertised`, or else the one from which this host
/// reaches `broker`.
[[nodiscard]] Rendezvous choose_rendezvous(const std::optional<std::string>& advertised,
                                           const std::string& broker);

}  // namespace tunemq::agent
