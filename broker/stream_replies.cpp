#include "broker/stream_replies.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/lookup.hpp"
#include "broker/core/requests/access.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::broker {
namespace {

using PageFrame = std::optional<std::string>;

constexpr std::int64_t kStreamPage = 1'000;
constexpr std::size_t kStreamPageBytes = limits::kValues / 2;

PageFrame frame_for(const Call& call, const auto& reply) { return encode_reply(call.id, reply); }

Failure ahead_of_store(const std::string& what, std::int64_t last) {
  return {FailureCode::conflict,
          fmt::format(
              "the cursor is past the last {}, which is {}; was the store restored or replaced?",
              what, last)};
}

}  // namespace

Result<PageFrame> read_page(State& state, Journal& journal, const Call& call,
                            const request::ReadEvents& read) {
  const auto id = find_experiment_id(state, read.experiment);
  if (!id) return frame_for(call, id.failure());
  const Summary& summary = state.catalog.at(*id);
  if (summary.damage) return frame_for(call, find_experiment(state, id->text).failure());
  const std::int64_t last =
      state.loaded.contains(*id) ? state.loaded.at(*id).seq : summary.status.seq;
  const std::int64_t after = std::max<std::int64_t>(0, read.after);
  if (after > last) return frame_for(call, ahead_of_store("event", last));
  const bool ended = is_finished(state_of(state, *id));
  if (after == last && !ended && !call.is_overdue(state)) return PageFrame();
  // The events that this turn has recorded can be read only once they are committed.
  if (state.outbox.appends.contains(*id) && state.outbox.appends.at(*id).after <= after)
    return PageFrame();

  const auto entries = journal.read_entries(*id, after, kStreamPage);
  if (!entries && entries.failure().code != FailureCode::invalid) return entries.failure();
  if (!entries) return frame_for(call, entries.failure());
  if (entries->empty() && after < last)
    return frame_for(call, invalid(fmt::format("the journal ends early, at event {}", after)));
  request::ReadEvents::Reply reply;
  std::size_t bytes = 0;
  for (const std::string& entry : *entries) {
    auto event = unpack(entry);
    if (!event || event->get_if<Map>() == nullptr)
      return frame_for(call, invalid("the journal is damaged"));
    if (Value* spec = event->get_if<Map>()->find("spec")) hide_secrets_from(call.caller, *spec);
    reply.events.push_back(std::move(*event->get_if<Map>()));
    bytes += entry.size();
    if (bytes > kStreamPageBytes) break;
  }
  reply.ended = ended && after + std::ssize(reply.events) == last;
  return frame_for(call, reply);
}

Result<PageFrame> read_page(State& state, Journal& journal, const Call& call,
                            const request::ReadResults& read) {
  if (read.after > state.last_result)
    return frame_for(call, ahead_of_store("result", state.last_result));
  if (read.after == state.last_result && !call.is_overdue(state)) return PageFrame();

  request::ReadResults::Reply reply{.last = std::max<std::int64_t>(0, read.after)};
  auto records = journal.read_feed(reply.last, kStreamPage);
  if (!records) return records.failure();
  if (records->empty() && !call.is_overdue(state)) return PageFrame();
  std::size_t bytes = 0;
  for (FeedRecord& record : *records) {
    reply.last = record.id;
    bytes += reply.records.emplace_back(std::move(record.json)).size();
    if (bytes > kStreamPageBytes) break;
  }
  return frame_for(call, reply);
}

Result<PageFrame> read_page(State& /*state*/, Journal& journal, const Call& call,
                            const request::ReadAudit& read) {
  const std::int64_t after = std::max<std::int64_t>(0, read.after);
  const auto stored = journal.read_audit(after, kStreamPage);
  if (!stored) return stored.failure();
  request::ReadAudit::Reply reply;
  for (const std::string& bytes : *stored) {
    const auto record = decode<AuditRecord>(Document::parse(bytes));
    reply.records.push_back(
        record ? *record : AuditRecord{.action = "unknown", .detail = "this record is damaged"});
    reply.records.back().id = after + std::ssize(reply.records);
  }
  return frame_for(call, reply);
}

}  // namespace tunemq::broker
