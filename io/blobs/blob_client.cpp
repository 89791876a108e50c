#include "io/blobs/blob_client.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "io/blobs/blob_channel.hpp"
#include "io/files/file_range.hpp"
#include "io/files/hash.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::io {
namespace {

using blob_request::kBatchKeys;
using blob_request::kChunkBytes;

/// Chunks in flight: enough to keep the link and both disks busy.
constexpr std::size_t kWindow = 3;
/// How often the broker may ask for earlier chunks again without the upload getting any further.
constexpr int kMaxRestarts = 5;

template <class Request>
Result<typename Request::Reply> take(BlobChannel& channel) {
  return decode<typename Request::Reply>(channel.take());
}

template <class Request>
Result<typename Request::Reply> call(BlobChannel& channel, const Request& request) {
  channel.reset();
  channel.post(request);
  return take<Request>(channel);
}

Failure damaged_blob(const std::string& key) {
  return {FailureCode::system,
          fmt::format("the blob {} is damaged in the broker's store: it no longer matches its hash",
                      key)};
}

/// Callers loop until all is handled, so a reply that handles nothing must not pass.
Result<> check_progress(std::int64_t handled, std::size_t asked) {
  if (handled > 0 && std::cmp_less_equal(handled, asked)) return {};
  return Failure{FailureCode::system,
                 fmt::format("the broker answers for {} of {} blobs", handled, asked)};
}

/// Cuts a file into Put requests. It hashes as it goes, and can go back.
class Chunker {
 public:
  static Result<Chunker> open(const std::string& key, const std::string& path) {
    Chunker chunker;
    chunker.file_.reset(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!chunker.file_ || ::fstat(chunker.file_.get(), &status) != 0) {
      return system_failure("cannot read " + path);
    }
    if (!S_ISREG(status.st_mode)) return invalid(path + " is not a plain file");
    chunker.path_ = path;
    chunker.blob_ = {.key = key, .size = status.st_size};
    return chunker;
  }

  /// Its hash is set once the last chunk was made.
  [[nodiscard]] const BlobRef& blob() const { return blob_; }
  [[nodiscard]] std::int64_t chunks() const {
    return std::max<std::int64_t>(1, (blob_.size + kChunkBytes - 1) / kChunkBytes);
  }

  Result<blob_request::Put> chunk(std::int64_t index) {
    const std::int64_t offset = index * kChunkBytes;
    const std::int64_t size = std::min(kChunkBytes, blob_.size - offset);
    auto bytes = read_range(file_.get(), offset, size);
    if (!bytes) return system_failure("cannot read " + path_);
    if (std::ssize(*bytes) != size) return invalid(path_ + " shrank while it was being sent");
    if (index == hashed_chunks_) {
      hash_.add(*bytes);
      ++hashed_chunks_;
    }
    blob_request::Put put{upload_, blob_.key, offset, Bytes{*std::move(bytes)}};
    if (index + 1 == chunks()) put.sha256 = blob_.sha256 = hash_.digest();
    return put;
  }

 private:
  Chunker() = default;

  Fd file_;
  std::string path_;
  BlobRef blob_;
  std::string upload_ = random_id();
  Sha256 hash_;
  std::int64_t hashed_chunks_ = 0;
};

}  // namespace

struct BlobClient::State {
  BlobChannel channel;
};

BlobClient::BlobClient(std::vector<std::string> brokers, ClientAccess access, Seconds timeout,
                       std::function<bool()> cancelled)
    : state_(std::make_unique<State>(
          BlobChannel{std::move(brokers), std::move(access), timeout, std::move(cancelled)})) {}
BlobClient::BlobClient(BlobClient&& other) noexcept = default;
BlobClient& BlobClient::operator=(BlobClient&& other) noexcept = default;
BlobClient::~BlobClient() = default;

Result<BlobRef> BlobClient::upload(const std::string& key, const std::string& file) {
  auto chunker = Chunker::open(key, file);
  if (!chunker) return chunker.failure();
  BlobChannel& channel = state_->channel;
  channel.reset();

  std::int64_t next = 0;
  std::int64_t furthest = 0;
  for (int restarts = 0; restarts <= kMaxRestarts;) {
    for (; next < chunker->chunks() && channel.pending() < kWindow; ++next) {
      const auto put = chunker->chunk(next);
      if (!put) return put.failure();
      channel.post(*put);
    }
    const std::int64_t oldest = next - static_cast<std::int64_t>(channel.pending());
    const auto reply = take<blob_request::Put>(channel);
    if (!reply) return reply.failure();
    if (reply->stored) return chunker->blob();

    if (reply->received > furthest) {
      furthest = reply->received;
      restarts = 0;
    }
    const std::int64_t wanted = reply->received / kChunkBytes;
    if (wanted <= oldest || oldest + 1 == chunker->chunks()) {
      channel.reset();
      next = std::clamp<std::int64_t>(wanted, 0, oldest);
      ++restarts;
    }
  }
  return Failure{FailureCode::unreachable,
                 fmt::format("the broker keeps losing the upload of {}; its log may say why", key)};
}

