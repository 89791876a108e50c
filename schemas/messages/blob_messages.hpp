/// The requests that agents and clients send on the blob socket, in the envelope of wire.hpp. Every
/// request may be sent again, on the same connection or a new one. One that is refused as
/// `unreachable` may succeed later.
///
/// A key is up to 512 letters, digits and `-_.~`, in parts between slashes. No part is empty or
/// starts with a dot.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../base/value.hpp"

namespace tunemq::blob_request {

/// The most `data` in one message.
inline constexpr std::int64_t kChunkBytes = std::int64_t{1} << 20U;
/// The most keys in a request for many blobs or logs.
inline constexpr std::size_t kBatchKeys = 4096;
/// The key of a blob that experiments share is this prefix and the SHA-256 of its content.
inline constexpr std::string_view kSharedPrefix = "shared/";

/// One chunk of an upload. A small blob is a single Put, with its hash.
struct Put {
  static constexpr std::string_view kType = "blob_put";
  std::string upload;  ///< A random id that the sender picks, the same in each chunk.
  std::string key;
  std::int64_t offset = 0;
  Bytes data;
  std::optional<std::string> sha256;  ///< Of the whole blob; it marks the last chunk.

  struct Reply {
    /// Where the next chunk must start. A chunk that starts elsewhere is ignored, so after a
    /// broker's restart this is 0.
    std::int64_t received = 0;
    bool stored = false;  ///< The blob is verified and durable.

    static void fields(auto& self, auto& field) {
      field("received", self.received);
      field("stored", self.stored);
    }
  };
  static void fields(auto& self, auto& field) {
    field("upload", self.upload);
    field("key", self.key);
    field("offset", self.offset);
    field("data", self.data);
    field("sha256", self.sha256);
  }
};

/// Asks whether a blob is there. A shared one is then kept for at least an hour, unless it is
/// damaged, which counts as absent.
struct Find {
  static constexpr std::string_view kType = "blob_find";
  std::string key;

  struct Reply {
    bool found = false;

    static void fields(auto& self, auto& field) { field("found", self.found); }
  };
  static void fields(auto& self, auto& field) { field("key", self.key); }
};

/// Bytes from an offset.
struct Piece {
  std::int64_t offset = 0;
  Bytes data;  ///< Empty at the end.

  static void fields(auto& self, auto& field) {
    field("offset", self.offset);
    field("data", self.data);
  }
};

/// Reads a whole chunk, or what is left of the blob.
struct Get {
  static constexpr std::string_view kType = "blob_get";
  std::string key;
  std::int64_t offset = 0;

  using Reply = Piece;
  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("offset", self.offset);
  }
};

/// Appends to a log. Bytes before the log's present end are ignored, and an offset past its end
/// leaves a gap.
struct WriteLog {
  static constexpr std::string_view kType = "log_write";
  std::string key;
  std::int64_t offset = 0;
  Bytes data;

  struct Reply {
    static void fields(auto& /*self*/, auto& /*field*/) {}
  };
  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("offset", self.offset);
    field("data", self.data);
  }
};

/// Reads some of a log. The reply's offset is higher than the one asked for where there is a gap.
/// A log that was never written is empty.
struct ReadLog {
  static constexpr std::string_view kType = "log_read";
  std::string key;
  std::int64_t offset = 0;

  using Reply = Piece;
  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("offset", self.offset);
  }
};

// The requests for many blobs or logs. The broker handles the first few, and at least one: it stops
// after about a chunk's worth of bytes, or a second of work. The sender then asks for the rest.

/// Reads the first chunk of each blob.
struct GetMany {
  static constexpr std::string_view kType = "blob_get_many";
  std::vector<std::string> keys;

  struct Blob {
    bool found = false;
    Bytes data;

    static void fields(auto& self, auto& field) {
      field("found", self.found);
      field("data", self.data);
    }
  };
  struct Reply {
    std::vector<Blob> blobs;

    static void fields(auto& self, auto& field) { field("blobs", self.blobs); }
  };
  static void fields(auto& self, auto& field) { field("keys", self.keys); }
};

/// Reads each log from its start.
struct ReadLogs {
  static constexpr std::string_view kType = "log_read_many";
  std::vector<std::string> keys;

  struct Log {
    std::vector<Piece> pieces;
    bool more = false;  ///< The log may go on after the last piece.

    static void fields(auto& self, auto& field) {
      field("pieces", self.pieces);
      field("more", self.more);
    }
  };
  struct Reply {
    std::vector<Log> logs;

    static void fields(auto& self, auto& field) { field("logs", self.logs); }
  };
  static void fields(auto& self, auto& field) { field("keys", self.keys); }
};

/// Stores whole blobs of at most a chunk each, and pieces of logs, in order.
struct PutMany {
  static constexpr std::string_view kType = "blob_put_many";

  struct Item {
    std::string key;
    std::optional<std::int64_t> log_offset;  ///< Absent for a blob.
    Bytes data;
    std::string sha256;  ///< Of `data`.

    static void fields(auto& self, auto& field) {
      field("key", self.key);
      field("log_offset", self.log_offset);
      field("data", self.data);
      field("sha256", self.sha256);
    }
  };
  std::vector<Item> items;

  struct Reply {
    std::int64_t stored = 0;  ///< How many of the items. The blobs among them are durable.

    static void fields(auto& self, auto& field) { field("stored", self.stored); }
  };
  static void fields(auto& self, auto& field) { field("items", self.items); }
};

}  // namespace tunemq::blob_request
