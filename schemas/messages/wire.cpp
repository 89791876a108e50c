#include "schemas/messages/wire.hpp"

#include "schemas/messages/agent_messages.hpp"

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

void write_header(codec::FieldWriter& field, std::string_view type, std::int64_t id) {
  field("v", kWireVersion);
  if (id != 0) field("id", id);
  field.entry("type").text(type);
}

std::string encode_message(const Status& status) { return encode_message(status, 0); }
std::string encode_message(const Assignment& assignment) { return encode_message(assignment, 0); }

std::string encode_reply(std::int64_t id, const Failure& refusal) {
  return encode_map([&](codec::FieldWriter& field) {
    write_header(field, "reply", id);
    field("error", refusal);
  });
}

Result<Envelope> open_envelope(std::string frame) {
  auto message = Document::parse(std::move(frame));
  auto header = decode<Header>(message);
  if (!header) return header.failure();
  if (header->version != kWireVersion) {
    return invalid("the message has wire format " + std::to_string(header->version) +
                   ", and this tunemq speaks format " + std::to_string(kWireVersion));
  }
  return Envelope{header->id, std::move(header->type), *std::move(message)};
}

Result<Document> read_reply(Envelope envelope) {
  Document& message = envelope.message;
  if (const Node* answer = message.root().find("ok")) {
    message.narrow_to(*answer);
    return std::move(message);
  }
  const Node* error = message.root().find("error");
  if (error == nullptr) return invalid("the reply has neither 'ok' nor 'error'");
  Failure refusal;
  codec::Mismatch mismatch;
  return Codec<Failure>::read(*error, refusal, mismatch) ? refusal : invalid(mismatch.message);
}

Result<Status> read_status(const Envelope& envelope) {
  return decode<Status>(envelope.message.root());
}

Result<Assignment> read_assignment(const Envelope& envelope) {
  return decode<Assignment>(envelope.message.root());
}

}  // namespace tunemq
