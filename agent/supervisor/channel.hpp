/// The socket between an agent and a supervisor, and between a supervisor and its fork server.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/supervisor/messages.hpp"
#include "io/files/fd.hpp"

namespace tunemq::supervisor {

/// One end of a Unix socket that carries whole messages, and descriptors with them.
class Channel {
 public:
  struct Packet {
    std::string bytes;
    std::vector<io::Fd> descriptors;
  };

  explicit Channel(io::Fd socket) : socket_(std::move(socket)) {}
  /// This end, and the descriptor for the other process.
  static Result<std::pair<Channel, io::Fd>> open();

  /// Waits only while the peer's queue is full.
  Result<> send(std::string_view bytes, std::span<const int> descriptors = {}) const;
  /// Never waits. Nothing if no message is there, or at end of file.
  [[nodiscard]] std::optional<Packet> receive();
  /// Whether the peer is so far behind that a message which can be left out should be.
  [[nodiscard]] bool congested() const;

  /// Whether `receive` has met the end of file.
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  io::Fd socket_;
  bool closed_ = false;
};

[[nodiscard]] std::string encode(const Request& request);
[[nodiscard]] std::string encode(const Event& event);
Result<Request> decode_request(std::string bytes);
Result<Event> decode_event(std::string bytes);

}  // namespace tunemq::supervisor
