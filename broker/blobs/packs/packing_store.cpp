#include "broker/blobs/packs/packing_store.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/blobs/logs.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

using blob_request::GetMany;
using blob_request::PutMany;
using blob_request::ReadLogs;

constexpr std::int64_t kTrialsPerGroup = 1000;
constexpr std::size_t kCachedGroups = 128;

/// The prefix of the group whose packs may hold this key. It is empty if none may.
std::string group_prefix(PackKind kind, std::string_view key) {
  const std::string_view experiment = experiment_prefix(key);
  const auto parts = split_text(key.substr(experiment.size()), '/');  // TRIAL/WORKER/FILE
  if (experiment.empty() || parts.size() != 3 || !check_key(key)) return "";
  const bool packs =
      kind == PackKind::blob ? parts[2] == "artifacts" : parts[2] == "log" || parts[2] == "stdout";
  const auto trial = parse_integer(parts[0]);
  return packs && trial ? fmt::format("{}packs-{}/", experiment, *trial / kTrialsPerGroup) : "";
}

std::string_view name_in_pack(std::string_view key) {
  return key.substr(experiment_prefix(key).size());
}

PackRecord as_record(const PutMany::Item& item) {
  return {item.log_offset ? PackKind::log : PackKind::blob, name_in_pack(item.key),
          item.log_offset.value_or(0), item.data.data};
}

/// Decides when a request for many blobs has had its share of memory and time.
class BatchBudget {
 public:
  void spend(std::string_view bytes) { bytes_ += std::ssize(bytes); }
  [[nodiscard]] bool is_spent() const {
    return bytes_ >= blob_request::kChunkBytes || io::monotonic_time() > deadline_;
  }

 private:
  std::int64_t bytes_ = 0;
  Seconds deadline_ = io::monotonic_time() + Seconds{1};
};

}  // namespace

/// Holds a blob in memory for as long as it is small enough for a pack.
class PackingStore::Writer final : public BlobStore::Writer {
 public:
  Writer(PackingStore& store, std::string key) : store_(&store), key_(std::move(key)) {}

  Result<> append(std::string_view bytes) override {
    if (large_) return large_->append(bytes);
    small_ += bytes;
    if (std::ssize(small_) <= kMaxPackedBytes) return {};
    auto writer = store_->underlying().create(key_);
    if (!writer) return writer.failure();
    large_ = *std::move(writer);
    return large_->append(std::exchange(small_, {}));
  }

  Result<> commit() override {
    if (large_) {
      const Result<> committed = large_->commit();
      // A packed blob of the same key would hide this one.
      return committed ? store_->remove_packed(PackKind::blob, key_) : committed;
    }
    const std::array records{PackRecord{PackKind::blob, name_in_pack(key_), 0, small_}};
    const auto added = store_->group(group_prefix(PackKind::blob, key_))->add(records);
    return added ? Result<>() : added.failure();
  }

 private:
  PackingStore* store_;
  std::string key_;
  std::string small_;
  std::unique_ptr<BlobStore::Writer> large_;
};

Result<std::unique_ptr<BlobStore::Writer>> PackingStore::create(const std::string& key) {
  if (group_prefix(PackKind::blob, key).empty()) return store_->create(key);
  return {std::make_unique<Writer>(*this, key)};
}

Result<std::string> PackingStore::read(const std::string& key, std::int64_t offset,
                                       std::int64_t size) {
  const auto packed = read_packed(PackKind::blob, {&key, 1}, offset);
  if (!packed) return packed.failure();
  const PackGroup::Content& content = packed->front();
  if (!content.complete) return store_->read(key, offset, size);
  return content.pieces.empty() ? "" : content.pieces.front().data.data.substr(0, size);
}

Result<> PackingStore::write_log(const std::string& key, std::int64_t offset,
                                 std::string_view bytes) {
  const std::array items{PutMany::Item{key, offset, Bytes{std::string(bytes)}}};
  const auto stored = put_some(items);
  return stored ? Result<>() : stored.failure();
}

Result<blob_request::Piece> PackingStore::read_log(const std::string& key, std::int64_t offset) {
  auto packed = read_packed(PackKind::log, {&key, 1}, offset);
  if (!packed) return packed.failure();
  PackGroup::Content& content = packed->front();
  if (!content.pieces.empty()) return std::move(content.pieces.front());
  if (content.complete) return blob_request::Piece{.offset = offset};
  return broker::read_log(*store_, key, offset);
}

Result<> PackingStore::remove(const std::string& key) {
  for (const PackKind kind : {PackKind::blob, PackKind::log}) {
    if (auto removed = remove_packed(kind, key); !removed) return removed;
  }
  const Result<> removed = store_->remove(key);
  return removed ? remove_log(*store_, key) : removed;
}

