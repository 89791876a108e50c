#include "broker/blobs/packs/pack_group.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/files/hash.hpp"
#include "io/log.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kMaxPacks = 8;
/// Each piece costs a header and a place in the index, so a log that trickles in moves out too.
constexpr std::size_t kMaxPackedPieces = 64;
/// A pack's key ends in its number, with this many digits, and a random id.
constexpr std::size_t kPackNumberDigits = 8;

/// How much of a log is in the packs.
struct PackedLog {
  std::int64_t end = 0;
  std::size_t pieces = 0;
  bool continued = false;
};

/// Appends to `pack` what it needs to say about a log's next piece. Returns whether it holds it.
bool pack_log_piece(std::string& pack, PackedLog& log, PackRecord piece) {
  const std::int64_t end = piece.offset + std::ssize(piece.bytes);
  if (piece.bytes.empty() || end <= log.end) return true;
  if (log.continued) return false;
  if (piece.offset > log.end || end > kMaxPackedBytes || log.pieces >= kMaxPackedPieces) {
    append_record(pack, {PackKind::continued, piece.name});
    log.continued = true;
    return false;
  }
  piece.bytes.remove_prefix(static_cast<std::size_t>(log.end - piece.offset));
  piece.offset = std::exchange(log.end, end);
  ++log.pieces;
  append_record(pack, piece);
  return true;
}

}  // namespace

Result<std::vector<bool>> PackGroup::add(std::span<const PackRecord> records) {
  std::unique_lock joining{batch_mutex_};
  const std::shared_ptr<Batch> batch = next_batch_;
  const std::ptrdiff_t first = std::ssize(batch->records);
  batch->records.insert(batch->records.end(), records.begin(), records.end());
  joining.unlock();

  // Whoever gets the lock first writes the records of all who have joined while it waited.
  const std::scoped_lock lock{mutex_};
  if (!batch->packed) {
    joining.lock();
    next_batch_ = std::make_shared<Batch>();
    joining.unlock();
    batch->packed = write_batch(batch->records);
  }
  const Result<std::vector<bool>>& packed = *batch->packed;
  if (!packed) return packed.failure();
  return std::vector<bool>(packed->begin() + first, packed->begin() + first + std::ssize(records));
}

Result<std::vector<PackGroup::Content>> PackGroup::read(std::span<const std::string_view> names,
                                                        std::int64_t offset) {
  const std::scoped_lock lock{mutex_};
  if (auto refreshed = refresh(); !refreshed) return refreshed.failure();

  // Each pack is read once, from the first record that is wanted of it to the last.
  struct Range {
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::string bytes;
  };
  std::map<const Pack*, Range> ranges;
  std::vector<Found> wanted;
  for (std::int64_t bytes = 0; wanted.size() < names.size() && bytes < blob_request::kChunkBytes;) {
    Found& found = wanted.emplace_back(find(names[wanted.size()]));
    bytes += found.end;
    for (const auto& [pack, place] : found.parts) {
      if (place.size == 0 || place.offset + place.size <= offset) continue;
      Range& range = ranges.try_emplace(pack, Range{place.position}).first->second;
      range.start = std::min(range.start, place.position);
      range.end = std::max(range.end, place.position + place.size);
    }
  }
  for (auto& [pack, range] : ranges) {
    auto bytes = read_pack(*pack, range.start, range.end);
    if (!bytes) return bytes.failure();
    range.bytes = *std::move(bytes);
  }

  std::vector<Content> contents;
  for (const Found& found : wanted) {
    Content& content = contents.emplace_back();
    content.complete = !found.parts.empty() && !found.continued;
    for (const auto& [pack, place] : found.parts) {
      const std::int64_t skipped = std::max<std::int64_t>(0, offset - place.offset);
      if (skipped >= place.size) continue;
      const Range& range = ranges.at(pack);
      const std::int64_t start = place.offset + skipped;
      if (content.pieces.empty() || content.end() != start) content.pieces.push_back({start});
      content.pieces.back().data.data.append(range.bytes, place.position + skipped - range.start,
                                             place.size - skipped);
    }
  }
  return contents;
}

Result<> PackGroup::remove(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  if (auto refreshed = refresh(); !refreshed) return refreshed;
  const auto first =
      std::ranges::find_if(packs_, [&](const Pack& pack) { return pack.places.contains(name); });
  if (first == packs_.end()) return {};
  return merge(static_cast<std::size_t>(first - packs_.begin()), name);
}

Result<> PackGroup::refresh() {
  const auto listed = store_->list(prefix_);
  if (!listed) return listed.failure();
  std::vector<Pack> known = std::exchange(packs_, {});
  for (const BlobStore::Entry& blob : *listed) {
    const auto same = std::ranges::find_if(known, [&](const Pack& pack) {
      return pack.blob.key == blob.key && pack.blob.size <= blob.size;
    });
    Pack pack = same != known.end() ? std::exchange(*same, {}) : Pack{{blob.key}};
    if (std::exchange(pack.blob.size, blob.size) < blob.size) {
      const auto bytes = read_pack(pack, pack.indexed, blob.size);
      if (!bytes) return bytes.failure();
      index(pack, *bytes);
    }
    packs_.push_back(std::move(pack));
  }
  return {};
}

