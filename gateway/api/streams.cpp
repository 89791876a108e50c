#include "gateway/api/streams.hpp"

#include <fmt/format.h>

#include "client/hidden_env.hpp"
#include "io/clock.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::gateway {
namespace {

constexpr const char* kEventStream = "text/event-stream";
constexpr std::string_view kStreamPreamble = "retry: 1000\n\n";
constexpr std::string_view kBrokerAway = ": the broker does not answer\n\n";
/// How long the broker holds a read, and so how soon a stream notices that its reader has gone.
constexpr Seconds kLongPoll{2};
/// Proxies close a connection that is silent for long.
constexpr Seconds kKeepAliveInterval{15};

std::string event_frame(std::int64_t id, const std::string& json) {
  return fmt::format("id: {}\ndata: {}\n\n", id, json);
}

/// Where a stream starts, or nothing for "from now". A browser that reconnects sends Last-Event-ID
/// along with the original URL, so the header overrides `after`.
std::optional<FeedCursor> cursor_of(const Request& request) {
  const std::string last = request.header("last-event-id");
  if (!last.empty()) return FeedCursor{whole_number("Last-Event-ID", last)};
  const auto after = request.query.find("after");
  if (after != request.query.end() && after->second == "now") return std::nullopt;
  return FeedCursor{request.number("after").value_or(0)};
}

std::string key_of(const std::string& source, const FeedCursor& cursor) {
  return fmt::format("{} {} {}", source, cursor.store, cursor.after);
}

}  // namespace

Response Streams::events(const Request& request, const std::string& name) {
  const auto experiment = lookups_.get(name, [&] { return client_.experiment(name); });
  const auto now = [&] { return FeedCursor{experiment->progress().seq}; };
  return open(request, experiment->id().text, now,
              [experiment](const FeedCursor& from, Seconds wait) {
                const EventPage read = experiment->read_events(from.after, wait);
                Page page{.next = from, .ended = read.ended};
                for (const Event& event : read.events) {
                  page.frames += event_frame(event.seq, to_json(with_hidden_env(event).data));
                  page.next.after = event.seq;
                }
                return page;
              });
}

Response Streams::results(const Request& request) {
  const auto now = [&] { return client_.feed_end(); };
  return open(request, "results", now, [this](const FeedCursor& from, Seconds wait) {
    Page page{.next = from};
    for (const FeedRecord& record : client_.read_results(from, wait)) {
      page.frames += event_frame(record.cursor.after, record.json);
      page.next = record.cursor;
    }
    return page;
  });
}

Response Streams::open(const Request& request, const std::string& source,
                       const std::function<FeedCursor()>& now, Read read) {
  const std::optional<FeedCursor> given = cursor_of(request);
  const FeedCursor from = given ? *given : now();
  std::string preamble{kStreamPreamble};
  // If the connection breaks before its first event, the browser goes on from here, not a later
  // now.
  if (!given) preamble += fmt::format("id: {}\n\n", from.after);

  // Read before the status is sent, so that a wrong cursor gets an error status.
  auto first = first_pages_.get(key_of(source, from), [&] { return read(from, {}); });
  if (first->ended && first->frames.empty()) return {HttpStatus::no_content};

  return {
      .content_type = kEventStream,
      .headers = {{"X-Accel-Buffering", "no"}},
      .stream = [this, source, read = std::move(read), first, preamble](const BodyWriter& send) {
        if (send(preamble)) follow(source, read, first, send);
      }};
}

void Streams::follow(const std::string& source, const Read& read, std::shared_ptr<const Page> page,
                     const BodyWriter& send) {
  Seconds last_sent = io::monotonic_time();
  while (send(page->frames) && !page->ended) {
    const Seconds now = io::monotonic_time();
    const bool overdue = page->frames.empty() && now - last_sent > kKeepAliveInterval;
    if (overdue) send(":\n\n");
    if (overdue || !page->frames.empty()) last_sent = now;

    const FeedCursor from = page->next;
    try {
      page = pages_.get(key_of(source, from), [&] { return read(from, kLongPoll); });
    } catch (const UnreachableError&) {
      page = std::make_shared<const Page>(Page{std::string(kBrokerAway), from});
    }
  }
}

Response empty_stream_response() {
  return {HttpStatus::ok, kEventStream, std::string(kStreamPreamble).append(kBrokerAway)};
}

}  // namespace tunemq::gateway
