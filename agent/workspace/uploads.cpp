#include "agent/workspace/uploads.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/clock.hpp"
#include "io/files/archive.hpp"
#include "io/log.hpp"
#include "schemas/base/text.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::agent {
namespace {

/// Lines are gathered for this long, so that a short trial's log is one message.
constexpr Seconds kLogDelay{0.2};
/// A log that goes on is written less often, since an object store may take one write a second.
constexpr std::int64_t kQuickLogWrites = 10;
constexpr Seconds kLongLogDelay{1};
constexpr std::int64_t kLogBatchBytes = std::int64_t{64} << 10U;
/// At least as much as the broker keeps of a log's head, and of its tail.
constexpr std::size_t kBacklogBytes = std::size_t{4} << 20U;
constexpr Seconds kAbandonedTimeout{5};
constexpr Seconds kFailingStoreTimeout{30};

/// An upload that is repeated for a while if the store fails, as with a full disk: that costs less
/// than running the trial again.
class RetryingUpload {
 public:
  RetryingUpload(std::string key, std::string file)
      : key_(std::move(key)), file_(std::move(file)) {}

  Result<BlobRef> operator()(io::BlobClient& blobs) {
    Result<BlobRef> stored = blobs.upload(key_, file_);
    if (stored || stored.failure().code != FailureCode::system) return stored;
    const Seconds now = io::monotonic_time();
    if (!deadline_) {
      deadline_ = now + kFailingStoreTimeout;
      io::log_warning(fmt::format("cannot store a trial's files, and will try for {}: {}",
                                  format_duration(kFailingStoreTimeout), stored.failure().message));
    }
    return now < *deadline_ ? Failure{FailureCode::unreachable} : stored.failure();
  }

 private:
  std::string key_;
  std::string file_;
  std::optional<Seconds> deadline_;
};

}  // namespace

Uploads::Uploads(Background& background, LogWriter& logs, std::string prefix,
                 std::int64_t checkpoints_kept)
    : background_(&background),
      logs_(&logs),
      prefix_(std::move(prefix)),
      checkpoints_kept_(static_cast<std::size_t>(std::max<std::int64_t>(checkpoints_kept, 1))),
      backlog_(kBacklogBytes, kBacklogBytes) {}

void Uploads::log(std::string_view text, Seconds now) {
  if (text.empty()) return;
  backlog_.append(text);
  if (!log_due_) log_due_ = now + (log_writes_ < kQuickLogWrites ? kLogDelay : kLongLogDelay);
}

