#include "agent/workspace/log_writer.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kMaxGatheredPieceBytes = std::size_t{16} << 10U;
constexpr Seconds kGatheringTime{0.01};

Result<std::vector<Result<>>> write_pieces(io::BlobClient& blobs,
                                           const std::vector<io::BatchItem>& pieces) {
  if (pieces.size() > 1) {
    const Result<> written = blobs.write_batch(pieces);
    if (written) return std::vector<Result<>>(pieces.size());
    if (written.failure().code == FailureCode::unreachable) return written.failure();
  }
  // An older broker takes no batch, and a piece that is refused must not take the others with it.
  std::vector<Result<>> results;
  for (const io::BatchItem& piece : pieces) {
    Result<> written = blobs.write_log(piece.key, piece.log_offset.value_or(0), piece.bytes);
    if (!written && written.failure().code == FailureCode::unreachable) return written.failure();
    results.push_back(std::move(written));
  }
  return results;
}

}  // namespace

std::optional<Result<>> LogWrite::take() {
  if (!batch_) return std::nullopt;
  if (auto sent = batch_->sending.take()) batch_->results = **std::move(sent);
  if (batch_->results.empty()) return std::nullopt;
  return std::exchange(batch_, nullptr)->results.at(index_);
}

LogWrite LogWriter::write(io::BatchItem piece, bool is_last) {
  const bool is_gathered = is_last && piece.bytes.size() <= kMaxGatheredPieceBytes;
  if (is_gathered && !gathering_) gathering_ = std::make_shared<LogBatch>();
  const auto batch = is_gathered ? gathering_ : std::make_shared<LogBatch>();
  batch->pieces.push_back(std::move(piece));
  LogWrite write{batch, batch->pieces.size() - 1};
  if (!is_gathered) send(*batch);
  return write;
}

void LogWriter::advance(Seconds now, bool may_wait) {
  if (!gathering_) return;
  if (!gathering_since_) gathering_since_ = now;
  if (may_wait && now - *gathering_since_ < kGatheringTime) return;
  send(*std::exchange(gathering_, nullptr));
  gathering_since_.reset();
}

void LogWriter::send(LogBatch& batch) const {
  batch.sending = background_->run<std::vector<Result<>>>(
      WorkKind::logs, [pieces = std::move(batch.pieces)](io::BlobClient& blobs) {
        return write_pieces(blobs, pieces);
      });
}

}  // namespace tunemq::agent
