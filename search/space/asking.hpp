/// Parameters that a trial asks for while it runs: the answer that it gets, and how the space
/// grows.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schemas/messages/agent_messages.hpp"
#include "schemas/spec/space.hpp"

namespace tunemq::search {

/// The value for a trial that asks for `name` in `domain`. It is the proposal's value if that was
/// fixed or lies in the domain, else the one at the same quantile if both domains are ranges, and
/// else a draw from the trial's seed. So a retry, and every worker of a trial, gets the same.
[[nodiscard]] Value answer_ask(std::string_view name, const Domain& domain,
                               const Proposal* proposal, std::int64_t seed);

/// A domain that spans both, or nothing if `known` spans `asked` already. Where the two are of
/// different kinds, it is `asked`.
[[nodiscard]] std::optional<Domain> widen_to_span(const Domain& known, const Domain& asked);

}  // namespace tunemq::search
