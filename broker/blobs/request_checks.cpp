#include "broker/blobs/request_checks.hpp"

#include <fmt/format.h>

#include "broker/blobs/blob_store.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kHighestOffset = std::int64_t{1} << 60U;

Result<> check_chunk(std::int64_t offset, const Bytes& bytes) {
  if (offset < 0 || offset > kHighestOffset) {
    return invalid(fmt::format("the offset {} is out of range", offset));
  }
  if (std::ssize(bytes.data) > blob_request::kChunkBytes) {
    return invalid(fmt::format("a chunk holds at most {} bytes", blob_request::kChunkBytes));
  }
  return {};
}

Result<BlobUse> check_keys(BlobAction action, std::vector<std::string_view> keys) {
  if (keys.size() > blob_request::kBatchKeys) {
    return invalid(fmt::format("a request names at most {} keys", blob_request::kBatchKeys));
  }
  for (const std::string_view key : keys) {
    if (auto checked = check_key(key); !checked) return checked.failure();
  }
  return BlobUse{action, std::move(keys)};
}

Result<BlobUse> check_one(BlobAction action, std::string_view key, std::int64_t offset,
                          const Bytes& bytes = {}) {
  if (auto checked = check_chunk(offset, bytes); !checked) return checked.failure();
  return check_keys(action, {key});
}

}  // namespace

Result<BlobUse> check_request(const blob_request::Put& put) {
  if (put.upload.empty()) return invalid("a chunk needs the id of its upload");
  return check_one(BlobAction::write, put.key, put.offset, put.data);
}

// It is the first step of an upload, and prolongs the blob's life.
Result<BlobUse> check_request(const blob_request::Find& find) {
  return check_one(BlobAction::write, find.key, 0);
}

Result<BlobUse> check_request(const blob_request::Get& get) {
  return check_one(BlobAction::read_blob, get.key, get.offset);
}

Result<BlobUse> check_request(const blob_request::WriteLog& write) {
  return check_one(BlobAction::write, write.key, write.offset, write.data);
}

Result<BlobUse> check_request(const blob_request::ReadLog& read) {
  return check_one(BlobAction::read_log, read.key, read.offset);
}

Result<BlobUse> check_request(const blob_request::GetMany& get) {
  return check_keys(BlobAction::read_blob, {get.keys.begin(), get.keys.end()});
}

Result<BlobUse> check_request(const blob_request::ReadLogs& read) {
  return check_keys(BlobAction::read_log, {read.keys.begin(), read.keys.end()});
}

Result<BlobUse> check_request(const blob_request::PutMany& put) {
  std::vector<std::string_view> keys;
  for (const blob_request::PutMany::Item& item : put.items) {
    const Result<> checked = check_chunk(item.log_offset.value_or(0), item.data);
    if (!checked) return checked.failure();
    keys.emplace_back(item.key);
  }
  return check_keys(BlobAction::write, std::move(keys));
}

}  // namespace tunemq::broker
