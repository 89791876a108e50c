/// The interface to wherever blobs are kept. folder_store.cpp and s3_store.cpp implement it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/units.hpp"

namespace tunemq::broker {

/// Stores bytes by key, in a folder or a bucket that several brokers may share. Calls block, and
/// may come from several threads at once. Each call checks its key with `check_key`.
class BlobStore {
 public:
  struct Entry {
    std::string key;
    std::int64_t size = 0;
    Seconds modified{};  ///< Unix time.
  };

  /// Writes one blob. Readers see nothing before `commit`. A writer that is destroyed without a
  /// commit leaves nothing behind.
  class Writer {
   public:
    virtual ~Writer() = default;
    virtual Result<> append(std::string_view bytes) = 0;
    /// Returns once the blob is durable. It replaces one of the same key.
    virtual Result<> commit() = 0;
  };

  virtual ~BlobStore() = default;

  virtual Result<std::unique_ptr<Writer>> create(const std::string& key) = 0;
  /// Appends to a small blob that has `size` bytes so far, or creates it if `size` is 0. This is
  /// for logs, and need not be durable.
  virtual Result<> extend(const std::string& key, std::int64_t size, std::string_view bytes) = 0;
  /// Reads `size` bytes, or fewer at the blob's end. An absent blob is `not_found`.
  virtual Result<std::string> read(const std::string& key, std::int64_t offset,
                                   std::int64_t size) = 0;
  /// Sets the blob's time to now. An absent blob is `not_found`.
  virtual Result<> touch(const std::string& key) = 0;
  /// The blobs whose keys start with `prefix` and have no further slash, sorted by key.
  virtual Result<std::vector<Entry>> list(const std::string& prefix) = 0;
  /// An absent blob is no failure.
  virtual Result<> remove(const std::string& key) = 0;
  /// Removes all blobs whose keys start with `prefix`, which ends in a slash.
  virtual Result<> remove_prefix(const std::string& prefix) = 0;
  /// Removes the unfinished uploads from before `time`, which a broker left behind when it died.
  virtual Result<> remove_unfinished_uploads(Seconds time) = 0;
};

/// `location` is a folder, which it creates, or `s3://bucket/prefix`.
Result<std::unique_ptr<BlobStore>> open_blob_store(const std::string& location);

/// Refuses a key that could leave a folder, or be mistaken in a URL.
Result<> check_key(std::string_view key);
/// Checks a prefix of keys in the same way. It may end in a slash.
Result<> check_prefix(std::string_view prefix);

[[nodiscard]] Failure no_such_blob(const std::string& key);

}  // namespace tunemq::broker
