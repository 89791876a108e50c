/// Answers the requests that read a page of one of the store's streams: an experiment's events, the
/// results feed or the audit log. Each gives what `make_reply` does.
#pragma once

#include <optional>
#include <string>

#include "broker/replies.hpp"

namespace tunemq::broker {

Result<std::optional<std::string>> read_page(State& state, Journal& journal, const Call& call,
                                             const request::ReadEvents& read);
Result<std::optional<std::string>> read_page(State& state, Journal& journal, const Call& call,
                                             const request::ReadResults& read);
Result<std::optional<std::string>> read_page(State& state, Journal& journal, const Call& call,
                                             const request::ReadAudit& read);

}  // namespace tunemq::broker
