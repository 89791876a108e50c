/// Sends one worker's log, stdout, checkpoints and artifacts to the broker, on background threads.
/// While the broker is slow or unreachable, it keeps only the head and tail of the log, and only
/// those checkpoints that the broker would keep.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/background.hpp"
#include "agent/core/output/backlog.hpp"
#include "agent/workspace/stdout_upload.hpp"
#include "schemas/messages/worker_records.hpp"

namespace tunemq::agent {

class Uploads {
 public:
  /// `prefix` is WantedWorker::blobs.
  Uploads(Background& background, LogWriter& logs, std::string prefix,
          std::int64_t checkpoints_kept);

  /// Also stores what add_stdout() is given, under a key of its own.
  void keep_stdout(AgentFolder& agent_folder) {
    stdout_.emplace(*logs_, agent_folder, prefix_ + "stdout");
  }

  void log(std::string_view text, Seconds now);
  void add_stdout(std::string_view bytes) {
    if (stdout_) stdout_->append(bytes);
  }
  /// Takes over the file. If too many are waiting then the oldest is skipped, but never the one
  /// that was the latest at `best_step`.
  void add_checkpoint(Step step, std::string archive, std::optional<Step> best_step);
  /// Packs the folder into a new file at `archive`, and sends that. What cannot be read or stored
  /// is named in the log and in a notice, and does not undo the trial's result.
  void add_artifacts(const std::string& trial_dir, const std::string& archive);
  /// Nothing more will be added.
  void close() { closed_ = true; }
  /// From now on only the log is sent, and it is given up a few seconds after close().
  void abandon(Seconds now);

  /// A checkpoint, if one has just been stored.
  [[nodiscard]] std::optional<Checkpoint> advance(Seconds now);
  [[nodiscard]] bool finished() const;

  /// Once it has finished, fills in what was stored, and returns the notices about what was not.
  [[nodiscard]] std::vector<Notice> describe(WorkerEnded& ended) const;

 private:
  struct Archive {
    Step step;
    std::string file;
  };

  struct StoredArtifacts {
    BlobRef blob;
    std::vector<std::string> unreadable;  ///< The paths that were left out.
  };

  void on_artifacts_stored(const Result<StoredArtifacts>& stored, Seconds now);
  void send_log(Seconds now);
  std::optional<Checkpoint> send_checkpoints(Seconds now);

  Background* background_;
  LogWriter* logs_;
  std::string prefix_;
  std::size_t checkpoints_kept_;
  bool closed_ = false;
  std::optional<Seconds> give_up_at_;

  LogBacklog backlog_;
  std::int64_t log_taken_ = 0;  ///< The offset up to which the backlog was emptied.
  std::optional<Seconds> log_due_;
  std::int64_t log_writes_ = 0;
  LogWrite writing_log_;

  std::deque<Archive> waiting_;
  std::optional<Archive> sending_;
  std::int64_t checkpoints_ = 0;
  Task<BlobRef> storing_checkpoint_;

  std::optional<StdoutUpload> stdout_;

  Task<StoredArtifacts> storing_artifacts_;
  std::optional<BlobRef> artifacts_;
  std::vector<Notice> notices_;
};

}  // namespace tunemq::agent
