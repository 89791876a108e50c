/// Puts the chunks of one blob together, and checks its hash before it is stored.
#pragma once

#include "broker/blobs/packs/packing_store.hpp"
#include "io/files/hash.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {

/// Refuses content whose `digest` is not the `stated` one, or not the one in the key of a shared
/// blob.
Result<> check_digest(const std::string& key, const std::string& digest, const std::string& stated);

/// After a failure, the upload starts again from offset 0.
class Upload {
 public:
  /// A chunk at the wrong offset is ignored. The reply says where the next one must start.
  Result<blob_request::Put::Reply> add(PackingStore& store, const blob_request::Put& chunk);

 private:
  Result<> write(PackingStore& store, const blob_request::Put& chunk);

  std::string key_;
  std::unique_ptr<BlobStore::Writer> writer_;
  io::Sha256 hash_;
  blob_request::Put::Reply progress_;
};

}  // namespace tunemq::broker
