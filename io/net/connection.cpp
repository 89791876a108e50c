/// Connection, and how it tells why a handshake failed.
#include <fmt/format.h>

#include <atomic>
#include <cstring>
#include <mutex>

#include "io/clock.hpp"
#include "io/net/socket.hpp"
#include "io/net/zmq_support.hpp"
#include "schemas/base/limits.hpp"

namespace tunemq::io {
namespace {

using namespace std::chrono_literals;

/// The first retry is quick, for a local broker that is about to bind.
constexpr int kFirstRetryMilliseconds = 10;
constexpr int kLastRetryMilliseconds = 500;
/// A connection over TCP takes three sockets, so libzmq's default would allow a program only 341.
constexpr int kMaxSockets = 8192;
constexpr Seconds kProbeTimeout = 1s;
constexpr Seconds kRefusalCheckInterval = 50ms;

/// How the latest handshake went.
enum class Handshake : std::uint8_t {
  fine,           ///< It succeeded, or there was none.
  cut_off,        ///< The other side hung up, as a proxy does whose broker is down.
  key_refused,    ///< The broker does not admit our key.
  other_broker,   ///< The broker cannot read what we encrypt for it.
  other_security  ///< Only one side uses keys.
};

/// All connections share one context, since each costs two threads. Its last holder destroys it,
/// and waits there until the last messages are sent.
std::shared_ptr<zmq::context_t> common_context() {
  static std::mutex mutex;
  static std::weak_ptr<zmq::context_t> current;
  const std::scoped_lock lock{mutex};
  auto context = current.lock();
  if (!context) current = context = std::make_shared<zmq::context_t>(1, kMaxSockets);
  return context;
}

void connect(zmq::socket_t& socket, const Address& address) {
  socket.set(zmq::sockopt::ipv6, address.host.find(':') != std::string::npos);
  socket.connect(address.text());
}

/// The security mechanism that a ZeroMQ server names in its greeting (RFC 23): "NULL" or "CURVE".
/// Empty if nothing there greets us.
std::string probe_mechanism(zmq::context_t& context, const Address& address) {
  constexpr std::string_view kSignatureAndVersion{"\xff\0\0\0\0\0\0\0\1\x7f\3", 11};
  constexpr std::size_t kMechanismAt = 12;
  constexpr std::size_t kMechanismEnd = 32;

  zmq::socket_t raw{context, zmq::socket_type::stream};
  raw.set(zmq::sockopt::linger, 0);
  connect(raw, address);
  std::string greeting;
  bool connected = false;
  while (greeting.size() < kMechanismEnd && wait_for(raw, ZMQ_POLLIN, kProbeTimeout)) {
    const auto peer = receive_part(raw);
    const auto bytes = receive_part(raw);
    if (!peer || !bytes) break;
    greeting += bytes->to_string_view();
    if (!bytes->empty()) continue;
    if (std::exchange(connected, true)) break;  // An empty part marks each end of a connection.
    if (send_part(raw, peer->to_string_view(), true)) send_part(raw, kSignatureAndVersion);
  }
  if (greeting.size() < kMechanismEnd || greeting.front() != kSignatureAndVersion.front())
    return "";
  return greeting.c_str() + kMechanismAt;
}

}  // namespace

struct Connection::State {
  /// Throws zmq::error_t.
  State(Address where, const ClientAccess& access)
      : address(std::move(where)),
        keyed(access.keys && !address.is_unix()),
        socket(make_socket(*context, zmq::socket_type::dealer)) {
    // Nothing queues up for a broker that is away, to arrive stale when it is back.
    socket.set(zmq::sockopt::immediate, true);
    socket.set(zmq::sockopt::reconnect_ivl, kFirstRetryMilliseconds);
    socket.set(zmq::sockopt::reconnect_ivl_max, kLastRetryMilliseconds);
    if (keyed) {
      socket.set(zmq::sockopt::curve_serverkey, access.keys->broker);
      socket.set(zmq::sockopt::curve_publickey, access.keys->own.public_key);
      socket.set(zmq::sockopt::curve_secretkey, access.keys->own.secret_key);
    }
    if (!address.is_unix()) watch_handshakes();
    connect(socket, address);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  // libzmq's thread would block on an event that has no reader.
  ~State() { ::zmq_socket_monitor(socket.handle(), nullptr, 0); }

  void watch_handshakes() {
    static std::atomic<std::uint64_t> count = 0;
    const std::string name = "inproc://handshakes-" + std::to_string(++count);
    events = zmq::socket_t{*context, zmq::socket_type::pair};
    events.set(zmq::sockopt::linger, 0);
    events.set(zmq::sockopt::rcvhwm, 0);
    if (::zmq_socket_monitor(socket.handle(), name.c_str(),
                             ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                                 ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                                 ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL) != 0) {
      throw zmq::error_t();
    }
    events.connect(name);
  }

  void read_events() {
    while (const auto part = events ? receive_part(events) : std::nullopt) {
      skip_rest(events, *part);
      std::uint16_t event = 0;
      std::memcpy(&event, part->data(), sizeof event);
      if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
        handshake = Handshake::fine;
      } else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
        handshake = Handshake::key_refused;
      } else if (handshake == Handshake::fine) {
        handshake = Handshake::cut_off;
      }
    }
  }

