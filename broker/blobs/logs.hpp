/// Logs in a BlobStore. A log is a few small blobs, `KEY~OFFSET`, so that a store which cannot
/// append rewrites only the last, and dropping the middle is a removal. All state is in the store,
/// where the next broker finds it. Calls for one key must not overlap.
#pragma once

#include "broker/blobs/blob_store.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {

/// A log keeps at least this much of its start and of its end.
inline constexpr std::int64_t kLogHeadBytes = std::int64_t{1} << 20U;
inline constexpr std::int64_t kLogTailBytes = std::int64_t{3} << 20U;

Result<> write_log(BlobStore& store, const std::string& key, std::int64_t offset,
                   std::string_view bytes);
Result<blob_request::Piece> read_log(BlobStore& store, const std::string& key, std::int64_t offset);
Result<> remove_log(BlobStore& store, const std::string& key);

}  // namespace tunemq::broker
