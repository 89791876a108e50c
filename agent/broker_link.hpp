/// The agent's connection to its broker. When the broker stops answering, it tries the next
/// address, or connects to the same one again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/core/assignment_reader.hpp"
#include "agent/poll_set.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

class BrokerLink {
 public:
  static Result<BrokerLink> open(std::vector<std::string> addresses, io::ClientAccess access,
                                 Seconds now);

  /// If it cannot be sent now, maintain() tries again until a later Status replaces it.
  void send(const Status& status, Seconds now);
  [[nodiscard]] std::optional<ReceivedAssignment> receive(Seconds now);
  /// Reconnects and resends as needed. Fails if the broker refuses this agent's key.
  Result<> maintain(Seconds now);

  void watch(PollSet& poll_set) const { poll_set.add(connection_.pollable()); }
  /// How soon `maintain` should be called again.
  [[nodiscard]] Seconds poll_timeout(Seconds now) const;
  /// Whether the broker has missed its heartbeats, or its connection is closed.
  [[nodiscard]] bool away(Seconds now) const;
  /// Why the broker's latest message could not be read, if it could not.
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }
  [[nodiscard]] const std::string& address() const { return addresses_[current_]; }

 private:
  BrokerLink(std::vector<std::string> addresses, io::ClientAccess access, io::Connection connection,
             Seconds now);
  void flush(Seconds now);
  /// Logs it unless it was the last one logged, since the broker repeats each message.
  void warn(const std::string& message);

  std::vector<std::string> addresses_;
  io::ClientAccess access_;
  std::size_t current_ = 0;
  io::Connection connection_;
  Seconds opened_at_;
  std::optional<Seconds> heard_at_;
  bool logged_connection_ = false;
  bool logged_silence_ = false;
  std::string last_warning_;
  std::optional<std::string> fault_;
  std::string latest_;  ///< The last Status, encoded.
  std::optional<Seconds> unsent_since_;
};

}  // namespace tunemq::agent
