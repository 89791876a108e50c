/// Implements the calls of Experiment that read the logs, the stdout or the artifacts of all its
/// trials. They fetch many with each request.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <span>

#include "client/log_text.hpp"
#include "client/paged_stream.hpp"
#include "client/session.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq {
namespace {

constexpr std::int64_t kTrialsAtOnce = 1000;
constexpr Seconds kEndedTrialsInterval{0.1};

enum class OutputKind : std::uint8_t { log, only_stdout };

/// Gives the next trials, or none at the end.
using TrialSource = std::function<std::vector<TrialDetail>()>;

TrialSource trials_that_match(Experiment experiment, TrialFilter filter) {
  return [experiment = std::move(experiment), filter = std::move(filter),
          from = std::optional<TrialNumber>(0)]() mutable {
    while (from) {
      TrialPage page = experiment.read_trials(*from, kTrialsAtOnce, true, filter);
      from = page.next;
      if (!page.trials.empty()) return std::move(page.trials);
    }
    return std::vector<TrialDetail>();
  };
}

/// Gives trials in order, each once it has ended.
class EndedTrials {
 public:
  EndedTrials(std::shared_ptr<Session> session, const ExperimentId& id, TrialNumber from,
              bool follow)
      : session_(std::move(session)),
        request_{.experiment = id.text, .from = from, .limit = 1, .details = true},
        follow_(follow) {}

  std::vector<TrialDetail> operator()() {
    std::vector<TrialDetail> page = read();
    while (page.empty() && follow_) {
      const request::GetStatus wait{request_.experiment, kEndedTrialsInterval};
      follow_ = !is_finished(session_->call(wait, RequestKind::stream).state);
      page = read();
    }
    return page;
  }

 private:
  std::vector<TrialDetail> read() {
    auto page = session_->call(request_, follow_ ? RequestKind::stream : RequestKind::call).trials;
    const auto is_over = [](const TrialDetail& trial) { return is_finished(trial.record.state); };
    page.erase(std::ranges::find_if_not(page, is_over), page.end());
    if (!page.empty()) request_.from = page.back().record.trial + 1;
    // Behind one slow trial, a long page would be fetched again and again for nothing.
    request_.limit = std::clamp<std::int64_t>(8 * std::ssize(page), 1, kTrialsAtOnce);
    return page;
  }

  std::shared_ptr<Session> session_;
  request::GetTrials request_;
  bool follow_;
};

/// Turns trials into the pieces of their output. Each call gives at least one, until the end.
class OutputReader {
 public:
  OutputReader(std::shared_ptr<Session> session, TrialSource source, OutputKind kind,
               RequestKind request_kind)
      : session_(std::move(session)),
        blobs_(std::make_shared<io::BlobClient>(session_->blobs(request_kind))),
        source_(std::move(source)),
        kind_(kind) {}

  std::vector<TrialOutput> operator()() {
    if (position_ == page_.size()) read_page();
    if (page_.empty()) return {};
    const TrialDetail& trial = page_[position_];
    const std::vector<Log> logs = logs_of(trial);
    for (; progress_.logs_read < logs.size(); ++progress_.logs_read) {
      const Log& log = logs[progress_.logs_read];
      if (!progress_.is_within_log) add_start_of(log);
      if (progress_.is_within_log && add_next_piece_of(log)) return std::exchange(ready_, {});
      const std::int64_t printed = log.attempt->workers.front().log_bytes.value_or(0);
      if (kind_ == OutputKind::log && progress_.text.offset() < printed) progress_.whole = false;
    }
    const bool has_run = !trial.attempts.empty() && !trial.attempts.back().workers.empty();
    if (ready_.empty()) add_text("");
    ready_.back().last = true;
    ready_.back().whole = progress_.whole && (!logs.empty() || !has_run);
    ++position_;
    progress_ = {};
    return std::exchange(ready_, {});
  }

 private:
  /// One stored log of a trial's first worker.
  struct Log {
    const std::string* key;
    const AttemptRecord* attempt;
  };

  /// How far the output of the present trial has been read.
  struct Progress {
    std::size_t logs_read = 0;
    bool is_within_log = false;  ///< The next log is a long one, whose start has been read.
    bool whole = true;
    LogText text;
  };

  [[nodiscard]] std::vector<Log> logs_of(const TrialDetail& trial) const {
    std::vector<Log> logs;
    for (const AttemptRecord& attempt : trial.attempts) {
      if (attempt.workers.empty()) continue;
      const WorkerRecord& worker = attempt.workers.front();
      if (kind_ == OutputKind::log) {
        logs.push_back({&worker.log, &attempt});
      } else if (&attempt == &trial.attempts.back() && worker.stdout_log) {
        logs.push_back({&*worker.stdout_log, &attempt});
      }
    }
    return logs;
  }

  void read_page() {
    page_ = source_();
    position_ = 0;
    keys_.clear();
    keys_fetched_ = 0;
    for (const TrialDetail& trial : page_) {
      for (const Log& log : logs_of(trial)) keys_.push_back(*log.key);
    }
  }

