#include "agent/execution/report_listener.hpp"

#include <fmt/format.h>

#include "agent/execution/checkpoint_archive.hpp"

namespace tunemq::agent {

void ReportListener::advance(Worker* worker, PollSet& poll_set, Seconds now) {
  follow_checkpoint_copy(worker);
  SupervisedTree& tree = parts_.process.tree();
  // Once the tree is gone nobody waits for an answer, but checkpoints are still copied in turn.
  while (tree.is_gone() ? !is_copying_checkpoint() : !awaits_answer_) {
    if (messages_.empty()) {
      if (!read_socket(worker, poll_set, now)) return;
      continue;
    }
    Result<SocketMessage> message = std::move(messages_.front());
    messages_.pop_front();
    if (!message) {
      fail_trial(as_trial_error(message.failure(), ErrorKind::exit, "report"), worker);
      tree.answer("stop\n");
    } else if (const auto* report = std::get_if<SocketReport>(&*message)) {
      on_report(*report, worker, now);
    } else if (const auto* request = std::get_if<TrialRequest>(&*message)) {
      if (worker == nullptr) continue;
      tree.answer(worker->on_request(*request, parts_.context.core.broker_takes_requests(), now));
    } else if (!stated_error_) {
      stated_error_ = std::get<StatedError>(*std::move(message));
      if (worker != nullptr) worker->on_error_stated(now);
    }
  }
}

void ReportListener::answer(Verdict verdict) {
  awaits_answer_ = false;
  parts_.process.tree().answer(fmt::format("{}\n", name_of(verdict)));
}

bool ReportListener::read_socket(Worker* worker, PollSet& poll_set, Seconds now) {
  SupervisedTree& tree = parts_.process.tree();
  std::string bytes = tree.read_reports(poll_set);
  // What the trial printed before it wrote these bytes must be read before them.
  if (!bytes.empty()) parts_.output.read(tree.read_output_now(), worker, now);
  // The last line may lack its newline. After a crash it is left out, as it may be cut short.
  if (bytes.empty() && tree.is_gone() && parts_.process.exited_cleanly() &&
      !std::exchange(last_line_ended_, true)) {
    bytes = "\n";
  }
  for (auto& message : socket_.feed(bytes)) messages_.push_back(std::move(message));
  return !bytes.empty();
}

void ReportListener::on_report(const SocketReport& report, Worker* worker, Seconds now) {
  AcceptedReport accepted = parts_.output.accept(report, worker, now);
  if (worker == nullptr) return;
  ReportSource source = accepted.superseded ? ReportSource::superseded : ReportSource::socket;
  if (report.checkpoint && parts_.wanted.rank == 0) {
    source = ReportSource::checkpoint;
    start_checkpoint_copy(*report.checkpoint, accepted.reported.report.step);
  }
  awaits_answer_ = true;
  worker->on_report(std::move(accepted.reported), source, now);
}

void ReportListener::start_checkpoint_copy(const std::string& folder, Step step) {
  const TrialPaths& paths = parts_.paths;
  const std::string path =
      folder.starts_with('/') ? folder : fmt::format("{}/{}", paths.start_dir(parts_.spec), folder);
  copy_ = {step, fmt::format("{}/archive-{}", paths.support_dir, ++copies_started_)};
  copy_.task = parts_.context.background.run<void>(
      WorkKind::disk, [made = make_support_dir(paths), path, archive = copy_.archive,
                       user = parts_.context.agent_folder.user(),
                       sandbox = parts_.process.sandbox()](io::BlobClient& /*blobs*/) {
        return made ? pack_for_trial(path, archive, user, sandbox) : made;
      });
}

void ReportListener::follow_checkpoint_copy(Worker* worker) {
  const auto copied = copy_.task.take();
  if (!copied) return;
  if (*copied) {
    parts_.uploads.add_checkpoint(copy_.step, copy_.archive,
                                  worker == nullptr ? std::nullopt : worker->best_step());
  } else {
    fail_trial(as_trial_error(copied->failure(), ErrorKind::exit, "checkpoint",
                              "cannot save the checkpoint that it reported: "),
               worker);
  }
  if (worker != nullptr) worker->on_checkpoint_copied();
}

void ReportListener::fail_trial(TrialError error, Worker* worker) const {
  parts_.context.reservations.suspend_if_machine_failed(error);
  if (worker != nullptr) worker->on_fault(std::move(error));
}

}  // namespace tunemq::agent