void Uploads::add_checkpoint(Step step, std::string archive, std::optional<Step> best_step) {
  if (give_up_at_) return background_->discard(archive);
  waiting_.push_back({step, std::move(archive)});
  const auto has_best_score = [&](std::size_t index) {
    return best_step && waiting_[index].step <= *best_step && *best_step < waiting_[index + 1].step;
  };
  // Skip the checkpoints that the broker would delete as soon as it had the latest one.
  for (std::size_t index = 0; index + checkpoints_kept_ < waiting_.size();) {
    if (has_best_score(index)) {
      ++index;
      continue;
    }
    background_->discard(waiting_[index].file);
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

void Uploads::add_artifacts(const std::string& trial_dir, const std::string& archive) {
  if (give_up_at_) return;
  storing_artifacts_ = background_->run<StoredArtifacts>(
      WorkKind::uploads,
      [trial_dir, archive, upload = RetryingUpload{prefix_ + "artifacts", archive}, packed = false,
       unreadable =
           std::vector<std::string>()](io::BlobClient& blobs) mutable -> Result<StoredArtifacts> {
        if (!std::exchange(packed, true)) {
          if (auto made = io::pack_folder(trial_dir, archive, &unreadable); !made)
            return made.failure();
        }
        Result<BlobRef> blob = upload(blobs);
        if (!blob) return blob.failure();
        return StoredArtifacts{*std::move(blob), unreadable};
      });
}

void Uploads::on_artifacts_stored(const Result<StoredArtifacts>& stored, Seconds now) {
  if (stored) artifacts_ = stored->blob;
  if (stored && stored->unreadable.empty()) return;
  const std::string text =
      stored
          ? fmt::format("Its artifacts lack {} that could not be read, such as {}.",
                        counted(std::ssize(stored->unreadable), "file"), stored->unreadable.front())
          : "Its artifacts could not be stored: " + stored.failure().message;
  notices_.push_back({"artifacts_not_stored", text});
  io::log_warning("a trial has ended. " + text);
  log(fmt::format("tunemq: {}\n", text), now);
}

std::vector<Notice> Uploads::describe(WorkerEnded& ended) const {
  std::vector<Notice> notices = notices_;
  ended.artifacts = artifacts_;
  ended.log_bytes = backlog_.length();
  if (stdout_ && stdout_->failure()) {
    notices.push_back(
        {"stdout_not_stored", "Its stdout could not be stored: " + stdout_->failure()->message});
  } else if (stdout_) {
    ended.kept_stdout = true;
  }
  return notices;
}

void Uploads::abandon(Seconds now) {
  give_up_at_ = now + kAbandonedTimeout;
  waiting_.clear();
  stdout_.reset();
  storing_checkpoint_ = {};
  storing_artifacts_ = {};
}

std::optional<Checkpoint> Uploads::advance(Seconds now) {
  if (const auto stored = storing_artifacts_.take()) on_artifacts_stored(*stored, now);
  if (stdout_) stdout_->advance(closed_);
  std::optional<Checkpoint> checkpoint = send_checkpoints(now);
  if (give_up_at_ && !closed_) give_up_at_ = now + kAbandonedTimeout;
  if (give_up_at_ && now > *give_up_at_) {
    backlog_ = LogBacklog();
    writing_log_ = {};
  }
  send_log(now);
  return checkpoint;
}

void Uploads::send_log(Seconds now) {
  if (const auto written = writing_log_.take(); written && !*written) {
    io::log_warning("a part of a trial's log is lost: " + written->failure().message);
  }
  if (writing_log_.pending() || backlog_.empty()) return;
  if (!closed_ && now < *log_due_ && backlog_.length() - log_taken_ < kLogBatchBytes) return;
  LogChunk chunk = *backlog_.take(blob_request::kChunkBytes);
  ++log_writes_;
  log_taken_ = chunk.offset + std::ssize(chunk.bytes);
  if (backlog_.empty()) log_due_.reset();
  writing_log_ = logs_->write({prefix_ + "log", chunk.offset, std::move(chunk.bytes)},
                              closed_ && backlog_.empty());
}

std::optional<Checkpoint> Uploads::send_checkpoints(Seconds now) {
  std::optional<Checkpoint> checkpoint;
  if (auto stored = storing_checkpoint_.take()) {
    background_->discard(sending_->file);
    if (*stored) {
      checkpoint = {sending_->step, **std::move(stored)};
    } else {
      // The trial goes on: it can still finish, or resume from an earlier one.
      const std::string message =
          fmt::format("cannot store the checkpoint of step {}: {}",
                      format_number(sending_->step.value), stored->failure().message);
      io::log_warning(message);
      log(fmt::format("tunemq: {}\n", message), now);
    }
  }
  if (!storing_checkpoint_.pending() && !waiting_.empty()) {
    sending_ = std::move(waiting_.front());
    waiting_.pop_front();
    storing_checkpoint_ = background_->run<BlobRef>(
        WorkKind::uploads,
        RetryingUpload{fmt::format("{}checkpoint-{}", prefix_, ++checkpoints_), sending_->file});
  }
  return checkpoint;
}

bool Uploads::finished() const {
  return closed_ && backlog_.empty() && !writing_log_.pending() && waiting_.empty() &&
         !storing_checkpoint_.pending() && !storing_artifacts_.pending() &&
         (!stdout_ || stdout_->finished());
}

}  // namespace tunemq::agent
