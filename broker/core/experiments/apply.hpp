/// The parts of `apply`. They are bookkeeping only: they validate no spec and make no decision,
/// since whatever could be decided otherwise is in the event. Each is given an entry that passed
/// its checks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Returns the keys of the blobs that the entry leaves without a holder.
[[nodiscard]] std::vector<std::string> apply_to_trial(Experiment& experiment,
                                                      const event::Entry& entry);

/// Fails, and changes nothing, if a spec or a domain in the entry cannot be read.
Result<> apply_to_experiment(Experiment& experiment, const event::Entry& entry);

void tell_policy_of_outcome(Experiment& experiment, const Trial& trial, TrialState outcome);

/// Notes that the request with this key has taken effect.
void remember_key(Experiment& experiment, const std::optional<std::string>& key, TrialNumber trial);

}  // namespace tunemq::broker
