/// Reads the input as a frame from a socket, an event or a page of items. JSON is packed first, so
/// that seeds can be text.
#include "schemas/messages/wire.hpp"

#include <tuple>

#include "schemas/codec/codec.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/messages/agent_messages.hpp"
#include "schemas/messages/events.hpp"
#include "schemas/messages/requests.hpp"
#include "schemas/spec/items.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tunemq {
namespace {

void read_frame(std::string_view frame) {
  if (const auto value = unpack(frame)) {
    ensure(pack(*unpack(pack(*value))) == pack(*value), "a value reads back the same");
    ensure(static_cast<bool>(parse_json(to_json(*value))), "any value makes strict JSON");
  }
  std::ignore = read_item_page(std::string(frame));
  if (const auto entry = event::read_entry(frame)) {
    ensure(static_cast<bool>(event::read_entry(event::write_entry(*entry))), "an event reads back");
  }
  const auto envelope = open_envelope(std::string(frame));
  if (!envelope) return;
  if (const auto status = read_status(*envelope)) {
    ensure(static_cast<bool>(read_status(*open_envelope(encode_message(*status)))),
           "a status reads back");
  }
  if (const auto assignment = read_assignment(*envelope)) {
    ensure(static_cast<bool>(read_assignment(*open_envelope(encode_message(*assignment)))),
           "an assignment reads back");
  }
  if (const auto request = decode<request::Any>(envelope->message.root())) {
    ensure(static_cast<bool>(from_value<request::Any>(to_value(*request))), "a request reads back");
  }
  std::ignore = read_reply(*envelope);
}

}  // namespace
}  // namespace tunemq

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = tunemq::as_text(data, size);
  tunemq::read_frame(bytes);
  if (const auto json = tunemq::parse_json(bytes)) tunemq::read_frame(tunemq::pack(*json));
  return 0;
}
