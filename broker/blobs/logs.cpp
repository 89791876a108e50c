#include "broker/blobs/logs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kSegmentBytes = std::int64_t{1} << 18U;
/// Each gap starts a new segment, so a limit on bytes alone would not limit their number.
constexpr std::size_t kMaxSegments = 64;

bool is_kept_whole(const std::string& key) { return key.ends_with("/stdout"); }

struct Segment {
  std::int64_t start = 0;
  std::int64_t size = 0;

  [[nodiscard]] std::int64_t end() const { return start + size; }
  [[nodiscard]] bool has_bytes_from(std::int64_t offset) const {
    return size > 0 && offset < end();
  }
  [[nodiscard]] std::string key(const std::string& log) const {
    return fmt::format("{}~{}", log, start);
  }
};

Result<std::vector<Segment>> list_segments(BlobStore& store, const std::string& key) {
  if (auto checked = check_key(key); !checked) return checked.failure();
  const auto entries = store.list(key + "~");
  if (!entries) return entries.failure();
  std::vector<Segment> segments;
  for (const BlobStore::Entry& entry : *entries) {
    const auto start = parse_integer(std::string_view(entry.key).substr(key.size() + 1));
    if (start) segments.push_back({*start, entry.size});
  }
  std::ranges::sort(segments, {}, &Segment::start);
  return segments;
}

Result<blob_request::Piece> read_segment(BlobStore& store, const std::string& key,
                                         const Segment& segment, std::int64_t offset) {
  const std::int64_t start = std::max(offset, segment.start);
  auto bytes = store.read(segment.key(key), start - segment.start, segment.end() - start);
  if (!bytes) return bytes.failure();
  return blob_request::Piece{start, Bytes{*std::move(bytes)}};
}

/// Removes the segments between the log's first kLogHeadBytes and its last kLogTailBytes.
Result<> drop_middle(BlobStore& store, const std::string& key,
                     const std::vector<Segment>& segments) {
  std::size_t head = 0;
  while (head < std::min(segments.size(), kMaxSegments / 2) &&
         segments[head].start < kLogHeadBytes) {
    ++head;
  }
  std::size_t tail = segments.size();
  for (std::int64_t kept = 0;
       tail > head && kept < kLogTailBytes && segments.size() - tail < kMaxSegments / 2;) {
    kept += segments[--tail].size;
  }
  for (std::size_t index = head; index < tail; ++index) {
    if (auto removed = store.remove(segments[index].key(key)); !removed) return removed;
  }
  return {};
}

}  // namespace

Result<> write_log(BlobStore& store, const std::string& key, std::int64_t offset,
                   std::string_view bytes) {
  auto segments = list_segments(store, key);
  if (!segments) return segments.failure();
  if (!segments->empty() && offset < segments->back().end()) {
    bytes.remove_prefix(std::min(segments->back().end() - offset, std::ssize(bytes)));
    offset = segments->back().end();
  }
  const std::int64_t most = is_kept_whole(key) ? blob_request::kChunkBytes : kSegmentBytes;
  while (!bytes.empty()) {
    // What does not fit starts a new segment, so that a flood of output rewrites nothing on S3.
    if (segments->empty() || segments->back().end() != offset ||
        segments->back().size + std::min(std::ssize(bytes), most) > most) {
      segments->push_back({.start = offset});
    }
    Segment& last = segments->back();
    const std::string_view part = bytes.substr(0, most - last.size);
    if (auto extended = store.extend(last.key(key), last.size, part); !extended) return extended;
    last.size += std::ssize(part);
    offset = last.end();
    bytes.remove_prefix(part.size());
  }
  return is_kept_whole(key) ? Result<>() : drop_middle(store, key, *segments);
}

Result<blob_request::Piece> read_log(BlobStore& store, const std::string& key,
                                     std::int64_t offset) {
  const auto segments = list_segments(store, key);
  if (!segments) return segments.failure();
  for (const Segment& segment : *segments) {
    if (segment.has_bytes_from(offset)) return read_segment(store, key, segment, offset);
  }
  return blob_request::Piece{.offset = offset};
}

Result<blob_request::ReadLogs::Log> read_log_pieces(BlobStore& store, const std::string& key,
                                                    std::int64_t offset) {
  const auto segments = list_segments(store, key);
  if (!segments) return segments.failure();
  blob_request::ReadLogs::Log log;
  std::int64_t bytes = 0;
  for (const Segment& segment : *segments) {
    if (!segment.has_bytes_from(offset)) continue;
    log.more = bytes >= blob_request::kChunkBytes;
    if (log.more) break;
    auto piece = read_segment(store, key, segment, offset);
    if (!piece) return piece.failure();
    log.pieces.push_back(*std::move(piece));
    bytes += segment.size;
    offset = segment.end();
  }
  return log;
}

Result<> remove_log(BlobStore& store, const std::string& key) {
  const auto segments = list_segments(store, key);
  if (!segments) return segments.failure();
  for (const Segment& segment : *segments) {
    if (auto removed = store.remove(segment.key(key)); !removed) return removed;
  }
  return {};
}

}  // namespace tunemq::broker
