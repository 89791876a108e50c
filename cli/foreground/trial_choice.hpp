/// Decides which trial `tunemq try` runs: one that has run before, or one that the search proposes.
#pragma once

#include <optional>
#include <string>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/arguments/spec_arguments.hpp"
#include "cli/proposals.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::cli {

struct ChosenTrial {
  Spec spec;  ///< Its `workdir` holds the code.
  ProposedTrial proposal;
  std::string payload;            ///< The file of a function trial's pickled function.
  std::vector<Proposal> answers;  ///< The values that are ready in case it asks for them.
};

/// `trial` is the word after `--trial`. If `arguments` describe a spec, the trial runs that spec's
/// command on the files as they are now. Otherwise they name a stored experiment, whose code and
/// function are downloaded into `scratch`. Prints notes, and throws as the client library does.
[[nodiscard]] ChosenTrial choose_trial(const SpecArguments& arguments,
                                       const std::optional<std::string>& trial,
                                       const BrokerArguments& broker, const std::string& scratch);

}  // namespace tunemq::cli
