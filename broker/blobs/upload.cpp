#include "broker/blobs/upload.hpp"

#include <fmt/format.h>

namespace tunemq::broker {

Result<blob_request::Put::Reply> Upload::add(BlobStore& store, const blob_request::Put& chunk) {
  if (!key_.empty() && chunk.key != key_) {
    return invalid(
        fmt::format("the upload {} is for {}, not for {}", chunk.upload, key_, chunk.key));
  }
  if (progress_.stored || chunk.offset != progress_.received) return progress_;
  if (auto written = write(store, chunk); !written) {
    *this = {};
    return written.failure();
  }
  return progress_;
}

Result<> Upload::write(BlobStore& store, const blob_request::Put& chunk) {
  if (!writer_) {
    auto writer = store.create(chunk.key);
    if (!writer) return writer.failure();
    writer_ = *std::move(writer);
    key_ = chunk.key;
  }
  if (auto appended = writer_->append(chunk.data.data); !appended) return appended;
  hash_.add(chunk.data.data);
  progress_.received += std::ssize(chunk.data.data);
  if (!chunk.sha256) return {};

  const std::string digest = hash_.digest();
  const std::string shared{blob_request::kSharedPrefix};
  if (digest != *chunk.sha256 || (key_.starts_with(shared) && key_ != shared + digest)) {
    return invalid(fmt::format(
        "what arrived for {} has another hash, {}; did the file change while it was being sent?",
        key_, digest));
  }
  if (auto committed = writer_->commit(); !committed) return committed;
  writer_.reset();
  progress_.stored = true;
  return {};
}

}  // namespace tunemq::broker
