/// Reads an assignment so that a worker or a plan which cannot be read spoils nothing else in it.
#pragma once

#include <map>
#include <string>

#include "schemas/codec/document.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// Why parts of an assignment could not be read. Those parts are in it with their other fields.
struct UnreadableParts {
  std::map<WorkerId, std::string> workers;
  std::map<std::string, std::string> plans;  ///< By id.
};

struct ReceivedAssignment {
  Assignment assignment;
  UnreadableParts unreadable;
};

/// Fails only if the fault lies outside the workers and plans, or in the id of one of them.
Result<ReceivedAssignment> read_assignment_in_parts(const Node& message);

}  // namespace tunemq::agent
