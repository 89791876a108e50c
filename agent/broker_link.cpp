#include "agent/broker_link.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/log.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::agent {
namespace {

constexpr Seconds kBrokerTimeout = 3 * kHeartbeat;
/// A connection that takes no message for this long counts as closed.
constexpr Seconds kSendTimeout{0.5};

}  // namespace

Result<BrokerLink> BrokerLink::open(std::vector<std::string> addresses, io::ClientAccess access,
                                    Seconds now) {
  auto connection = io::Connection::open(addresses.front(), access);
  if (!connection) return connection.failure();
  return BrokerLink{std::move(addresses), std::move(access), *std::move(connection), now};
}

BrokerLink::BrokerLink(std::vector<std::string> addresses, io::ClientAccess access,
                       io::Connection connection, Seconds now)
    : addresses_(std::move(addresses)),
      access_(std::move(access)),
      connection_(std::move(connection)),
      opened_at_(now) {}

void BrokerLink::send(const Status& status, Seconds now) {
  latest_ = encode_message(status);
  flush(now);
}

void BrokerLink::flush(Seconds now) {
  if (connection_.send(latest_)) {
    unsent_since_.reset();
  } else if (!unsent_since_) {
    unsent_since_ = now;
  }
}

void BrokerLink::warn(const std::string& message) {
  if (std::exchange(last_warning_, message) != message) io::log_warning(message);
}

std::optional<ReceivedAssignment> BrokerLink::receive(Seconds now) {
  while (auto frame = connection_.receive()) {
    auto envelope = open_envelope(*std::move(frame));
    if (envelope && envelope->type != Assignment::kType) {
      // A standby says that it does not lead, which counts as silence.
      const auto reply = read_reply(*std::move(envelope));
      if (!reply && reply.failure().code != FailureCode::unreachable) {
        warn(fmt::format("the broker at {} says: {}", address(), reply.failure().message));
      }
      continue;
    }
    auto received =
        envelope ? read_assignment_in_parts(envelope->message.root()) : envelope.failure();
    if (!received) {
      fault_ =
          fmt::format("cannot read a message from {}: {}", address(), received.failure().message);
      warn(*fault_);
      continue;
    }
    fault_.reset();
    const auto& [workers, plans] = received->unreadable;
    if (!workers.empty()) warn(workers.begin()->second);
    if (!plans.empty()) warn(plans.begin()->second);
    heard_at_ = now;
    logged_silence_ = false;
    if (!std::exchange(logged_connection_, true)) io::log_info("connected to " + address());
    return *std::move(received);
  }
  return std::nullopt;
}

Result<> BrokerLink::maintain(Seconds now) {
  const bool silent = now - std::max(opened_at_, heard_at_.value_or(opened_at_)) >= kBrokerTimeout;
  if (silent || unsent_since_) {
    if (auto refusal = connection_.refusal()) return *std::move(refusal);
  }
  if (silent) {
    logged_connection_ = false;
    if (!std::exchange(logged_silence_, true)) {
      io::log_info(fmt::format("no answer from the broker at {}; still trying", address()));
    }
    current_ = (current_ + 1) % addresses_.size();
    opened_at_ = now;
    if (auto connection = io::Connection::open(address(), access_)) {
      connection_ = *std::move(connection);
    }
  }
  if (silent || unsent_since_) flush(now);
  return {};
}

Seconds BrokerLink::poll_timeout(Seconds now) const {
  if (!unsent_since_) return kHeartbeat;
  // The first retries are quick, since a new connection is usually ready within a millisecond.
  return std::clamp((now - *unsent_since_) / 4, Seconds{0.001}, Seconds{0.1});
}

bool BrokerLink::away(Seconds now) const {
  return !heard_at_ || now - *heard_at_ >= kBrokerTimeout ||
         (unsent_since_ && now - *unsent_since_ >= kSendTimeout);
}

}  // namespace tunemq::agent
