/// The interface to wherever blobs are kept. folder_store.cpp and s3_store.cpp implement it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/files.hpp"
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
  /// Appends to a blob in place, if the store can do that and the blob still has the size that it
  /// was listed with. Otherwise it changes nothing and returns false. Several brokers may race
  /// here.
  virtual Result<bool> try_append(const Entry& /*blob*/, std::string_view /*bytes*/,
                                  io::Durability /*durability*/) {
    return false;
  }
  /// Reads `size` bytes, or fewer at the blob's end. An absent blob is `not_found`.
  virtual Result<std::string> read(const std::string& key, std::int64_t offset,
                                   std::int64_t size) = 0;
  /// Sets the blob's time to now. An absent blob is `not_found`.
  virtual Result<> touch(const std::string& key) = 0;
  /// The blobs whose keys start with `prefix` and have no further slash, sorted by key.
  virtual Result<std::vector<Entry>> list(const std::string& prefix) = 0;
  /// An absent blob is no failure.
  virtual Result<> remove(const std::string& key) = 0;
  /// Removes a blob unless `try_append` has added to it since it was listed.
  virtual Result<> remove_unless_grown(const Entry& blob) { return remove(blob.key); }
  /// Removes all blobs whose keys start with `prefix`, which ends in a slash. They may take up room
  /// until `empty_trash` is called.
  virtual Result<> remove_prefix(const std::string& prefix) = 0;
  /// Frees the room of removed blobs until `should_stop` says so. A later call goes on from there.
  virtual void empty_trash(const std::function<bool()>& /*should_stop*/) {}
  /// Removes the unfinished uploads from before `time`, which a broker left behind when it died.
  virtual Result<> remove_unfinished_uploads(Seconds time) = 0;
};

/// `location` is a folder, which it creates, or `s3://bucket/prefix`.
Result<std::unique_ptr<BlobStore>> open_blob_store(const std::string& location);

/// Writes a whole blob durably, to anything that has BlobStore's `create`.
Result<> put_blob(auto& store, const std::string& key, std::string_view bytes) {
  const auto writer = store.create(key);
  if (!writer) return writer.failure();
  const Result<> appended = (*writer)->append(bytes);
  return appended ? (*writer)->commit() : appended;
}

/// Refuses a key that could leave a folder, or be mistaken in a URL.
Result<> check_key(std::string_view key);
/// Checks a prefix of keys in the same way. It may end in a slash.
Result<> check_prefix(std::string_view prefix);

/// The `experiments/ID/` that a key starts with. It is empty for any other key.
[[nodiscard]] std::string_view experiment_prefix(std::string_view key);

[[nodiscard]] Failure no_such_blob(const std::string& key);
/// For work that nobody waits for.
void log_if_failed(const Result<>& result);

}  // namespace tunemq::broker
