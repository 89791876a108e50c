#include "broker/blobs/upload.hpp"

#include <fmt/format.h>

namespace tunemq::broker {

Result<> check_digest(const std::string& key, const std::string& digest,
                      const std::string& stated) {
  const std::string shared{blob_request::kSharedPrefix};
  if (digest == stated && (!key.starts_with(shared) || key == shared + digest)) return {};
  return invalid(fmt::format(
      "what arrived for {} has another hash, {}; did the file change while it was being sent?", key,
      digest));
}

Result<blob_request::Put::Reply> Upload::add(PackingStore& store, const blob_request::Put& chunk) {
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

Result<> Upload::write(PackingStore& store, const blob_request::Put& chunk) {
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

  if (auto checked = check_digest(key_, hash_.digest(), *chunk.sha256); !checked) return checked;
  if (auto committed = writer_->commit(); !committed) return committed;
  writer_.reset();
  progress_.stored = true;
  return {};
}

}  // namespace tunemq::broker
