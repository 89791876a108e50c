/// Blobs and logs as the blob socket shows them, on top of a BlobStore.
///
/// A file or an object for each of a million one-line logs would cost far more than their bytes. So
/// a trial's artifacts, if they are small, and the start of its logs go into the packs under
/// `experiments/ID/packs-N/`, where N counts thousands of trials. What is not in the packs is
/// looked for under its own key, which is also where earlier releases kept everything.
#pragma once

#include <list>

#include "broker/blobs/packs/pack_group.hpp"

namespace tunemq::broker {

/// Calls block, and may come from several threads at once. Writes to one log must not overlap.
class PackingStore {
 public:
  explicit PackingStore(std::unique_ptr<BlobStore> store) : store_(std::move(store)) {}

  /// For what concerns no packed key, or a whole experiment.
  [[nodiscard]] BlobStore& underlying() const { return *store_; }

  Result<std::unique_ptr<BlobStore::Writer>> create(const std::string& key);
  /// Reads `size` bytes, or fewer at the blob's end. An absent blob is `not_found`.
  Result<std::string> read(const std::string& key, std::int64_t offset, std::int64_t size);
  /// Bytes that the log has already are skipped. An offset past the log's end leaves a gap.
  Result<> write_log(const std::string& key, std::int64_t offset, std::string_view bytes);
  /// Reads some bytes from `offset`, or from the end of the gap that it lies in.
  Result<blob_request::Piece> read_log(const std::string& key, std::int64_t offset);
  /// Removes a blob or a log. An absent one is no failure.
  Result<> remove(const std::string& key);

  // Each of these handles the first few, as blob_messages.hpp says.

  Result<blob_request::GetMany::Reply> get_many(std::span<const std::string> keys);
  Result<blob_request::ReadLogs::Reply> read_logs(std::span<const std::string> keys);
  Result<blob_request::PutMany::Reply> put_many(std::span<const blob_request::PutMany::Item> items);

 private:
  class Writer;

  std::shared_ptr<PackGroup> group(const std::string& prefix);
  /// What the packs hold of the first key, and of some that follow it in the same group.
  Result<std::vector<PackGroup::Content>> read_packed(PackKind kind,
                                                      std::span<const std::string> keys,
                                                      std::int64_t offset);
  /// Stores the first item, and some that follow it in the same group. Returns their number.
  Result<std::size_t> put_some(std::span<const blob_request::PutMany::Item> items);
  Result<> remove_packed(PackKind kind, const std::string& key);

  std::unique_ptr<BlobStore> store_;
  std::mutex mutex_;
  /// The groups that were used last, by their prefix, and the latest first.
  std::list<std::pair<std::string, std::shared_ptr<PackGroup>>> groups_;
};

}  // namespace tunemq::broker
