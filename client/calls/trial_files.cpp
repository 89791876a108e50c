/// Implements the calls of Experiment that read one trial: its details, log, artifacts,
/// checkpoints and code.

#include <fmt/format.h>

#include <algorithm>

#include "client/log_text.hpp"
#include "client/session.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq {
namespace {

constexpr Seconds kFollowInterval{0.2};

TrialDetail fetch_trial(Session& session, const Experiment& experiment, TrialNumber number,
                        RequestKind kind) {
  if (number >= 0) {
    auto page = session.call(request::GetTrials{experiment.id().text, number, 1, true}, kind);
    if (!page.trials.empty()) return std::move(page.trials.front());
  }
  throw NotFoundError(fmt::format("'{}' has no trial {}", experiment.name(), number));
}

/// The attempts that `choice` picks, oldest first.
std::vector<AttemptRecord> choose_attempts(const TrialDetail& trial, const WorkerChoice& choice) {
  std::vector<AttemptRecord> attempts = trial.attempts;
  const std::string subject = fmt::format("trial {}", trial.record.trial);
  if (choice.attempt) {
    std::erase_if(attempts, [&](const auto& one) { return one.attempt != *choice.attempt; });
    if (attempts.empty()) {
      throw NotFoundError(fmt::format("{} has no attempt {}; it has had {}", subject,
                                      *choice.attempt, counted(trial.record.attempts, "attempt")));
    }
  }
  for (const AttemptRecord& attempt : attempts) {
    if (choice.rank < 0 || choice.rank >= std::ssize(attempt.workers)) {
      throw NotFoundError(fmt::format("{} has no rank {}; it has {}", subject, choice.rank,
                                      counted(std::ssize(attempt.workers), "worker")));
    }
  }
  return attempts;
}

/// Reads a trial's log piece by piece, one attempt after the other.
class LogReader {
 public:
  LogReader(std::shared_ptr<Session> session, Experiment experiment, TrialNumber number,
            bool follow, WorkerChoice choice)
      : session_(std::move(session)),
        experiment_(std::move(experiment)),
        number_(number),
        follow_(follow),
        choice_(choice),
        blobs_(session_->blobs(follow ? RequestKind::stream : RequestKind::call)) {
    refresh(RequestKind::call);
  }

  std::optional<std::string> next() {
    while (true) {
      if (std::string text = read(); !text.empty()) return text;
      // An attempt's log is stored before its end is recorded. So if a later attempt exists, the
      // whole log of this one has been read.
      if (index_ + 1 < attempts_.size()) {
        ++index_;
        return text_.begin_attempt(attempts_[index_].attempt, worker().agent);
      }
      if (!follow_ || finished_) return std::nullopt;
      session_->sleep(kFollowInterval);
      refresh(RequestKind::stream);
    }
  }

 private:
  void refresh(RequestKind kind) {
    const TrialDetail trial = fetch_trial(*session_, experiment_, number_, kind);
    attempts_ = choose_attempts(trial, choice_);
    finished_ = is_finished(trial.record.state) || (choice_.attempt && attempts_.back().ended);
  }

  [[nodiscard]] const WorkerRecord& worker() const {
    return attempts_[index_].workers[static_cast<std::size_t>(choice_.rank)];
  }

  /// Empty at the present end of the attempt's log.
  std::string read() {
    if (index_ >= attempts_.size()) return "";
    auto result = blobs_.read_log(worker().log, text_.offset());
    if (!result && result.failure().code == FailureCode::not_found) return "";  // No output yet.
    return text_.add(session_->value_of(std::move(result)));
  }

  std::shared_ptr<Session> session_;
  Experiment experiment_;
  TrialNumber number_;
  bool follow_;
  WorkerChoice choice_;
  io::BlobClient blobs_;
  std::vector<AttemptRecord> attempts_;
  bool finished_ = false;  ///< No further output or attempt will come.
  std::size_t index_ = 0;
  LogText text_;
};

void unpack_blob(const Session& session, const BlobRef& blob, const std::string& folder) {
  value_or_throw(io::make_folders(folder));
  // The archive is downloaded into `folder`, since $TMPDIR may not have room for it.
  const auto scratch = value_or_throw(io::TemporaryFolder::make(folder));
  const std::string archive = scratch.path() + "/archive";
  session.value_of(session.blobs().download(blob, archive));
  value_or_throw(io::unpack_folder(archive, folder));
}

/// The checkpoint of `step`. If there is none, throws `complaint` and the steps that are kept.
Checkpoint find_checkpoint(const TrialDetail& trial, Step step, const std::string& complaint) {
  // A retry may have saved one step twice, and the later one belongs to the score.
  const auto found = std::ranges::find(trial.checkpoints.rbegin(), trial.checkpoints.rend(), step,
                                       &Checkpoint::step);
  if (found != trial.checkpoints.rend()) return *found;
  std::vector<std::string> steps;
  steps.reserve(trial.checkpoints.size());
  for (const Checkpoint& kept : trial.checkpoints)
    steps.push_back(fmt::format("{}", kept.step.value));
  throw NotFoundError(
      fmt::format("{}; kept steps: {}", complaint, steps.empty() ? "none" : join(steps, ", ")));
}

}  // namespace

TrialDetail Experiment::trial(TrialNumber number) const {
  return fetch_trial(*session_, *this, number, RequestKind::call);
}

Stream<std::string> Experiment::log(TrialNumber number, bool follow, WorkerChoice worker) const {
  auto reader = std::make_shared<LogReader>(session_, *this, number, follow, worker);
  return Stream<std::string>{[reader] { return reader->next(); }};
}

bool Experiment::pull_artifacts(TrialNumber number, const std::string& folder,
                                WorkerChoice worker) const {
  std::optional<BlobRef> latest;
  for (const AttemptRecord& attempt : choose_attempts(trial(number), worker)) {
    const auto& artifacts = attempt.workers[static_cast<std::size_t>(worker.rank)].artifacts;
    if (artifacts) latest = artifacts;
  }
  if (latest) unpack_blob(*session_, *latest, folder);
  return latest.has_value();
}

std::optional<Step> Experiment::pull_checkpoint(TrialNumber number,
                                                const std::string& folder) const {
  const TrialDetail detail = trial(number);
  if (detail.checkpoints.empty()) return std::nullopt;
  const Step step = detail.scored_step.value_or(detail.checkpoints.back().step);
  const std::string complaint = fmt::format(
      "trial {} scored at step {}, but no checkpoint of that step is kept", number, step.value);
  unpack_blob(*session_, find_checkpoint(detail, step, complaint).blob, folder);
  return step;
}

void Experiment::pull_checkpoint(TrialNumber number, const std::string& folder, Step step) const {
  const TrialDetail detail = trial(number);
  const std::string complaint =
      fmt::format("trial {} has no checkpoint of step {}", number, step.value);
  unpack_blob(*session_, find_checkpoint(detail, step, complaint).blob, folder);
}

bool Experiment::pull_code(const std::string& folder, std::optional<std::int64_t> revision) const {
  const auto snapshot =
      session_->call(request::GetSpec{.experiment = id_.text, .revision = revision}).snapshot;
  if (snapshot) unpack_blob(*session_, *snapshot, folder);
  return snapshot.has_value();
}

bool Experiment::pull_function(const std::string& file,
                               std::optional<std::int64_t> revision) const {
  const auto payload =
      session_->call(request::GetSpec{.experiment = id_.text, .revision = revision}).payload;
  if (payload) session_->value_of(session_->blobs().download(*payload, file));
  return payload.has_value();
}

}  // namespace tunemq
