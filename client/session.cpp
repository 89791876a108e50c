#include "client/session.hpp"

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
constexpr Seconds kSlice{0.1};
/// A `hello` after this much silence tells a slow request from a dead broker or a standby.
constexpr Seconds kProbeAfter{1};
/// The silence after which the next address is tried. It doubles with each round of them, so that
/// an overloaded broker gets its answer through in the end.
constexpr Seconds kFirstSilence{2};
constexpr Seconds kLongestSilence{8};
constexpr Seconds kForEver{1e9};

}  // namespace

/// One request, from its first sending to its reply.
class Session::Exchange {
 public:
  Exchange(Session& session, Channel& channel, Patience patience, std::int64_t id,
           std::string frame)
      : session_(session),
        channel_(channel),
        patience_(patience),
        id_(id),
        frame_(std::move(frame)) {}

  Result<Document> run() {
    if (frame_.size() > limits::kMessageBytes) {
      return invalid("the request is larger than " + format_size(limits::kMessageBytes) +
                     "; send it in parts");
    }
    for (std::size_t tries = 1;; ++tries) {
      std::optional<Result<Document>> answer = try_broker();
      if (answer && (*answer || answer->failure().code != FailureCode::unreachable)) {
        set_connected(true);
        return *std::move(answer);
      }
      set_connected(false);
      if (answer) {
        excuse_ = answer->failure().message;
        session_.rest(2 * kSlice);
      }
      channel_ = {.broker = (channel_.broker + 1) % session_.brokers_.size()};
      if (tries % session_.brokers_.size() == 0) silence_ = std::min(2 * silence_, kLongestSilence);
    }
  }

 private:
  /// Empty if this broker is absent or has gone silent.
  std::optional<Result<Document>> try_broker() {
    if (!channel_.connection) {
      channel_.connection.emplace(value_or_throw(
          io::Connection::open(session_.brokers_[channel_.broker], session_.access_)));
    }
    const Seconds opened = io::monotonic_time();
    while (true) {
      check_limits();
      if (channel_.connection->send(frame_, kSlice)) return await_reply();
      if (io::monotonic_time() - opened > kFirstSilence) return std::nullopt;
    }
  }

  std::optional<Result<Document>> await_reply() {
    io::Connection& connection = *channel_.connection;
    const Seconds first_sent = io::monotonic_time();
    Seconds probed = first_sent;
    Seconds sent = first_sent;
    Seconds resend_after = kLongestHold + kProbeAfter;
    while (true) {
      std::array items{connection.pollable()};
      io::poll(items, kSlice);
      if (auto reply = take_reply()) return reply;
      check_limits();

      const Seconds now = io::monotonic_time();
      if (now - std::max(alive_, first_sent) > silence_) return std::nullopt;
      if (now - probed > kProbeAfter &&
          connection.send(seal(request::Hello{}, session_.next_id_++))) {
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
    while (auto frame = channel_.connection->receive()) {
      Envelope envelope = value_or_throw(open_envelope(*std::move(frame)));
      const bool ours = envelope.id == id_;
      Result<Document> reply = read_reply(std::move(envelope));
      if (ours) return reply;
      if (reply) alive_ = io::monotonic_time();
    }
    return std::nullopt;
  }

  void check_limits() {
    if (const auto refusal = channel_.connection->refusal()) throw_failure(*refusal);
    session_.check_cancelled();
    const Seconds now = io::monotonic_time();
    const Seconds limit = session_.limit_of(patience_);
    if (now - alive_ > limit) {
      if (!excuse_.empty()) throw UnreachableError(excuse_);
      throw UnreachableError("no broker answered at " + join(session_.brokers_, " or ") +
                             " within " + format_duration(limit) +
                             "; check the address, and that the broker and its Redis are up");
    }
    if (patience_ == Patience::call && now - started_ > session_.options_.deadline) {
      throw UnreachableError("the broker at " + session_.brokers_[channel_.broker] +
                             " did not finish the request within " +
                             format_duration(session_.options_.deadline));
    }
  }

  void set_connected(bool connected) {
    if (std::exchange(connected_, connected) != connected && session_.options_.on_connection) {
      session_.options_.on_connection(connected);
    }
  }

  Session& session_;
  Channel& channel_;
  Patience patience_;
  std::int64_t id_;
  std::string frame_;
  Seconds started_ = io::monotonic_time();
  Seconds alive_ = started_;  ///< When a broker last showed that it serves.
  Seconds silence_ = kFirstSilence;
  std::string excuse_;  ///< From a broker that answers but cannot serve.
  bool connected_ = true;
};

Session::Session(const std::string& brokers, ClientOptions options)
    : brokers_(value_or_throw(io::split_addresses(brokers))),
      options_(std::move(options)),
      access_(value_or_throw(io::load_client_access(options_.key_file))) {}

Document Session::exchange(std::int64_t id, std::string frame, Patience patience) {
  Channel channel{.broker = leader_};
  if (const std::scoped_lock lock{mutex_}; !idle_.empty()) {
    channel = std::move(idle_.back());
    idle_.pop_back();
  }
  // A call that throws takes its connection with it, so nothing that it queued is sent later.
  Result<Document> answer = Exchange{*this, channel, patience, id, std::move(frame)}.run();
  leader_ = channel.broker;
  const std::scoped_lock lock{mutex_};
  idle_.push_back(std::move(channel));
  return value_or_throw(std::move(answer));
}

io::BlobClient Session::blobs(Patience patience) const {
  std::vector<std::string> leader_first = brokers_;
  std::swap(leader_first.front(), leader_first[leader_]);
  return {std::move(leader_first), access_, limit_of(patience), options_.cancelled};
}

void Session::rest(Seconds duration) const {
  check_cancelled();
  std::this_thread::sleep_for(duration);
}

Seconds Session::limit_of(Patience patience) const {
  return patience == Patience::call ? options_.patience
                                    : options_.stream_patience.value_or(kForEver);
}

void Session::check_cancelled() const {
  if (options_.cancelled && options_.cancelled()) throw UnreachableError("the call was cancelled");
}

}  // namespace tunemq
