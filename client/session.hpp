/// Carries requests to whichever of the brokers answers, and sends them again until one does.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/blobs/blob_client.hpp"
#include "io/net/socket.hpp"
#include "schemas/messages/wire.hpp"
#include "tunemq/client.hpp"

namespace tunemq {

/// The longest that a broker is asked to delay a reply until there is news (a long poll). A broker
/// that restarts forgets such requests, so this also bounds how late a stream notices the restart.
inline constexpr Seconds kLongestPoll{2};

/// Decides how long a request is retried: a `call` for ClientOptions::patience, and one step of a
/// `stream` for ClientOptions::stream_patience.
enum class RequestKind : std::uint8_t { call, stream };

/// Shared by a Client and all its Experiment handles. Any number of threads may use it.
class Session {
 public:
  Session(const std::string& brokers, const ClientOptions& options);
  /// A session with the same brokers and options, which `stop` cancels too.
  Session(const Session& other, std::stop_token stop);

  template <class Request>
  typename Request::Reply call(const Request& request, RequestKind kind = RequestKind::call) {
    const std::int64_t id = next_id_++;
    const Document reply = send_and_wait(id, encode_message(request, id), kind);
    return value_or_throw(decode<typename Request::Reply>(reply.root()));
  }

  [[nodiscard]] io::BlobClient blobs(RequestKind kind = RequestKind::call) const;
  /// As value_or_throw, for what a call of `blobs` gave. It throws CancelledError where that is
  /// due.
  template <class AnyResult>
  auto value_of(AnyResult&& result) const {
    if (!result) check_cancelled();
    return value_or_throw(std::forward<AnyResult>(result));
  }
  [[nodiscard]] const ClientOptions& options() const { return options_; }
  [[nodiscard]] const std::vector<std::string>& brokers() const { return brokers_; }
  /// Sleeps, unless the caller has cancelled the call.
  void sleep(Seconds duration) const;

 private:
  class PendingRequest;

  /// A connection to one broker. Each call in progress has its own.
  struct BrokerSocket {
    std::size_t broker = 0;
    std::optional<io::Connection> connection;
  };

  Document send_and_wait(std::int64_t id, std::string frame, RequestKind kind);
  [[nodiscard]] Seconds patience_for(RequestKind kind) const;
  void check_cancelled() const;

  std::vector<std::string> brokers_;
  ClientOptions options_;  ///< Its `cancelled` also looks at its `stop_token`.
  io::ClientAccess access_;
  std::atomic<std::int64_t> next_id_ = 1;
  std::atomic<std::size_t> leader_ = 0;  ///< The broker that answered last.
  std::mutex mutex_;
  std::vector<BrokerSocket> idle_;
};

}  // namespace tunemq
