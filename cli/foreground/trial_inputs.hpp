/// Fetches $TUNEMQ_INPUTS for `tunemq try`, with the agent's own code.
#pragma once

#include <string>

#include "cli/arguments/broker_arguments.hpp"

namespace tunemq::cli {

/// Puts the outputs of the experiments under `spec.after`, as they are now, in `folder`. Throws as
/// the client library does, also if one of them has not completed.
void fetch_inputs(const Spec& spec, const BrokerArguments& broker, const std::string& folder);

}  // namespace tunemq::cli
