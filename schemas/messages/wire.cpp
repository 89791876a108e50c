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

/// Replaces each record that cannot be read by one that fails its worker.
void fail_unreadable_records(Value& held) {
  Value* records = held.get_if<Map>() != nullptr ? held.get_if<Map>()->find("records") : nullptr;
  if (records == nullptr || records->get_if<List>() == nullptr) return;
  for (Value& record : *records->get_if<List>()) {
    const auto read = from_value<WorkerUpdate>(record);
    if (read) continue;
    const std::string cause =
        "the broker cannot read what the agent sent: " + read.failure().message;
    record =
        to_value(WorkerUpdate{WorkerEnded{Ending::failed, TrialError{ErrorKind::exit, "", cause}}});
  }
}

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
  auto status = decode<Status>(envelope.message.root());
  if (status) return status;
  Value message = envelope.message.root().tree();
  Value* held = message.get_if<Map>()->find("held");
  if (held == nullptr || held->get_if<List>() == nullptr) return status;
  for (Value& worker : *held->get_if<List>()) fail_unreadable_records(worker);
  return from_value<Status>(message);
}

Result<Assignment> read_assignment(const Envelope& envelope) {
  return decode<Assignment>(envelope.message.root());
}

}  // namespace tunemq
