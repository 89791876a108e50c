/// An experiment's events, and the results feed, as Server-Sent Events.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "gateway/api/shared_calls.hpp"
#include "gateway/http/messages.hpp"
#include "tunemq/client.hpp"

namespace tunemq::gateway {

/// Each stream keeps its own cursor, so a slow reader holds up no other and misses nothing.
/// Streams at the same cursor, as all are once they have caught up, share one read of the broker.
class Streams {
 public:
  explicit Streams(Client client) : client_(std::move(client)) {}

  Response events(const Request& request, const std::string& name);
  Response results(const Request& request);

 private:
  struct Page {
    std::string frames;
    FeedCursor next;
    bool ended = false;
  };
  using Read = std::function<Page(const FeedCursor& from, Seconds wait)>;

  /// `now` gives the cursor at the present end of the source.
  Response open(const Request& request, const std::string& source,
                const std::function<FeedCursor()>& now, Read read);
  void follow(const std::string& source, const Read& read, std::shared_ptr<const Page> page,
              const BodyWriter& send);

  Client client_;
  SharedCalls<Experiment> lookups_;
  SharedCalls<Page> first_pages_;
  SharedCalls<Page> pages_;
};

/// The response to a stream that cannot start because the broker is away. A browser's EventSource
/// gives up for good at an error status, so it is sent an empty stream, after which it tries again.
[[nodiscard]] Response empty_stream_response();

}  // namespace tunemq::gateway
