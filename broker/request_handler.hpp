/// Serves clients' requests, and holds those that wait for something.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/replies.hpp"
#include "io/net/socket.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::broker {

using Message = io::Listener::Message;

/// A failure from any method is the store's. A request's own failure is sent as its reply.
class RequestHandler {
 public:
  RequestHandler(State& state, Store& store, const ServerInfo& info)
      : state_(state), store_(store), info_(info) {}

  /// Executes a command at once, and keeps anything else for `serve_waiting`.
  Result<> receive(std::string peer, const Caller& caller, const Envelope& envelope);

  /// Answers the requests that can be answered now. Says whether any wants another turn at once.
  Result<bool> serve_waiting();

  /// To be sent only once all that came before them is committed.
  [[nodiscard]] std::vector<Message> take_replies() { return std::exchange(replies_, {}); }

  /// The monotonic time at which the next held reply is due.
  [[nodiscard]] std::optional<Seconds> next_deadline() const;

 private:
  /// Says whether all that the call needs is in memory, and not in the middle of long work.
  Result<bool> prepare(const Call& call);
  /// Says whether the call is done with.
  Result<bool> serve(Call& call);

  State& state_;
  Store& store_;
  const ServerInfo& info_;
  std::vector<Call> waiting_;
  std::vector<Message> replies_;
};

}  // namespace tunemq::broker
