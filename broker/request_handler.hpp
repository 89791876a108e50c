/// Serves clients' requests, and holds those that wait for something.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/store.hpp"
#include "io/net/socket.hpp"
#include "schemas/messages/requests.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::broker {

using Message = io::Listener::Message;

/// What the process around the leader knows, and clients ask for.
struct ServerInfo {
  request::Hello::Reply hello;
  request::GetLatencies::Reply latencies;
};

/// A failure from any method is the store's. A request's own failure is sent as its reply.
class RequestHandler {
 public:
  RequestHandler(State& state, Store& store, const ServerInfo& info)
      : state_(state), store_(store), info_(info) {}

  /// Executes a command at once, and keeps anything else for `serve_waiting`.
  Result<> receive(std::string peer, const Envelope& envelope);

  /// Answers the queries that can be answered now. Call it when all is committed.
  Result<> serve_waiting();

  /// To be sent only once all that came before them is committed.
  [[nodiscard]] std::vector<Message> take_replies() { return std::exchange(replies_, {}); }

  /// The monotonic time at which the next held reply is due.
  [[nodiscard]] std::optional<Seconds> next_deadline() const;

 private:
  struct Call {
    std::string peer;
    std::int64_t id = 0;
    request::Any request;
    Seconds deadline{};
    std::vector<std::string> stack_queries;
  };
  class ReplyMaker;

  /// Says whether the call is done with.
  Result<bool> serve(Call& call);

  State& state_;
  Store& store_;
  const ServerInfo& info_;
  std::vector<Call> waiting_;
  std::vector<Message> replies_;
};

}  // namespace tunemq::broker
