/// An experiment as one file: a zstd-compressed tar of
///
///     manifest.json   the format, the experiment's name and id, and what else the file holds
///     events-N        a page of events as MessagePack, which unlike JSON keeps every float
///     pack-N          many small blobs and pieces of logs, as a MessagePack list
///     blobs.jsonl     line N describes blob-N, which is a large blob
///     blob-N
///
/// Format 1 has no packs. Each of its blobs is a file, and so is each piece of a log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schemas/messages/records.hpp"

namespace tunemq::export_format {

inline constexpr std::int64_t kFormat = 2;

struct Manifest {
  std::int64_t format = 0;
  std::string name;
  ExperimentId id;
  std::int64_t pages = 0;
  std::vector<std::string> packs;  ///< The SHA-256 of each.

  static void fields(auto& self, auto& field) {
    field("format", self.format);
    field("name", self.name);
    field("id", self.id);
    field("pages", self.pages);
    field("packs", self.packs);
  }
};

/// A line of blobs.jsonl.
struct BlobEntry {
  BlobRef blob;
  std::optional<std::int64_t> offset;  ///< Of a piece of a log.

  static void fields(auto& self, auto& field) {
    BlobRef::fields(self.blob, field);
    field("offset", self.offset);
  }
};

struct PackEntry {
  std::string key;
  std::optional<std::int64_t> offset;  ///< Of a piece of a log.
  Bytes data;

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("offset", self.offset);
    field("data", self.data);
  }
};

inline std::string page_name(std::int64_t number) { return "events-" + std::to_string(number); }
inline std::string pack_name(std::int64_t number) { return "pack-" + std::to_string(number); }
inline std::string blob_name(std::int64_t number) { return "blob-" + std::to_string(number); }

}  // namespace tunemq::export_format
