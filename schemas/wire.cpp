#include "schemas/wire.hpp"

#include "schemas/agent_messages.hpp"
#include "schemas/codec.hpp"
#include "schemas/msgpack.hpp"

namespace tunemq {
namespace {

struct Header {
  std::int64_t version = 0;
  std::int64_t id = 0;
  std::string type;

  static void fields(auto& self, auto& field) {
    field("v", self.version);
    field("id", self.id);
    field("type", self.type);
  }
};

}  // namespace

std::string seal(std::string_view type, std::int64_t id, Value fields) {
  Map* map = fields.get_if<Map>();
  ensure(map != nullptr, "a message is a map");
  map->append("v", kWireVersion);
  if (id != 0) map->append("id", id);
  map->append("type", type);
  return pack(fields);
}

std::string seal_reply(std::int64_t id, Result<Value> answer) {
  Map fields;
  if (answer) {
    fields.append("ok", *std::move(answer));
  } else {
    fields.append("error", to_value(answer.failure()));
  }
  return seal("reply", id, std::move(fields));
}

std::string seal(const Status& status) { return seal(Status::kType, 0, to_value(status)); }

std::string seal(const Assignment& assignment) {
  return seal(Assignment::kType, 0, to_value(assignment));
}

Result<Envelope> open_envelope(std::string_view frame) {
  auto message = unpack(frame);
  if (!message) return message.failure();
  auto header = from_value<Header>(*message);
  if (!header) return header.failure();
  if (header->version != kWireVersion) {
    return invalid("the message has wire format " + std::to_string(header->version) +
                   ", and this tunemq speaks format " + std::to_string(kWireVersion));
  }
  return Envelope{header->id, std::move(header->type), *std::move(message)};
}

Result<Value> read_reply(Envelope envelope) {
  Map& fields = *envelope.message.get_if<Map>();
  if (Value* answer = fields.find("ok")) return std::move(*answer);
  const Value* error = fields.find("error");
  if (error == nullptr) return invalid("the reply has neither 'ok' nor 'error'");
  Failure refusal;
  const Result<> read = Codec<Failure>::read(*error, refusal);
  return read ? refusal : read.failure();
}

Result<Status> read_status(const Envelope& envelope) {
  return from_value<Status>(envelope.message);
}

Result<Assignment> read_assignment(const Envelope& envelope) {
  return from_value<Assignment>(envelope.message);
}

}  // namespace tunemq
