/// Decides which agents can run a spec. An agent ignores keys that it does not know. So each key
/// that changes how a trial runs has a named feature, and agents announce those that they support.
#pragma once

#include <string>
#include <vector>

#include "schemas/spec/spec.hpp"

namespace tunemq {

/// What an agent of this release announces.
[[nodiscard]] std::vector<std::string> agent_features();

/// The features without which a trial of `spec` would not run as written.
[[nodiscard]] std::vector<std::string> required_features(const Spec& spec);

/// `write_spec` with only the keys and values of release 0.2.0. `early_stopping: auto` becomes
/// asha.
[[nodiscard]] Value write_spec_for_second_release(const Spec& spec);

/// `write_spec` with only the keys of release 0.1.0, whose programs refuse any other.
[[nodiscard]] Value write_spec_for_first_release(const Spec& spec);

/// What an agent is sent: the keys that it needs to launch a trial, for `read_stored_spec`.
/// Agents of release 0.2.0 get the same, so `early_stopping: auto` becomes asha here too.
[[nodiscard]] Value write_spec_for_agent(const Spec& spec, bool of_first_release);

}  // namespace tunemq