Result<GetMany::Reply> PackingStore::get_many(std::span<const std::string> keys) {
  GetMany::Reply reply;
  BatchBudget budget;
  while (reply.blobs.size() < keys.size()) {
    auto packed = read_packed(PackKind::blob, keys.subspan(reply.blobs.size()), 0);
    if (!packed) return packed.failure();
    for (PackGroup::Content& content : *packed) {
      GetMany::Blob blob{.found = true};
      if (!content.complete) {
        auto bytes = store_->read(keys[reply.blobs.size()], 0, blob_request::kChunkBytes);
        if (!bytes && bytes.failure().code != FailureCode::not_found) return bytes.failure();
        blob = bytes ? GetMany::Blob{true, Bytes{*std::move(bytes)}} : GetMany::Blob{};
      } else if (!content.pieces.empty()) {
        blob.data = std::move(content.pieces.front().data);
      }
      budget.spend(blob.data.data);
      reply.blobs.push_back(std::move(blob));
      if (budget.is_spent()) return reply;
    }
  }
  return reply;
}

Result<ReadLogs::Reply> PackingStore::read_logs(std::span<const std::string> keys) {
  ReadLogs::Reply reply;
  BatchBudget budget;
  while (reply.logs.size() < keys.size()) {
    auto packed = read_packed(PackKind::log, keys.subspan(reply.logs.size()), 0);
    if (!packed) return packed.failure();
    for (PackGroup::Content& content : *packed) {
      auto log = content.complete
                     ? ReadLogs::Log{}
                     : read_log_pieces(*store_, keys[reply.logs.size()], content.end());
      if (!log) return log.failure();
      log->pieces.insert(log->pieces.begin(), content.pieces.begin(), content.pieces.end());
      for (const blob_request::Piece& piece : log->pieces) budget.spend(piece.data.data);
      reply.logs.push_back(*std::move(log));
      if (budget.is_spent()) return reply;
    }
  }
  return reply;
}

Result<PutMany::Reply> PackingStore::put_many(std::span<const PutMany::Item> items) {
  PutMany::Reply reply;
  for (const BatchBudget budget; !items.empty() && (reply.stored == 0 || !budget.is_spent());) {
    const auto stored = put_some(items);
    if (!stored) return stored.failure();
    reply.stored += static_cast<std::int64_t>(*stored);
    items = items.subspan(*stored);
  }
  return reply;
}

std::shared_ptr<PackGroup> PackingStore::group(const std::string& prefix) {
  const std::scoped_lock lock{mutex_};
  const auto cached =
      std::ranges::find_if(groups_, [&](const auto& entry) { return entry.first == prefix; });
  if (cached != groups_.end()) {
    groups_.splice(groups_.begin(), groups_, cached);
  } else {
    groups_.emplace_front(prefix, std::make_shared<PackGroup>(*store_, prefix));
    if (groups_.size() > kCachedGroups) groups_.pop_back();
  }
  return groups_.front().second;
}

Result<std::vector<PackGroup::Content>> PackingStore::read_packed(PackKind kind,
                                                                  std::span<const std::string> keys,
                                                                  std::int64_t offset) {
  const std::string prefix = group_prefix(kind, keys.front());
  if (prefix.empty() || offset > kMaxPackedBytes) return std::vector<PackGroup::Content>(1);
  std::vector<std::string_view> names;
  for (const std::string& key : keys) {
    if (group_prefix(kind, key) != prefix) break;
    names.push_back(name_in_pack(key));
  }
  return group(prefix)->read(names, offset);
}

Result<std::size_t> PackingStore::put_some(std::span<const PutMany::Item> items) {
  const auto prefix_of = [](const PutMany::Item& item) {
    const bool fits = item.log_offset || std::ssize(item.data.data) <= kMaxPackedBytes;
    return fits ? group_prefix(as_record(item).kind, item.key) : "";
  };
  const std::string prefix = prefix_of(items.front());
  std::vector<PackRecord> records;
  for (const PutMany::Item& item : items) {
    if (prefix.empty() || prefix_of(item) != prefix) break;
    records.push_back(as_record(item));
  }
  const auto packed = records.empty() ? std::vector{false} : group(prefix)->add(records);
  if (!packed) return packed.failure();

  for (std::size_t index = 0; index < packed->size(); ++index) {
    if ((*packed)[index]) continue;
    const PutMany::Item& item = items[index];
    const Result<> stored =
        item.log_offset ? broker::write_log(*store_, item.key, *item.log_offset, item.data.data)
                        : put_blob(*this, item.key, item.data.data);
    if (!stored) return stored.failure();
  }
  return packed->size();
}

Result<> PackingStore::remove_packed(PackKind kind, const std::string& key) {
  const std::string prefix = group_prefix(kind, key);
  return prefix.empty() ? Result<>() : group(prefix)->remove(name_in_pack(key));
}

}  // namespace tunemq::broker
