/// The BlobStore that keeps blobs in S3, or in a server with the same API.
#pragma once

#include "broker/blobs/blob_store.hpp"

namespace tunemq::broker {

/// Keeps each blob as the object `PREFIX/KEY`. `path` is `BUCKET/PREFIX`, or a bucket alone for
/// the prefix `tunemq`. It fails unless the bucket can be listed.
Result<std::unique_ptr<BlobStore>> open_s3_store(const std::string& path);

}  // namespace tunemq::broker
