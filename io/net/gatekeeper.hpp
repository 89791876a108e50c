/// Decides which keys may use a socket, knows whose each connection is, and closes the connections
/// of a key that is revoked. Only listener.cpp includes this.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "io/net/key_ring.hpp"
#include "io/net/zmq_support.hpp"

namespace tunemq::io {

/// Its thread answers libzmq's question "may this key in?" (ZAP, RFC 27), without which CURVE
/// admits any key, and looks at the folder of clients once a second. A context has one such
/// handler.
class Gatekeeper {
 public:
  enum class Agents : std::uint8_t { admitted, refused };

  struct Sender {
    Caller caller;
    /// Stands for the connection. A routing id does not: a peer may choose that of one that left.
    std::string pass;
  };
  static constexpr std::size_t kPassBytes = 2 * sizeof(std::uint64_t);

  /// Throws zmq::error_t.
  Gatekeeper(zmq::context_t& context, const std::string& clients, Agents agents);
  Gatekeeper(const Gatekeeper&) = delete;
  Gatekeeper& operator=(const Gatekeeper&) = delete;
  ~Gatekeeper() { context_->shutdown(); }

  /// Names a TCP port that the socket is bound to.
  void guard_port(int port);
  /// Who sent a message. Nobody, if its key is no longer admitted.
  [[nodiscard]] std::optional<Sender> identify(zmq::message_t& message);
  /// Whether the connection of a pass is still open.
  [[nodiscard]] static bool is_valid(std::string_view pass);

 private:
  struct KeyedConnection {
    std::uint64_t inode = 0;  ///< Tells it from later connections with the same descriptor.
    std::string key;
  };

  void serve();
  void answer(const std::vector<std::string>& request);

  // These need `mutex_` to be held.
  [[nodiscard]] std::optional<Caller> find_admitted(const std::string& key) const;
  void refresh();
  void hang_up(int fd, std::uint64_t inode) const;

  zmq::context_t* context_;
  Agents agents_;
  zmq::socket_t socket_;

  std::mutex mutex_;
  KeyRing ring_;
  std::set<int> ports_;
  std::map<int, KeyedConnection> connections_;  ///< By descriptor.

  std::jthread thread_;
};

}  // namespace tunemq::io
