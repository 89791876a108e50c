#include "client/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <thread>

#include "io/clock.hpp"
#include "io/net/address.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq {
namespace {

/// How often a waiting call looks at its deadlines.
constexpr Seconds kCheckInterval{0.1};
/// After this much silence the client sends a `hello`. An answer shows that the request is only
/// slow, since a dead broker gives none, and a standby none or a refusal.
constexpr Seconds kProbeAfter{1};
/// The silence after which the next address is tried. It doubles with each round of them, so that
/// an overloaded broker gets its answer through in the end.
constexpr Seconds kFirstSilenceLimit{2};
constexpr Seconds kLongestSilenceLimit{8};
constexpr Seconds kForEver{1e9};

/// How the refusal of a standby starts.
constexpr std::string_view kStandingBy = "standing by";

ClientOptions with_stop_in_cancelled(ClientOptions options, std::stop_token stop) {
  options.cancelled = [earlier = std::move(options.cancelled), stop = std::move(stop)] {
    return stop.stop_requested() || (earlier && earlier());
  };
  return options;
}

}  // namespace

/// One request, from its first sending to its reply.
class Session::PendingRequest {
 public:
  PendingRequest(Session& session, BrokerSocket& socket, RequestKind kind, std::int64_t id,
                 std::string frame)
      : session_(session), socket_(socket), kind_(kind), id_(id), frame_(std::move(frame)) {}

  Result<Document> run() {
    if (frame_.size() > limits::kMessageBytes) {
      return invalid(fmt::format("the request is larger than {}; send it in parts",
                                 format_size(limits::kMessageBytes)));
    }
    for (std::size_t tries = 1;; ++tries) {
      std::optional<Result<Document>> answer = try_broker();
      if (answer && (*answer || answer->failure().code != FailureCode::unreachable)) {
        set_connected(true);
        return *std::move(answer);
      }
      const bool ends_round = tries % session_.brokers_.size() == 0;
      const bool is_standby = answer && answer->failure().message.starts_with(kStandingBy);
      // What a leader refused with says more than that another broker stands by.
      if (answer && (!is_standby || last_refusal_.empty()))
        last_refusal_ = answer->failure().message;
      // A standby is no sign of trouble until every address has been tried.
      if (!is_standby || ends_round) {
        set_connected(false);
        if (answer) session_.sleep(2 * kCheckInterval);
      }
      socket_ = {.broker = (socket_.broker + 1) % session_.brokers_.size()};
      if (ends_round) silence_limit_ = std::min(2 * silence_limit_, kLongestSilenceLimit);
    }
  }

 private:
  /// Sends the request to the present broker. Returns nothing if that one is absent or goes silent.
  std::optional<Result<Document>> try_broker() {
    if (!socket_.connection) {
      socket_.connection.emplace(value_or_throw(
          io::Connection::open(session_.brokers_[socket_.broker], session_.access_)));
    }
    const Seconds opened = io::monotonic_time();
    while (true) {
      check_limits();
      if (socket_.connection->send(frame_, kCheckInterval)) return await_reply();
      if (io::monotonic_time() - opened > kFirstSilenceLimit) return std::nullopt;
    }
  }

  std::optional<Result<Document>> await_reply() {
    io::Connection& connection = *socket_.connection;
    const Seconds first_sent = io::monotonic_time();
    Seconds probed = first_sent;
    Seconds sent = first_sent;
    Seconds resend_after = kLongestPoll + kProbeAfter;
    while (true) {
      std::array items{connection.pollable()};
      io::poll(items, kCheckInterval);
      if (auto reply = take_reply()) return reply;
      check_limits();

      const Seconds now = io::monotonic_time();
      if (now - std::max(last_heard_, first_sent) > silence_limit_) return std::nullopt;
      if (now - probed > kProbeAfter &&
          connection.send(encode_message(request::Hello{}, session_.next_id_++))) {
        probed = now;
      }
      // The broker that answers the probes may have started after the request was sent.
      if (now - sent > resend_after && connection.send(frame_)) {
        sent = now;
        resend_after *= 2;
      }
    }
  }

