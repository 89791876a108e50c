#pragma once

#include "broker/blobs/blob_store.hpp"
#include "io/files/hash.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {

/// One blob as it arrives, chunk by chunk. After a failure it starts again from offset 0.
class Upload {
 public:
  Result<blob_request::Put::Reply> add(BlobStore& store, const blob_request::Put& chunk);

 private:
  Result<> write(BlobStore& store, const blob_request::Put& chunk);

  std::string key_;
  std::unique_ptr<BlobStore::Writer> writer_;
  io::Sha256 hash_;
  blob_request::Put::Reply progress_;
};

}  // namespace tunemq::broker
