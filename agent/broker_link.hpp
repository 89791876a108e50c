#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/poll_set.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// The agent's connection to one broker at a time. After a silence it tries the next address, or
/// the same one afresh.
class BrokerLink {
 public:
  static Result<BrokerLink> open(std::vector<std::string> addresses, io::ClientAccess access,
                                 Seconds now);

  /// One that cannot leave at once is tried again by `maintain`, until a later one replaces it.
  void send(const Status& status, Seconds now);
  [[nodiscard]] std::optional<Assignment> receive(Seconds now);
  /// Fails if the broker refuses this agent, which waiting would not mend.
  Result<> maintain(Seconds now);

  void watch(PollSet& poll_set) const { poll_set.add(connection_.pollable()); }
  /// How soon `maintain` should be called again.
  [[nodiscard]] Seconds poll_timeout(Seconds now) const;
  /// Whether the broker has missed its heartbeats, or its connection is closed.
  [[nodiscard]] bool away(Seconds now) const;
  [[nodiscard]] const std::string& address() const { return addresses_[current_]; }

 private:
  BrokerLink(std::vector<std::string> addresses, io::ClientAccess access, io::Connection connection,
             Seconds now);
  void flush(Seconds now);

  std::vector<std::string> addresses_;
  io::ClientAccess access_;
  std::size_t current_ = 0;
  io::Connection connection_;
  Seconds opened_at_;
  std::optional<Seconds> heard_at_;
  bool announced_ = false;  ///< That it is connected.
  bool warned_ = false;     ///< That it is not.
  std::string latest_;      ///< The last Status.
  std::optional<Seconds> unsent_since_;
};

}  // namespace tunemq::agent
