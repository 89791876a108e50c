/// The packs that hold the small files of one range of trials, and an index of them.
///
/// In a folder, records are appended to the newest pack. S3 cannot append, so there each write
/// makes a pack, and the newest ones are merged when there are many. The index is only a cache:
/// each call first lists the packs and reads what is new in them, so several brokers may share the
/// store.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "broker/blobs/blob_store.hpp"
#include "broker/blobs/packs/pack_format.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {

/// Any thread may call it.
class PackGroup {
 public:
  /// What the packs hold under one name.
  struct Content {
    std::vector<blob_request::Piece> pieces;  ///< A blob is one piece.
    bool complete = false;  ///< Otherwise the rest, or all of it, is to be found outside the packs.

    [[nodiscard]] std::int64_t end() const {
      return pieces.empty() ? 0 : pieces.back().offset + std::ssize(pieces.back().data.data);
    }
  };

  /// The keys of the packs start with `prefix`.
  PackGroup(BlobStore& store, std::string prefix) : store_(&store), prefix_(std::move(prefix)) {}

  /// Adds blobs, durably, and pieces of logs. Calls that come together share one write. Returns for
  /// each record whether it was packed, which a log's piece is not if it leaves a gap or makes the
  /// log too long. The caller must store such a piece elsewhere.
  Result<std::vector<bool>> add(std::span<const PackRecord> records);
  /// Reads the first few names, up to about a chunk. Of logs it leaves out what is before `offset`.
  Result<std::vector<Content>> read(std::span<const std::string_view> names, std::int64_t offset);
  /// Rewrites the packs without this name, if they have it.
  Result<> remove(std::string_view name);

 private:
  /// Where the bytes of a record are.
  struct Place {
    PackKind kind = PackKind::blob;
    std::int64_t offset = 0;    ///< In its log.
    std::int64_t position = 0;  ///< In its pack.
    std::int64_t size = 0;
  };
  struct Pack {
    BlobStore::Entry blob;
    std::int64_t indexed = 0;  ///< Less than the blob's size if its last record is cut short.
    std::multimap<std::string, Place, std::less<>> places;
  };
  /// The records of one name that count: a blob's last, or a log's in order and without overlap.
  struct Found {
    std::vector<std::pair<const Pack*, Place>> parts;
    std::int64_t end = 0;
    bool continued = false;
  };
  /// The records of the calls of `add` that wait for one write.
  struct Batch {
    std::vector<PackRecord> records;
    std::optional<Result<std::vector<bool>>> packed;
  };

  Result<> refresh();
  static void index(Pack& pack, std::string_view new_bytes);
  [[nodiscard]] Found find(std::string_view name) const;
  Result<std::string> read_pack(const Pack& pack, std::int64_t start, std::int64_t end) const;

  Result<std::vector<bool>> write_batch(const std::vector<PackRecord>& records);
  Result<> append(std::string_view bytes, io::Durability durability);
  Result<> create_pack(std::string_view bytes);
  void merge_if_many();
  /// Replaces the packs from number `first` on by one that lacks the records of `dropped_name`.
  Result<> merge(std::size_t first, std::string_view dropped_name = {});

  BlobStore* store_;
  std::string prefix_;

  std::mutex batch_mutex_;
  std::shared_ptr<Batch> next_batch_ = std::make_shared<Batch>();

  std::mutex mutex_;         ///< Held through each call of the store.
  std::vector<Pack> packs_;  ///< Oldest first, which is the order of their keys.
};

}  // namespace tunemq::broker