  io::LogStart take_next_start() {
    if (fetched_.empty()) {
      auto starts = session_->value_of(blobs_->read_logs(std::span(keys_).subspan(keys_fetched_)));
      keys_fetched_ += starts.size();
      std::ranges::move(starts, std::back_inserter(fetched_));
    }
    io::LogStart start = std::move(fetched_.front());
    fetched_.pop_front();
    return start;
  }

  void add_start_of(const Log& log) {
    io::LogStart start = take_next_start();
    if (progress_.logs_read > 0) {
      add_text(
          progress_.text.begin_attempt(log.attempt->attempt, log.attempt->workers.front().agent));
    }
    for (io::LogPiece& piece : start.pieces) add_piece(std::move(piece));
    progress_.is_within_log = start.more;
  }

  /// False at the end of the log.
  bool add_next_piece_of(const Log& log) {
    io::LogPiece piece = session_->value_of(blobs_->read_log(*log.key, progress_.text.offset()));
    progress_.is_within_log = !piece.bytes.empty();
    if (progress_.is_within_log) add_piece(std::move(piece));
    return progress_.is_within_log;
  }

  void add_piece(io::LogPiece piece) {
    if (piece.offset != progress_.text.offset()) progress_.whole = false;
    add_text(progress_.text.add(std::move(piece)));
  }

  void add_text(std::string text) {
    ready_.push_back({page_[position_].record, std::move(text), false});
  }

  std::shared_ptr<Session> session_;
  std::shared_ptr<io::BlobClient> blobs_;  ///< Shared, since a Stream must be copyable.
  TrialSource source_;
  OutputKind kind_;
  std::vector<TrialDetail> page_;
  std::size_t position_ = 0;       ///< Of the next trial in `page_`.
  std::vector<std::string> keys_;  ///< Of all the logs of `page_`.
  std::size_t keys_fetched_ = 0;
  std::deque<io::LogStart> fetched_;  ///< Those that have not been taken yet.
  Progress progress_;
  std::vector<TrialOutput> ready_;
};

/// Unpacks the artifacts of many trials, each into a folder of its own.
class ArtifactUnpacker {
 public:
  ArtifactUnpacker(const Session& session, std::string folder)
      : session_(session),
        blobs_(session.blobs()),
        folder_(std::move(folder)),
        // $TMPDIR may not have room for an archive.
        scratch_(value_or_throw(io::TemporaryFolder::make(folder_))) {}

  /// Returns how many of the trials had artifacts.
  std::int64_t unpack_all(const std::vector<TrialDetail>& trials) {
    std::int64_t count = 0;
    std::vector<BlobRef> small;
    std::vector<TrialNumber> owners;
    for (const TrialDetail& trial : trials) {
      const BlobRef* artifacts = latest_artifacts(trial);
      if (artifacts == nullptr) continue;
      ++count;
      if (artifacts->size <= blob_request::kChunkBytes) {
        small.push_back(*artifacts);
        owners.push_back(trial.record.trial);
      } else {
        session_.value_of(blobs_.download(*artifacts, archive()));
        unpack(trial.record.trial);
      }
    }
    for (std::size_t done = 0; done < small.size();) {
      for (const auto& bytes :
           session_.value_of(blobs_.read_blobs(std::span(small).subspan(done)))) {
        const TrialNumber trial = owners[done++];
        if (!bytes)
          throw NotFoundError(fmt::format("the artifacts of trial {} are no longer stored", trial));
        value_or_throw(io::replace_file(archive(), *bytes));
        unpack(trial);
      }
    }
    return count;
  }

 private:
  static const BlobRef* latest_artifacts(const TrialDetail& trial) {
    const BlobRef* latest = nullptr;
    for (const AttemptRecord& attempt : trial.attempts) {
      if (!attempt.workers.empty() && attempt.workers.front().artifacts)
        latest = &*attempt.workers.front().artifacts;
    }
    return latest;
  }

  [[nodiscard]] std::string archive() const { return scratch_.path() + "/archive"; }

  void unpack(TrialNumber trial) const {
    value_or_throw(io::unpack_folder(archive(), fmt::format("{}/{}", folder_, trial)));
    // ext4 writes a file out at once if it is renamed over another, so this one goes first.
    ::unlink(archive().c_str());
  }

  const Session& session_;
  io::BlobClient blobs_;
  std::string folder_;
  io::TemporaryFolder scratch_;
};

}  // namespace

Stream<TrialOutput> Experiment::logs(const TrialFilter& filter) const {
  return paged_stream<TrialOutput>(
      OutputReader(session_, trials_that_match(*this, filter), OutputKind::log, RequestKind::call));
}

Stream<TrialOutput> Experiment::stdouts(TrialNumber from, bool follow) const {
  return paged_stream<TrialOutput>(OutputReader(session_, EndedTrials(session_, id_, from, follow),
                                                OutputKind::only_stdout,
                                                follow ? RequestKind::stream : RequestKind::call));
}

std::int64_t Experiment::pull_all_artifacts(const std::string& folder,
                                            const TrialFilter& filter) const {
  value_or_throw(io::make_folders(folder));
  ArtifactUnpacker unpacker(*session_, folder);
  const TrialSource next_trials = trials_that_match(*this, filter);
  std::int64_t count = 0;
  for (auto trials = next_trials(); !trials.empty(); trials = next_trials())
    count += unpacker.unpack_all(trials);
  return count;
}

}  // namespace tunemq