Result<BlobRef> BlobClient::upload_shared(const std::string& file) {
  const auto hash = sha256_of_file(file);
  if (!hash) return hash.failure();
  const std::string key = std::string(blob_request::kSharedPrefix) + *hash;
  const auto reply = call(state_->channel, blob_request::Find{key});
  if (!reply) return reply.failure();
  if (!reply->found) return upload(key, file);

  const auto chunker = Chunker::open(key, file);
  if (!chunker) return chunker.failure();
  return BlobRef{key, chunker->blob().size, *hash};
}

Result<> BlobClient::download(const BlobRef& blob, const std::string& file) {
  auto draft = Draft::create(file + ".");
  if (!draft) return draft.failure();
  BlobChannel& channel = state_->channel;
  channel.reset();

  Sha256 hash;
  std::int64_t next = 0;
  do {
    for (; (next < blob.size || next == 0) && channel.pending() < kWindow; next += kChunkBytes) {
      channel.post(blob_request::Get{blob.key, next});
    }
    const auto piece = take<blob_request::Get>(channel);
    if (!piece) return piece.failure();
    hash.add(piece->data.data);
    if (!write_all(draft->fd(), piece->data.data)) return system_failure("cannot write " + file);
  } while (next < blob.size || channel.pending() > 0);

  if (hash.digest() != blob.sha256) return damaged_blob(blob.key);
  return draft->rename(file);
}

Result<> BlobClient::write_log(const std::string& key, std::int64_t offset,
                               std::string_view bytes) {
  for (std::int64_t done = 0; done < std::ssize(bytes); done += kChunkBytes) {
    const Bytes chunk{std::string(bytes.substr(done, kChunkBytes))};
    const auto reply = call(state_->channel, blob_request::WriteLog{key, offset + done, chunk});
    if (!reply) return reply.failure();
  }
  return {};
}

Result<LogPiece> BlobClient::read_log(const std::string& key, std::int64_t offset) {
  auto piece = call(state_->channel, blob_request::ReadLog{key, offset});
  if (!piece) return piece.failure();
  return LogPiece{piece->offset, std::move(piece->data.data)};
}

Result<std::vector<LogStart>> BlobClient::read_logs(std::span<const std::string> keys) {
  std::vector<LogStart> logs;
  if (keys.empty()) return logs;
  keys = keys.first(std::min(keys.size(), kBatchKeys));
  auto reply = call(state_->channel, blob_request::ReadLogs{{keys.begin(), keys.end()}});
  if (!reply) return reply.failure();
  if (auto sane = check_progress(std::ssize(reply->logs), keys.size()); !sane)
    return sane.failure();
  for (blob_request::ReadLogs::Log& log : reply->logs) {
    logs.push_back({.more = log.more});
    for (blob_request::Piece& piece : log.pieces) {
      logs.back().pieces.push_back({piece.offset, std::move(piece.data.data)});
    }
  }
  return logs;
}

Result<std::vector<std::optional<std::string>>> BlobClient::read_blobs(
    std::span<const BlobRef> blobs) {
  blob_request::GetMany request;
  std::int64_t bytes = 0;
  for (const BlobRef& blob : blobs) {
    if (request.keys.size() == kBatchKeys || bytes >= kChunkBytes) break;
    if (blob.size > kChunkBytes) return invalid(blob.key + " is too large to be read in a batch");
    request.keys.push_back(blob.key);
    bytes += blob.size;
  }
  std::vector<std::optional<std::string>> contents;
  if (blobs.empty()) return contents;
  auto reply = call(state_->channel, request);
  if (!reply) return reply.failure();
  if (auto sane = check_progress(std::ssize(reply->blobs), request.keys.size()); !sane) {
    return sane.failure();
  }
  for (auto& [found, content] : reply->blobs) {
    const BlobRef& blob = blobs[contents.size()];
    if (found && sha256(content.data) != blob.sha256) return damaged_blob(blob.key);
    contents.push_back(found ? std::optional(std::move(content.data)) : std::nullopt);
  }
  return contents;
}

Result<> BlobClient::write_batch(std::span<const BatchItem> items) {
  while (!items.empty()) {
    blob_request::PutMany request;
    std::int64_t bytes = 0;
    for (const BatchItem& item : items) {
      if (request.items.size() == kBatchKeys || bytes >= kChunkBytes) break;
      request.items.push_back({item.key, item.log_offset, Bytes{item.bytes}, sha256(item.bytes)});
      bytes += std::ssize(item.bytes);
    }
    const auto reply = call(state_->channel, request);
    if (!reply) return reply.failure();
    if (auto sane = check_progress(reply->stored, request.items.size()); !sane) return sane;
    items = items.subspan(static_cast<std::size_t>(reply->stored));
  }
  return {};
}

}  // namespace tunemq::io
