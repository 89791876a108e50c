/// Sends one worker's log, checkpoints and artifacts to the broker, on background threads. While
/// the broker is slow or unreachable, it keeps only the head and tail of the log, and only those
/// checkpoints that the broker would keep.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "agent/background.hpp"
#include "agent/core/output/backlog.hpp"

namespace tunemq::agent {

class Uploads {
 public:
  /// `prefix` is WantedWorker::blobs.
  Uploads(Background& background, std::string prefix, std::int64_t checkpoints_kept);

  void log(std::string_view text, Seconds now);
  /// Takes over the file. If too many are waiting then the oldest is skipped, but never the one
  /// that was the latest at `best_step`.
  void add_checkpoint(Step step, std::string archive, std::optional<Step> best_step);
  /// Packs the folder into a new file at `archive`, and sends that.
  void add_artifacts(const std::string& trial_dir, const std::string& archive);
  /// Nothing more will be added.
  void close() { closed_ = true; }
  /// From now on only the log is sent, and it is given up a few seconds after close().
  void abandon(Seconds now);

  /// A checkpoint, if one has just been stored.
  [[nodiscard]] std::optional<Checkpoint> advance(Seconds now);
  [[nodiscard]] bool finished() const;

  /// Once it has finished: the artifacts, if there were any, or why they could not be stored.
  [[nodiscard]] const std::optional<Result<BlobRef>>& artifacts() const { return artifacts_; }

 private:
  struct Archive {
    Step step;
    std::string file;
  };

  void send_log(Seconds now);
  std::optional<Checkpoint> send_checkpoints(Seconds now);

  Background* background_;
  std::string prefix_;
  std::size_t checkpoints_kept_;
  bool closed_ = false;
  std::optional<Seconds> give_up_at_;

  LogBacklog backlog_;
  std::int64_t log_taken_ = 0;  ///< The offset up to which the backlog was emptied.
  std::optional<Seconds> log_due_;
  Task<> writing_log_;

  std::deque<Archive> waiting_;
  std::optional<Archive> sending_;
  std::int64_t checkpoints_ = 0;
  Task<BlobRef> storing_checkpoint_;

  Task<BlobRef> storing_artifacts_;
  std::optional<Result<BlobRef>> artifacts_;
};

}  // namespace tunemq::agent
