/// Works out the reply to each type of request.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "broker/core/queries/scans.hpp"
#include "broker/store.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

/// What the process around the leader knows, and clients ask for.
struct ServerInfo {
  request::Hello::Reply hello;
  request::GetLatencies::Reply latencies;
};

/// A request that has not been answered yet.
struct Call {
  std::string peer;
  Caller caller;
  std::int64_t id = 0;
  request::Any request;
  std::vector<std::string> experiments;  ///< Those that it names; its own comes first.
  Seconds deadline{};

  // What it has done in earlier turns.
  std::vector<std::string> stack_queries;
  std::optional<std::int64_t> results_seq;  ///< The results that its analysis must include.
  std::variant<std::monostate, ErrorScan, FrontScan> scan;
  ExperimentId scanned;  ///< Its name may pass to another experiment between two turns.
  /// Set once a command has taken effect. It gives the reply when the experiment has settled.
  std::function<std::optional<std::string>(bool overdue)> reply_when_settled;

  [[nodiscard]] bool is_overdue(const State& state) const {
    return state.now.monotonic >= deadline;
  }
};

/// Whether the request can change anything.
[[nodiscard]] bool is_command(const request::Any& request);

/// The frame of the call's reply, or nothing while it has to wait. A failure is the store's.
Result<std::optional<std::string>> make_reply(State& state, Store& store, const ServerInfo& info,
                                              Call& call);

}  // namespace tunemq::broker
