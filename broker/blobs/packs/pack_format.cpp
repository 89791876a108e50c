#include "broker/blobs/packs/pack_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/files/hash.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kChecksumLetters = 8;
constexpr auto kPackKinds = enum_names(PackKind{});

std::string header_checksum(std::string_view fields) {
  return io::sha256(fields).substr(0, kChecksumLetters);
}

struct PackHeader {
  PackRecord record;  ///< Without its bytes.
  std::size_t size = 0;
};

std::optional<PackHeader> parse_header(std::string_view line) {
  const std::vector<std::string_view> words = split_text(line, ' ');
  if (words.size() != 5 || words[0] != header_checksum(line.substr(words[0].size() + 1))) {
    return std::nullopt;
  }
  const auto kind = std::ranges::find(kPackKinds, words[1]) - kPackKinds.begin();
  const std::int64_t offset = parse_integer(words[3]).value_or(-1);
  const std::int64_t size = parse_integer(words[4]).value_or(-1);
  if (kind == std::ssize(kPackKinds) || std::min(offset, size) < 0 ||
      std::max(offset, size) > kMaxPackedBytes) {
    return std::nullopt;
  }
  return PackHeader{{static_cast<PackKind>(kind), words[2], offset},
                    static_cast<std::size_t>(size)};
}

}  // namespace

void append_record(std::string& pack, const PackRecord& record) {
  const std::string fields =
      fmt::format("{} {} {} {}", kPackKinds.at(static_cast<std::size_t>(record.kind)), record.name,
                  record.offset, record.bytes.size());
  pack += fmt::format("{} {}\n{}\n", header_checksum(fields), fields, record.bytes);
}

ParsedPack parse_pack(std::string_view text) {
  ParsedPack parsed;
  while (true) {
    const std::size_t line_end = text.find('\n', parsed.length);
    if (line_end == std::string_view::npos) return parsed;
    auto header = parse_header(text.substr(parsed.length, line_end - parsed.length));
    if (!header) {
      parsed.damaged = true;
      parsed.length = line_end + 1;
      continue;
    }
    const std::size_t record_end = line_end + 1 + header->size + 1;
    if (record_end > text.size()) return parsed;
    header->record.bytes = text.substr(line_end + 1, header->size);
    parsed.records.push_back(header->record);
    parsed.length = record_end;
  }
}

}  // namespace tunemq::broker
