/// Reads the input as each kind of file that becomes a spec. What is accepted must survive storage
/// and printing; what is refused must say so in text that is safe to print.
#include <tuple>

#include "schemas/codec/msgpack.hpp"
#include "schemas/import/inline_values.hpp"
#include "schemas/import/nni.hpp"
#include "schemas/import/points.hpp"
#include "schemas/import/spec_draft.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/spec_changes.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spec_text.hpp"
#include "schemas/spec/stored_spec.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tunemq {
namespace {

void check_message(const std::string& message) {
  ensure(!message.empty() && grammar::displayable(message) == message, "a message is printable");
}

void check_outcome(const Result<Spec>& spec) {
  if (!spec) {
    check_message(spec.failure().message);
    return;
  }
  const std::string stored = pack(write_spec(*spec));
  const Spec restored = *parse_spec(*unpack(stored));
  ensure(pack(write_spec(restored)) == stored, "a stored spec reads back the same");
  ensure(pack(write_spec(*read_stored_spec(*unpack(stored)))) == stored,
         "a stored spec reads back the same without validation");
  ensure(spec_changes(*spec, restored).empty(), "a stored spec may resume");
  ensure(pack(write_spec(*change_spec(*spec, {}))) == stored, "no change changes nothing");
  ensure(pack(write_spec(*parse_spec_text(write_spec_text(*spec), "s"))) == stored,
         "a printed spec reads back the same");
  for (const Params& params : spec->initial) {
    ensure(static_cast<bool>(resolve_needs(*spec, params)), "a valid set has valid needs");
    std::ignore = expand_command(*spec, params, {});
  }
}

void read_all_ways(std::string_view bytes) {
  check_outcome(parse_spec_text(bytes, "s"));
  for (const auto add : {formats::add_nni_space, formats::add_points}) {
    grammar::SpecDraft document{Map{{"command", "p {flags}"}}};
    const auto added = add({bytes, "f"}, document);
    check_outcome(added ? formats::validate_draft(document, "s") : added.failure());
    for (const std::string& warning : document.warnings) check_message(warning);
  }
  if (const auto values = formats::read_inline_parameter(bytes)) {
    check_outcome(parse_spec(Map{{"command", "p"}, {"params", Map{{"x", *values}}}}));
  }
  if (const auto changes = parse_changes({std::string(bytes)})) {
    check_outcome(change_spec(*parse_spec(Map{{"command", "p"}, {"minimize", "y"}}), *changes));
  }
}

}  // namespace
}  // namespace tunemq

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tunemq::read_all_ways(tunemq::as_text(data, size));
  return 0;
}
