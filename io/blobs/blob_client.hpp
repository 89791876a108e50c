/// Uploads and downloads blobs and logs, for agents and clients.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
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

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunemq::io
