/// The envelope of every message: one ZeroMQ frame that holds one MessagePack map.
///
///     request     {"v": 1, "id": 7, "type": "status", ...its fields}
///     reply       {"v": 1, "id": 7, "type": "reply", "ok": {...}}
///     refusal     {"v": 1, "id": 7, "type": "reply", "error": {"code": ..., "message": ...}}
///     agent       {"v": 1, "type": "agent_status" or "assignment", ...its fields}
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "../codec/codec.hpp"

namespace tunemq {

struct Assignment;
struct Status;

inline constexpr std::int64_t kWireVersion = 1;

struct Envelope {
  std::int64_t id = 0;  ///< Pairs a reply with its request; 0 in other messages.
  std::string type;
  Document message;  ///< The whole map.
};

void write_header(codec::FieldWriter& field, std::string_view type, std::int64_t id);

template <class Message>
[[nodiscard]] std::string encode_message(const Message& message, std::int64_t id) {
  return encode_map([&](codec::FieldWriter& field) {
    write_header(field, Message::kType, id);
    Message::fields(message, field);
  });
}
[[nodiscard]] std::string encode_message(const Status& status);
[[nodiscard]] std::string encode_message(const Assignment& assignment);

[[nodiscard]] std::string encode_reply(std::int64_t id, const Failure& refusal);
template <class Reply>
[[nodiscard]] std::string encode_reply(std::int64_t id, const Reply& reply) {
  return encode_map([&](codec::FieldWriter& field) {
    write_header(field, "reply", id);
    field("ok", reply);
  });
}
template <class Reply>
[[nodiscard]] std::string encode_reply(std::int64_t id, const Result<Reply>& answer) {
  return answer ? encode_reply(id, *answer) : encode_reply(id, answer.failure());
}

/// Refuses what is malformed or of another version.
Result<Envelope> open_envelope(std::string frame);
/// The `ok` of a reply, or its `error`.
Result<Document> read_reply(Envelope envelope);
/// A record that cannot be read fails its own worker, and the rest of the message stands.
Result<Status> read_status(const Envelope& envelope);
Result<Assignment> read_assignment(const Envelope& envelope);

}  // namespace tunemq
