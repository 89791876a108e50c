#include "agent/workspace/stdout_upload.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "io/files/file_range.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::agent {

void StdoutUpload::append(std::string_view bytes) {
  if (failure_) return;
  newest_ += bytes;
  if (std::ssize(newest_) < blob_request::kChunkBytes) return;
  if (const Result<> spilled = spill(); !spilled) failure_ = spilled.failure();
}

Result<> StdoutUpload::spill() {
  if (!file_) {
    const std::string path = agent_folder_->new_scratch_path();
    file_.reset(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file_) return io::system_failure("cannot create " + path);
    ::unlink(path.c_str());
  }
  file_end_ += std::ssize(newest_);
  return io::write_all(file_.get(), std::exchange(newest_, {}));
}

Result<std::string> StdoutUpload::take_piece() {
  if (!file_) return std::exchange(newest_, {});
  const std::int64_t size = std::min(blob_request::kChunkBytes, file_end_ - file_begin_);
  Result<std::string> piece = io::read_range(file_.get(), file_begin_, size);
  file_begin_ += size;
  if (file_begin_ == file_end_) {
    file_.reset();
    file_begin_ = file_end_ = 0;
  }
  return piece;
}

void StdoutUpload::advance(bool closed) {
  if (const auto written = writing_.take(); written && !*written) failure_ = written->failure();
  const bool has_piece = file_ || (closed && !newest_.empty());
  if (failure_ || writing_.pending() || !has_piece) return;
  Result<std::string> piece = take_piece();
  if (!piece) {
    failure_ = piece.failure();
    return;
  }
  const std::int64_t offset = std::exchange(taken_, taken_ + std::ssize(*piece));
  writing_ = logs_->write({key_, offset, *std::move(piece)}, closed && !file_ && newest_.empty());
}

bool StdoutUpload::finished() const {
  return failure_ || (!writing_.pending() && !file_ && newest_.empty());
}

}  // namespace tunemq::agent
