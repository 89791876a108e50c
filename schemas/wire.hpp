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

#include "result.hpp"
#include "value.hpp"

namespace tunemq {

struct Assignment;
struct Status;

inline constexpr std::int64_t kWireVersion = 1;

struct Envelope {
  std::int64_t id = 0;  ///< Pairs a reply with its request; 0 in other messages.
  std::string type;
  Value message;  ///< The whole map, to be read with from_value.
};

/// `fields` is the map that to_value makes of a message.
[[nodiscard]] std::string seal(std::string_view type, std::int64_t id, Value fields);
[[nodiscard]] std::string seal_reply(std::int64_t id, Result<Value> answer);
[[nodiscard]] std::string seal(const Status& status);
[[nodiscard]] std::string seal(const Assignment& assignment);

/// Refuses what is malformed or of another version.
Result<Envelope> open_envelope(std::string_view frame);
/// The `ok` of a reply, or its `error`.
Result<Value> read_reply(Envelope envelope);
Result<Status> read_status(const Envelope& envelope);
Result<Assignment> read_assignment(const Envelope& envelope);

}  // namespace tunemq
