/// The format of a pack, which is one blob that holds the small files of many trials. It is a row
/// of records. Each is a line of text, its bytes, and a line break:
///
///     CHECKSUM KIND NAME OFFSET SIZE
///
/// The checksum is the start of the SHA-256 of the rest of the line. With it, a reader can skip a
/// damaged record and find the next one. The bytes need none, as a blob's reader knows its hash.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tunemq::broker {

/// The most bytes in a packed blob, and in the packed part of a log.
inline constexpr std::int64_t kMaxPackedBytes = std::int64_t{16} << 10U;

enum class PackKind : std::uint8_t {
  blob,       ///< A whole blob. It replaces any earlier one of that name.
  log,        ///< A piece of a log, at `offset`.
  continued,  ///< The log goes on outside the packs.
};
constexpr auto enum_names(PackKind /*tag*/) {
  return std::to_array<std::string_view>({"blob", "log", "continued"});
}

struct PackRecord {
  PackKind kind = PackKind::blob;
  std::string_view name;  ///< The key, without `experiments/ID/`.
  std::int64_t offset = 0;
  std::string_view bytes;
};

void append_record(std::string& pack, const PackRecord& record);

struct ParsedPack {
  std::vector<PackRecord> records;  ///< They point into the text that was parsed.
  std::size_t length = 0;           ///< Where the record starts that is cut short, if one is.
  bool damaged = false;             ///< Something that is no record was skipped.
};

[[nodiscard]] ParsedPack parse_pack(std::string_view text);

}  // namespace tunemq::broker
