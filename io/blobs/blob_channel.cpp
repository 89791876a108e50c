#include "io/blobs/blob_channel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/clock.hpp"
#include "schemas/base/text.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::io {
namespace {

using namespace std::chrono_literals;

constexpr Seconds kFirstAnswerTimeout = 3s;
constexpr Seconds kRetryPause = 200ms;
/// The longest wait between looks at `cancelled`.
constexpr Seconds kCancelCheckPeriod = 20ms;

Failure unreachable(std::string message) { return {FailureCode::unreachable, std::move(message)}; }

/// One of the brokers that may lead.
struct Candidate {
  std::string address;
  Connection connection;
  Seconds next_question{};

  std::optional<Result<Document>> hello() {
    if (monotonic_time() >= next_question &&
        connection.send(encode_message(request::Hello{}, 1), kCancelCheckPeriod)) {
      next_question = Seconds::max();
    }
    const auto frame = connection.receive();
    if (!frame) return std::nullopt;
    next_question = monotonic_time() + kRetryPause;  // A standby refuses, but may take over soon.
    auto envelope = open_envelope(*frame);
    return envelope ? read_reply(*std::move(envelope)) : envelope.failure();
  }
};

/// The reason, if every broker has refused our key.
std::optional<Failure> refusal_by_all(std::vector<Candidate>& candidates) {
  std::optional<Failure> refusal;
  for (Candidate& candidate : candidates) {
    refusal = candidate.connection.refusal();
    if (!refusal) break;
  }
  return refusal;
}

}  // namespace

BlobChannel::BlobChannel(std::vector<std::string> brokers, ClientAccess access, Seconds timeout,
                         std::function<bool()> cancelled)
    : brokers_(std::move(brokers)),
      access_(std::move(access)),
      timeout_(timeout),
      cancelled_(std::move(cancelled)),
      answer_timeout_(kFirstAnswerTimeout) {}

void BlobChannel::reset() {
  requests_.clear();
  answer_timeout_ = kFirstAnswerTimeout;
}

Result<Document> BlobChannel::take() {
  ensure(!requests_.empty(), "a request is pending");
  const Seconds deadline = monotonic_time() + timeout_;
  while (true) {
    Result<Document> answer = try_until(std::min(deadline, monotonic_time() + answer_timeout_));
    if (answer || answer.failure().code != FailureCode::unreachable) {
      requests_.pop_front();
      return answer;
    }
    socket_.reset();
    if (cancelled()) return unreachable("the transfer was cancelled");
    // A try with next to no time would only hide the reason why this one failed.
    if (monotonic_time() + (2 * kRetryPause) >= deadline) return answer;
    requests_.front().answer.reset();
    poll({}, kRetryPause);
  }
}

Result<Document> BlobChannel::try_until(Seconds deadline) {
  if (!socket_) {
    if (auto connected = connect(deadline); !connected) return connected.failure();
    for (Request& request : requests_) request.sent = request.answer.has_value();
  }
  Request& oldest = requests_.front();
  while (!oldest.answer && monotonic_time() < deadline && !cancelled()) {
    send_and_receive();
    if (const auto refusal = oldest.sent ? std::nullopt : socket_->refusal()) {
      socket_.reset();
      return *refusal;
    }
  }
  if (oldest.answer) return *std::move(oldest.answer);
  if (!oldest.sent) {
    return unreachable(
        fmt::format("cannot reach the broker's blob socket at {}; if a firewall or a container is "
                    "in between, give the broker a fixed --blob-port and open it",
                    address_));
  }
  answer_timeout_ *= 2;  // The link or the store may only be slow.
  return unreachable("no answer from the broker's blob socket at " + address_);
}

void BlobChannel::send_and_receive() {
  for (Request& request : requests_) {
    if (!request.sent) request.sent = socket_->send(request.frame, kCancelCheckPeriod);
    if (!request.sent) break;
  }
  std::array items{socket_->pollable()};
  poll(items, requests_.front().sent ? kCancelCheckPeriod : 0s);
  while (auto frame = socket_->receive()) {
    auto envelope = open_envelope(*std::move(frame));
    if (!envelope) continue;
    const auto request = std::ranges::find(requests_, envelope->id, &Request::id);
    if (request != requests_.end()) request->answer = read_reply(*std::move(envelope));
  }
}

Result<> BlobChannel::connect(Seconds deadline) {
  std::vector<Candidate> candidates;
  std::vector<Pollable> items;
  for (const std::string& broker : brokers_) {
    auto connection = Connection::open(broker, access_);
    if (!connection) return connection.failure();
    items.push_back(connection->pollable());
    candidates.push_back({broker, *std::move(connection)});
  }

  Failure failure = unreachable("no answer from a broker at " + join(brokers_, " or "));
  while (monotonic_time() < deadline && !cancelled()) {
    for (Candidate& candidate : candidates) {
      const auto hello = candidate.hello();
      if (!hello) continue;
      if (*hello) return open_blob_socket(candidate.address, **hello);
      failure = hello->failure();
      if (failure.code != FailureCode::unreachable) return failure;
    }
    if (auto refusal = refusal_by_all(candidates)) return *std::move(refusal);
    poll(items, kCancelCheckPeriod);
  }
  return failure;
}

Result<> BlobChannel::open_blob_socket(const std::string& broker, const Document& hello) {
  const auto reply = decode<request::Hello::Reply>(hello.root());
  if (!reply) return reply.failure();
  const Address reached = *parse_address(broker);
  const bool local = (reached.is_unix() && !reply->local_blobs.empty()) || reply->blobs.empty();
  auto address = parse_address(local ? reply->local_blobs : reply->blobs);
  if (!address) return address.failure();
  if (address->host == "*") address->host = reached.is_unix() ? "127.0.0.1" : reached.host;

  address_ = address->text();
  auto connection = Connection::open(address_, access_);
  if (!connection) return connection.failure();
  socket_ = *std::move(connection);
  return {};
}

}  // namespace tunemq::io
