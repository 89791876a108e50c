#include "broker/journal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/codec/msgpack.hpp"

namespace tunemq::broker {

Result<std::vector<std::string>> Journal::read_entries(const ExperimentId& experiment,
                                                       std::int64_t after, std::int64_t limit) {
  const auto batches = read_batches(experiment, after, limit);
  if (!batches) return batches.failure();
  std::vector<std::string> entries;
  for (const EventBatch& batch : *batches) {
    const std::vector<std::string_view> events = split_packed(batch.packed);
    const std::int64_t unread = batch.last - after;
    if (unread > std::ssize(events)) {
      return invalid(fmt::format("event {} is missing from Redis, or unreadable", after + 1));
    }
    entries.insert(entries.end(), events.end() - unread, events.end());
    after = batch.last;
  }
  entries.resize(std::min(entries.size(), static_cast<std::size_t>(limit)));
  return entries;
}

}  // namespace tunemq::broker
