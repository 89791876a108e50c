/// Accepts connections, and gives each a thread. Handlers block on the broker and a stream lasts
/// for hours, so a pool would fill; an idle thread costs only a few pages of its stack.
#pragma once

#include <thread>

#include "gateway/http/connection.hpp"
#include "io/files/fd.hpp"
#include "io/net/address.hpp"

namespace tunemq::gateway {

struct ListeningSocket {
  /// Fails as `conflict` if the port is taken.
  static Result<ListeningSocket> open(const io::Address& address);

  io::Fd fd;
  io::Address address;  ///< With the port that it got.
  bool loopback = false;
  bool everywhere = false;  ///< On every interface.
};

class Server {
 public:
  Server(io::Fd listening, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Closes every connection, and waits for the handlers to return.
  ~Server() { stop_.signal(); }

 private:
  void accept_connections() const;

  io::Fd listening_;
  Handler handler_;
  io::Wakeup stop_;
  std::jthread acceptor_;
};

}  // namespace tunemq::gateway
