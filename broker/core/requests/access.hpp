/// Who may send which request, and the audit log of what they changed.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

/// The owner of what the caller submits.
[[nodiscard]] std::optional<std::string> owner_of(const Caller& caller);

/// Whether the caller may change this experiment. One without an owner is every user's.
[[nodiscard]] bool may_change(const Caller& caller, const ExperimentStatus& status);

/// Whether the caller may send an agent's Status.
[[nodiscard]] bool may_work(const Caller& caller);

/// The name or id of the experiment that a request is about, if it is about one.
[[nodiscard]] std::optional<std::string> experiment_named_by(const request::Any& request);

/// Refuses a request that is not for the caller's role, or that changes another's experiment.
Result<> authorize(const State& state, const Caller& caller, const request::Any& request);

/// What the audit log is to say if the request changes something. A client's own trials are left
/// out. Call it before the request is executed, which may delete its experiment.
[[nodiscard]] std::optional<AuditRecord> describe_for_audit(const State& state,
                                                            const Caller& caller,
                                                            const request::Any& request);

/// Hides the values of `env` in a written spec from a reader, since they are often secrets.
void hide_secrets_from(const Caller& caller, Value& spec);

}  // namespace tunemq::broker
