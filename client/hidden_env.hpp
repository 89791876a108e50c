/// Hides the values of a spec's `env` in what is shown to people, since they may be tokens.
#pragma once

#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

[[nodiscard]] Spec with_hidden_env(Spec spec);
/// An event that carries no spec comes back unchanged.
[[nodiscard]] Event with_hidden_env(Event event);

}  // namespace tunemq