  std::optional<Result<Document>> take_reply() {
    while (auto frame = socket_.connection->receive()) {
      Envelope envelope = value_or_throw(open_envelope(*std::move(frame)));
      const bool ours = envelope.id == id_;
      Result<Document> reply = read_reply(std::move(envelope));
      if (ours) return reply;
      if (reply) last_heard_ = io::monotonic_time();
    }
    return std::nullopt;
  }

  void check_limits() {
    if (const auto refusal = socket_.connection->refusal()) throw_failure(*refusal);
    session_.check_cancelled();
    const Seconds now = io::monotonic_time();
    const Seconds limit = session_.patience_for(kind_);
    if (now - last_heard_ > limit) {
      if (!last_refusal_.empty()) throw UnreachableError(last_refusal_);
      throw UnreachableError(
          fmt::format("no broker answered at {} within {}; check the address, and that the broker "
                      "and its Redis are up",
                      join(session_.brokers_, " or "), format_duration(limit)));
    }
    if (kind_ == RequestKind::call && now - started_ > session_.options_.deadline) {
      throw UnreachableError(fmt::format("the broker at {} did not finish the request within {}",
                                         session_.brokers_[socket_.broker],
                                         format_duration(session_.options_.deadline)));
    }
  }

  void set_connected(bool connected) {
    if (std::exchange(connected_, connected) != connected && session_.options_.on_connection) {
      session_.options_.on_connection(connected);
    }
  }

  Session& session_;
  BrokerSocket& socket_;
  RequestKind kind_;
  std::int64_t id_;
  std::string frame_;
  Seconds started_ = io::monotonic_time();
  Seconds last_heard_ = started_;  ///< When a broker last answered a probe.
  Seconds silence_limit_ = kFirstSilenceLimit;
  std::string last_refusal_;  ///< The message of the last broker that answered `unreachable`.
  bool connected_ = true;
};

Session::Session(const std::string& brokers, const ClientOptions& options)
    : brokers_(value_or_throw(io::split_addresses(brokers))),
      options_(with_stop_in_cancelled(options, options.stop_token)),
      access_(value_or_throw(io::load_client_access(options_.key_file))) {}

Session::Session(const Session& other, std::stop_token stop)
    : brokers_(other.brokers_),
      options_(with_stop_in_cancelled(other.options_, std::move(stop))),
      access_(other.access_),
      leader_(other.leader_.load()) {}

Document Session::send_and_wait(std::int64_t id, std::string frame, RequestKind kind) {
  BrokerSocket socket{.broker = leader_};
  if (const std::scoped_lock lock{mutex_}; !idle_.empty()) {
    socket = std::move(idle_.back());
    idle_.pop_back();
  }
  // If the request throws, its socket is closed, so nothing that it queued is sent later.
  Result<Document> answer = PendingRequest{*this, socket, kind, id, std::move(frame)}.run();
  leader_ = socket.broker;
  const std::scoped_lock lock{mutex_};
  idle_.push_back(std::move(socket));
  return value_or_throw(std::move(answer));
}

io::BlobClient Session::blobs(RequestKind kind) const {
  std::vector<std::string> leader_first = brokers_;
  std::swap(leader_first.front(), leader_first[leader_]);
  return {std::move(leader_first), access_, patience_for(kind), options_.cancelled};
}

void Session::sleep(Seconds duration) const {
  check_cancelled();
  std::this_thread::sleep_for(duration);
}

Seconds Session::patience_for(RequestKind kind) const {
  return kind == RequestKind::call ? options_.patience
                                   : options_.stream_patience.value_or(kForEver);
}

void Session::check_cancelled() const {
  if (options_.cancelled()) throw CancelledError();
}

}  // namespace tunemq