  /// A broker with other keys, or with none, just hangs up. So does a proxy in front of one that
  /// is restarting, which is no refusal. Only a look at the greeting tells them apart.
  void explain_cut_off() {
    if (monotonic_time() < next_probe) return;
    const std::string mechanism = probe_mechanism(*context, address);
    next_probe = monotonic_time() + kProbeTimeout;
    if (mechanism == (keyed ? "NULL" : "CURVE")) {
      handshake = Handshake::other_security;
    } else if (mechanism == "CURVE") {
      // The broker may have come up just now, so it gets one more handshake.
      read_events();
      if (handshake != Handshake::cut_off || !wait_for(events, ZMQ_POLLIN, 2 * kProbeTimeout)) {
        return;
      }
      read_events();
      if (handshake == Handshake::cut_off) handshake = Handshake::other_broker;
    } else {
      handshake = Handshake::fine;  // Nothing more can be learnt until the next hang-up.
    }
  }

  [[nodiscard]] std::optional<Failure> describe() const {
    const auto denied = [this](const char* reason) {
      return Failure{FailureCode::denied,
                     fmt::format("the broker at {} {}", address.text(), reason)};
    };
    switch (handshake) {
      case Handshake::key_refused:
        return denied(
            "does not admit this key; it was revoked, or is not from `tunemq keygen DIR --client "
            "NAME` in the broker's key folder");
      case Handshake::other_broker:
        return denied(
            "is not the one that this key file was made for; get a key file from its own key "
            "folder");
      case Handshake::other_security:
        return denied(keyed ? "uses no keys, so it cannot prove who it is; leave out --key and "
                              "TUNEMQ_KEY, or start it with --keys DIR"
                            : "needs a key; pass --key FILE or set TUNEMQ_KEY");
      default:
        return std::nullopt;
    }
  }

  Address address;
  bool keyed;
  std::shared_ptr<zmq::context_t> context = common_context();
  zmq::socket_t socket;
  zmq::socket_t events;
  Handshake handshake = Handshake::fine;
  Seconds next_probe{0};
};

Result<Connection> Connection::open(const std::string& address, const ClientAccess& access) {
  auto parsed = parse_address(address);
  if (!parsed) return parsed.failure();
  try {
    return Connection{std::make_unique<State>(*std::move(parsed), access)};
  } catch (const zmq::error_t& error) {
    return Failure{error.num() == EINVAL ? FailureCode::invalid : FailureCode::system,
                   fmt::format("cannot connect to {}: {}", address, error.what())};
  }
}

Connection::Connection(std::unique_ptr<State> state) : state_(std::move(state)) {}
Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;
Connection::~Connection() = default;

bool Connection::send(std::string_view frame, Seconds timeout) {
  if (frame.size() > limits::kMessageBytes) return false;
  const Seconds deadline = monotonic_time() + timeout;
  while (!send_part(state_->socket, frame)) {
    state_->read_events();
    const Seconds left = deadline - monotonic_time();
    if (left <= 0s || refusal()) return false;
    wait_for(state_->socket, ZMQ_POLLOUT, std::min(left, kRefusalCheckInterval));
  }
  return true;
}

std::optional<std::string> Connection::receive() {
  const auto frame = receive_part(state_->socket);
  if (!frame) return std::nullopt;
  skip_rest(state_->socket, *frame);
  return frame->to_string();
}

std::optional<Failure> Connection::refusal() {
  state_->read_events();
  try {
    if (state_->handshake == Handshake::cut_off) state_->explain_cut_off();
  } catch (const zmq::error_t&) {
    return std::nullopt;  // With no socket free for the probe, the cause stays unknown.
  }
  return state_->describe();
}

Pollable Connection::pollable() const { return {.socket = state_->socket.handle()}; }

}  // namespace tunemq::io
