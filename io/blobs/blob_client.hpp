/// Uploads and downloads blobs and logs, for agents and clients.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/net/keys.hpp"
#include "schemas/base/result.hpp"
#include "schemas/messages/records.hpp"

namespace tunemq::io {

/// A piece of a log. `offset` is above the one asked for where the middle was dropped.
struct LogPiece {
  std::int64_t offset = 0;
  std::string bytes;  ///< Empty at the present end.
};

/// A log from its start. It has no pieces if nothing was written.
struct LogStart {
  std::vector<LogPiece> pieces;
  bool more = false;  ///< The log is long: `read_log` goes on from the end of the last piece.
};

/// A whole blob, or a piece of a log, of at most `blob_request::kChunkBytes`.
struct BatchItem {
  std::string key;
  std::optional<std::int64_t> log_offset;  ///< Absent for a blob.
  std::string bytes;
};

/// Moves blobs to and from a broker in chunks, in bounded memory. Calls block, so agents make them
/// off their loop, with one client for each thread. It learns the blob socket from the broker,
/// again after any silence, and fails as `unreachable` after `timeout` with no progress.
class BlobClient {
 public:
  /// `cancelled` is polled while a call waits.
  BlobClient(std::vector<std::string> brokers, ClientAccess access, Seconds timeout,
             std::function<bool()> cancelled = {});
  BlobClient(BlobClient&& other) noexcept;
  BlobClient& operator=(BlobClient&& other) noexcept;
  ~BlobClient();

  /// Returns once the blob is verified and durable.
  Result<BlobRef> upload(const std::string& key, const std::string& file);
  /// Stores a file as `shared/<its sha256>`, and sends nothing if it is there already.
  Result<BlobRef> upload_shared(const std::string& file);
  /// Creates `file` only if the whole blob arrives and matches its hash.
  Result<> download(const BlobRef& blob, const std::string& file);

  /// Adds to a log at an absolute offset. A repeat is harmless, and a jump leaves a gap.
  /// The broker keeps a log's head and tail, and does not wait for the disk.
  Result<> write_log(const std::string& key, std::int64_t offset, std::string_view bytes);
  Result<LogPiece> read_log(const std::string& key, std::int64_t offset);

  // For many trials' files. These are quickest with the keys in the order of their trials. A read
  // gives the results of the first few, and of at least one unless it is given none.

  Result<std::vector<LogStart>> read_logs(std::span<const std::string> keys);
  /// Each blob has at most `blob_request::kChunkBytes`, and is checked against its hash. An absent
  /// one gives nothing.
  Result<std::vector<std::optional<std::string>>> read_blobs(std::span<const BlobRef> blobs);
  /// Stores all of the items, in order. On return, the blobs among them are durable.
  Result<> write_batch(std::span<const BatchItem> items);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunemq::io
