/// ZeroMQ sockets with safe options set. Only `poll` blocks, and nothing throws.
/// A socket belongs to one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/net/address.hpp"
#include "io/net/keys.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/units.hpp"
#include "schemas/messages/fleet_records.hpp"

namespace tunemq::io {

/// A socket or a file descriptor to wait for. `poll` sets `readable`, at end of file too.
struct Pollable {
  void* socket = nullptr;
  int fd = -1;
  bool readable = false;
};

/// Returns when one is readable or at the timeout, and sooner for a signal or for an internal
/// event of a socket.
void poll(std::span<Pollable> items, Seconds timeout);

/// A ROUTER: the broker's side. With keys, a peer that is revoked loses its connection.
class Listener {
 public:
  struct Message {
    std::string peer;  ///< Opaque; pass it to `send`.
    std::string frame;
    Caller caller;  ///< Of a message that was received.
  };

  static Result<Listener> open(const ServerAccess& access);
  Listener(Listener&& other) noexcept;
  Listener& operator=(Listener&& other) noexcept;
  ~Listener();

  /// Binds one more `tcp://` or `ipc://` address and returns it, with a port of `*` filled in.
  /// Unix sockets need no keys.
  Result<std::string> bind(const std::string& address);
  [[nodiscard]] std::optional<Message> receive();
  /// False if the peer is gone or too slow; the frame is then dropped.
  bool send(const std::string& peer, std::string_view frame);
  [[nodiscard]] Pollable pollable() const;

 private:
  struct State;
  explicit Listener(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// A DEALER to one address: the side of an agent or a client. It connects and reconnects in the
/// background. Replace one that has been silent for long: libzmq does not always recover.
class Connection {
 public:
  static Result<Connection> open(const std::string& address, const ClientAccess& access);
  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;
  ~Connection();

  /// Waits up to `timeout` for the connection. False if the frame could not be queued.
  bool send(std::string_view frame, Seconds timeout = Seconds{0});
  [[nodiscard]] std::optional<std::string> receive();
  /// Set once the handshake has failed over keys; the message says what to do. Where the other
  /// side hung up without a word, this takes a few round trips to find out why.
  [[nodiscard]] std::optional<Failure> refusal();
  [[nodiscard]] Pollable pollable() const;

 private:
  struct State;
  explicit Connection(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// A PUB socket, which drops what a slow subscriber cannot take. It admits no key of an agent.
class Publisher {
 public:
  static Result<Publisher> open(const std::string& address, const ServerAccess& access);
  Publisher(Publisher&& other) noexcept;
  Publisher& operator=(Publisher&& other) noexcept;
  ~Publisher();

  /// As bound, with a port of `*` filled in.
  [[nodiscard]] const std::string& address() const;
  /// Sends a message of two parts.
  void publish(std::string_view topic, std::string_view frame);

 private:
  struct State;
  explicit Publisher(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace tunemq::io
