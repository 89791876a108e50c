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

/// The longest that a broker is asked to hold a reply. A restart forgets held requests, so this
/// also bounds how late a stream notices one.
inline constexpr Seconds kLongestHold{2};

/// Which of the options' two patiences a request has.
enum class Patience : std::uint8_t { call, stream };

class Session {
 public:
  Session(const std::string& brokers, ClientOptions options);

  template <class Request>
  typename Request::Reply call(const Request& request, Patience patience = Patience::call) {
    const std::int64_t id = next_id_++;
    const Document reply = exchange(id, seal(request, id), patience);
    return value_or_throw(decode<typename Request::Reply>(reply.root()));
  }

  [[nodiscard]] io::BlobClient blobs(Patience patience = Patience::call) const;
  /// Sleeps, unless the caller's `cancelled` ends the call.
  void rest(Seconds duration) const;

 private:
  class Exchange;

  /// A connection to one broker. Each call in progress has its own.
  struct Channel {
    std::size_t broker = 0;
    std::optional<io::Connection> connection;
  };

  Document exchange(std::int64_t id, std::string frame, Patience patience);
  [[nodiscard]] Seconds limit_of(Patience patience) const;
  void check_cancelled() const;

  std::vector<std::string> brokers_;
  ClientOptions options_;
  io::ClientAccess access_;
  std::atomic<std::int64_t> next_id_ = 1;
  std::atomic<std::size_t> leader_ = 0;  ///< The broker that answered last.
  std::mutex mutex_;
  std::vector<Channel> idle_;
};

}  // namespace tunemq
