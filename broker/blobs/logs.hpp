/// Keeps trials' logs in a BlobStore. A log is cut into segments, which are small blobs named
/// `KEY~OFFSET`. S3 cannot append, and so only has to rewrite the last segment. A log that grows
/// too long loses the segments in its middle, unless its key ends in `/stdout`: that is the result
/// of a job, and is kept whole.
///
/// All state is in the store, where the next broker finds it. Calls for one key must not overlap.
#pragma once

#include "broker/blobs/blob_store.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {

/// A log keeps at least this much of its start and of its end.
inline constexpr std::int64_t kLogHeadBytes = std::int64_t{1} << 20U;
inline constexpr std::int64_t kLogTailBytes = std::int64_t{3} << 20U;

/// Bytes that the log has already are skipped. An offset past the log's end leaves a gap.
Result<> write_log(BlobStore& store, const std::string& key, std::int64_t offset,
                   std::string_view bytes);
/// Reads from `offset`, or from the end of the gap that it lies in, to the end of one segment.
Result<blob_request::Piece> read_log(BlobStore& store, const std::string& key, std::int64_t offset);
/// Reads from `offset` until the log ends or about a chunk has been read.
Result<blob_request::ReadLogs::Log> read_log_pieces(BlobStore& store, const std::string& key,
                                                    std::int64_t offset);
Result<> remove_log(BlobStore& store, const std::string& key);

}  // namespace tunemq::broker
