/// Implements the calls of Client that read the feed of all experiments' results.

#include <algorithm>

#include "client/paged_stream.hpp"
#include "client/session.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq {
namespace {

/// Tells the codec how to read a FeedRecord from its JSON.
struct FeedEntry {
  FeedRecord record;

  static void fields(auto& self, auto& field) {
    field("id", self.record.cursor.after);
    field("type", self.record.type);
    field("experiment", self.record.experiment);
    field("trial", self.record.trial);
    field("time", self.record.time);
    field("owner", self.record.owner);
  }
};

/// Removes the metrics that are null, which is how JSON writes a number that is not finite.
void drop_null_metrics(Value& entry) {
  Value* place = &entry;
  for (const char* key : {"trial", "metrics"}) {
    Map* map = place->get_if<Map>();
    place = map != nullptr ? map->find(key) : nullptr;
    if (place == nullptr) return;
  }
  Map* metrics = place->get_if<Map>();
  if (metrics == nullptr) return;
  for (const auto& [name, value] : Map{*metrics}) {
    if (value.is_null()) metrics->erase(name);
  }
}

/// Records the broker's store in the cursor. Throws if the cursor came from another store.
void check_store(Session& session, FeedCursor& cursor, RequestKind kind) {
  std::string store = session.call(request::Hello{}, kind).store;
  if (!cursor.store.empty() && cursor.store != store) {
    throw NotFoundError("the broker's store was wiped or replaced; read its feed from the start");
  }
  cursor.store = std::move(store);
}

/// Moves `cursor` past the records that it returns.
std::vector<FeedRecord> read_feed(Session& session, FeedCursor& cursor, Seconds wait,
                                  RequestKind kind) {
  request::ReadResults::Reply page;
  try {
    page = session.call(request::ReadResults{cursor.after, wait}, kind);
  } catch (const Error& error) {
    // A new store refuses a cursor that is past its end, without knowing that it came from another
    // store. If that is the cause, check_store throws a clearer error.
    if (error.code() != FailureCode::unreachable) check_store(session, cursor, kind);
    throw;
  }
  // The store is checked after the read, so that one wiped before the read is always noticed.
  check_store(session, cursor, kind);

  std::vector<FeedRecord> records;
  for (std::string& json : page.records) {
    Value entry = value_or_throw(parse_json(json));
    drop_null_metrics(entry);
    FeedRecord record = value_or_throw(from_value<FeedEntry>(entry)).record;
    record.cursor.store = cursor.store;
    record.missed = record.cursor.after - cursor.after - 1;
    record.json = std::move(json);
    cursor = record.cursor;
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace

Stream<FeedRecord> Client::results(FeedCursor from) const {
  return paged_stream<FeedRecord>([session = session_, cursor = std::move(from)]() mutable {
    while (true) {
      auto page = read_feed(*session, cursor, kLongestPoll, RequestKind::stream);
      if (!page.empty()) return page;
    }
  });
}

std::vector<FeedRecord> Client::read_results(const FeedCursor& from, Seconds wait) const {
  FeedCursor cursor = from;
  return read_feed(*session_, cursor, std::min(wait, kLongestPoll), RequestKind::call);
}

FeedCursor Client::feed_end() const {
  request::Hello::Reply broker = hello();
  return {broker.last_result, std::move(broker.store)};
}

}  // namespace tunemq
