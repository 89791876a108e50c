/// Reads the input as a pack of small files, and as what a record in one holds.
#include "broker/blobs/packs/pack_format.hpp"
#include "schemas/base/result.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tunemq::broker {
namespace {

void read_pack(std::string_view bytes) {
  const ParsedPack parsed = parse_pack(bytes);
  ensure(parsed.length <= bytes.size(), "a pack ends within its text");

  std::string written;
  for (const PackRecord& record : parsed.records) append_record(written, record);
  const PackRecord added{.kind = PackKind::log, .name = "logs/1", .offset = 7, .bytes = bytes};
  append_record(written, added);
  const ParsedPack again = parse_pack(written);
  ensure(!again.damaged && again.records.size() == parsed.records.size() + 1 &&
             again.records.back().bytes == bytes,
         "records read back the same, whatever they hold");
}

}  // namespace
}  // namespace tunemq::broker

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tunemq::broker::read_pack(tunemq::as_text(data, size));
  return 0;
}