void PackGroup::index(Pack& pack, std::string_view new_bytes) {
  const ParsedPack parsed = parse_pack(new_bytes);
  if (parsed.damaged) {
    io::log_warning(pack.blob.key + " is damaged; a trial's log or artifacts in it are lost");
  }
  for (const PackRecord& record : parsed.records) {
    const std::int64_t position = pack.indexed + (record.bytes.data() - new_bytes.data());
    pack.places.emplace(record.name,
                        Place{record.kind, record.offset, position, std::ssize(record.bytes)});
  }
  pack.indexed += static_cast<std::int64_t>(parsed.length);
}

PackGroup::Found PackGroup::find(std::string_view name) const {
  Found found;
  for (const Pack& pack : packs_) {
    for (auto [entry, end] = pack.places.equal_range(name); entry != end; ++entry) {
      const Place& place = entry->second;
      if (place.kind == PackKind::blob) found.parts.clear();
      if (place.kind == PackKind::continued) {
        found.continued = true;
      } else {
        found.parts.emplace_back(&pack, place);
      }
    }
  }
  // Pieces overlap if two brokers took the same one, or if a merge was interrupted.
  std::ranges::sort(found.parts, {}, [](const auto& part) { return part.second.offset; });
  for (auto& [pack, place] : found.parts) {
    const std::int64_t overlap = std::clamp<std::int64_t>(found.end - place.offset, 0, place.size);
    place = {place.kind, place.offset + overlap, place.position + overlap, place.size - overlap};
    found.end = std::max(found.end, place.offset + place.size);
  }
  return found;
}

Result<std::string> PackGroup::read_pack(const Pack& pack, std::int64_t start,
                                         std::int64_t end) const {
  if (start == end) return std::string();
  auto bytes = store_->read(pack.blob.key, start, end - start);
  if (bytes ? std::ssize(*bytes) == end - start : bytes.failure().code != FailureCode::not_found) {
    return bytes;
  }
  // Another broker has merged it. Its records are not absent, and the next try finds them.
  return Failure{FailureCode::unreachable, pack.blob.key + " changed while it was being read"};
}

Result<std::vector<bool>> PackGroup::write_batch(const std::vector<PackRecord>& records) {
  if (auto refreshed = refresh(); !refreshed) return refreshed.failure();
  std::string bytes;
  std::vector<bool> packed;
  std::map<std::string_view, PackedLog> logs;
  io::Durability durability = io::Durability::cached;
  for (const PackRecord& record : records) {
    if (record.kind == PackKind::blob) {
      append_record(bytes, record);
      packed.push_back(true);
      durability = io::Durability::synced;
      continue;
    }
    const Found found = find(record.name);
    const PackedLog stored{found.end, found.parts.size(), found.continued};
    PackedLog& log = logs.try_emplace(record.name, stored).first->second;
    packed.push_back(pack_log_piece(bytes, log, record));
  }
  if (bytes.empty()) return packed;
  if (auto appended = append(bytes, durability); !appended) return appended.failure();
  merge_if_many();
  return packed;
}

Result<> PackGroup::append(std::string_view bytes, io::Durability durability) {
  // After a record that is cut short, a reader would take new bytes for the rest of that one.
  if (packs_.empty() || packs_.back().indexed != packs_.back().blob.size) return create_pack(bytes);
  Pack& newest = packs_.back();
  const auto appended = store_->try_append(newest.blob, bytes, durability);
  if (!appended) return appended.failure();
  if (!*appended) return create_pack(bytes);
  newest.blob.size += std::ssize(bytes);
  index(newest, bytes);
  return {};
}

Result<> PackGroup::create_pack(std::string_view bytes) {
  const std::string newest =
      packs_.empty() ? "" : packs_.back().blob.key.substr(prefix_.size(), kPackNumberDigits);
  const std::string key = fmt::format("{}{:0{}}-{}", prefix_, parse_integer(newest).value_or(0) + 1,
                                      kPackNumberDigits, io::random_id());
  if (auto stored = put_blob(*store_, key, bytes); !stored) return stored;
  packs_.push_back({{key, std::ssize(bytes)}});
  index(packs_.back(), bytes);
  return {};
}

// Packs of like size are merged, so a record is rewritten only a few times in all.
void PackGroup::merge_if_many() {
  if (packs_.size() <= kMaxPacks) return;
  std::size_t first = packs_.size() - 2;
  std::int64_t bytes = packs_[first].blob.size + packs_.back().blob.size;
  while (first > 0 && packs_[first - 1].blob.size <= 2 * bytes) bytes += packs_[--first].blob.size;
  // Nothing is lost if this fails, and the next write tries again.
  log_if_failed(merge(first));
}

Result<> PackGroup::merge(std::size_t first, std::string_view dropped_name) {
  std::string merged;
  std::vector<BlobStore::Entry> replaced;
  for (const Pack& pack : std::span(packs_).subspan(first)) {
    const auto bytes = read_pack(pack, 0, pack.indexed);
    if (!bytes) return bytes.failure();
    for (const PackRecord& record : parse_pack(*bytes).records) {
      if (record.name != dropped_name) append_record(merged, record);
    }
    replaced.push_back(pack.blob);
  }
  if (auto created = merged.empty() ? Result<>() : create_pack(merged); !created) return created;
  for (const BlobStore::Entry& blob : replaced) {
    if (auto removed = store_->remove_unless_grown(blob); !removed) return removed;
  }
  return {};
}

}  // namespace tunemq::broker
