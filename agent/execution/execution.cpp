#include "agent/execution/execution.hpp"

#include <fmt/format.h>

namespace tunemq::agent {

Execution::Execution(const ExecutionContext& context, const StartWorker& start,
                     const OutputRules& rules)
    : context_(context),
      wanted_(start.wanted),
      plan_(start.plan),
      folder_generation_(context.agent_folder.generation()),
      plan_files_(context.plan_files.request(plan_)),
      folders_(context.agent_folder, context.background, plan_->spec, wanted_),
      uploads_(context.background, context.logs, wanted_.blobs, plan_->spec.checkpoints.keep_last),
      output_(rules, wanted_, uploads_, context.echo) {
  if (plan_->spec.keep_stdout) uploads_.keep_stdout(context.agent_folder);
}

void Execution::answer(Verdict verdict) {
  if (reports_) reports_->answer(verdict);
}

void Execution::end(const EndWorker& action) {
  cancelled_ = true;
  if (process_) process_->end(action);
}

void Execution::abandon(Seconds now) {
  abandoned_ = true;
  uploads_.abandon(now);
}

void Execution::inspect(const std::string& request) {
  if (process_) return process_->tree().send(supervisor::InspectRequest{request});
  context_.core.on_stacks(request,
                          "The trial has no process yet: its files are being fetched, "
                          "or its setup script is running.\n");
}

Worker* Execution::worker() const {
  // After a store was rolled back, the core may hold a new worker of the same id.
  if (abandoned_ && stage_ > Stage::running) return nullptr;
  return context_.core.find(wanted_.worker);
}

void Execution::watch(PollSet& poll_set) const {
  if (process_) process_->tree().watch(poll_set, /*reports_too=*/reports_->wants_input());
}

void Execution::advance(PollSet& poll_set, Seconds now) {
  if (stage_ == Stage::preparing) prepare(now);
  if (stage_ == Stage::running && process_->follow_supervisor(*worker(), poll_set, now)) {
    on_exit();
  }
  if (stage_ == Stage::running || stage_ == Stage::draining) read_from_process(poll_set, now);
  if (stage_ == Stage::draining && !has_more_to_read()) collect_outcome(now);
  if (auto checkpoint = uploads_.advance(now); checkpoint && worker() != nullptr) {
    worker()->on_checkpoint_stored(*std::move(checkpoint));
  }
  if (stage_ == Stage::storing && uploads_.finished() && !plan_files_.being_checked()) report_end();
}

void Execution::prepare(Seconds now) {
  output_.log(plan_files_.take_setup_log(), now);
  if (cancelled_) return skip_launch(std::nullopt, now);
  const Result<bool> downloaded = folders_.follow_downloads();
  if (!downloaded) return skip_launch(as_trial_error(downloaded.failure(), ErrorKind::launch), now);
  if (plan_files_.damage()) plan_files_ = context_.plan_files.request(plan_);
  if (auto error = plan_files_.error()) return skip_launch(std::move(error), now);
  if (*downloaded && plan_files_.ready()) launch(now);
}

void Execution::launch(Seconds now) {
  plan_files_.fill_in(folders_.paths());
  // Rows that the metrics files hold already are not this attempt's, so they are noted first.
  if (plan_->spec.metrics_file && wanted_.rank == 0) {
    if (!metrics_files_) {
      metrics_files_.emplace(context_.background,
                             MetricsFiles(plan_->spec, wanted_, folders_.paths()));
    }
    read_metrics_files(now);
    if (!metrics_files_->ready()) return;
  }
  auto launched = TrialProcess::launch(context_, plan_, *worker(), folders_, now);
  if (!launched) return skip_launch(as_trial_error(launched.failure(), ErrorKind::launch), now);
  process_ = *std::move(launched);
  if (!process_) return;
  reports_.emplace(ReportListener::Parts{context_, plan_->spec, wanted_, folders_.paths(),
                                         *process_, output_, uploads_});
  stage_ = Stage::running;
  worker()->on_launched(now);
}

void Execution::skip_launch(std::optional<TrialError> error, Seconds now) {
  if (error) {
    // The worker that logs `setup` has all of its output already.
    const bool needs_tail = !error->log_tail.empty() && !plan_files_.logs_setup;
    if (needs_tail) uploads_.log(error->log_tail + '\n', now);
    context_.reservations.suspend_if_machine_failed(*error);
    check_own_files();
  }
  ended_.error = std::move(error);
  if (!plan_files_.being_checked()) plan_files_ = {};
  folders_.cancel_downloads();
  worker()->on_exit();
  uploads_.close();
  stage_ = Stage::storing;
}

void Execution::on_exit() {
  // A service manager's SIGTERM reaches the agent and its trials at once. The agent must see its
  // own first, or the trial's death would count as a failure and not as an interruption.
  if (!process_->exited_cleanly()) context_.take_signals();
  if (metrics_files_) {
    metrics_files_->on_exit(/*cut_short=*/cancelled_ || !process_->exited_cleanly());
  }
  worker()->on_exit();
  stage_ = Stage::draining;
}

void Execution::read_from_process(PollSet& poll_set, Seconds now) {
  Worker* const core_worker = worker();
  for (std::vector<OutputPiece> pieces;
       !(pieces = process_->tree().read_output(poll_set)).empty();) {
    output_.read(pieces, core_worker, now);
  }
  reports_->advance(core_worker, poll_set, now);
  read_metrics_files(now);
}

void Execution::read_metrics_files(Seconds now) {
  if (!metrics_files_) return;
  for (const SocketReport& row : metrics_files_->advance(now)) output_.read_row(row, worker(), now);
}

bool Execution::has_more_to_read() const {
  return reports_->is_copying_checkpoint() || (metrics_files_ && !metrics_files_->finished());
}

void Execution::collect_outcome(Seconds now) {
  output_.finish(worker(), now);
  const OutputReader& reader = output_.reader();
  ended_ = process_->describe_end(reader.recent(), reports_->stated_error());
  ended_.seen_names = reader.seen_names();
  ended_.advice = reader.advice();
  if (metrics_files_ && metrics_files_->advice()) ended_.advice = metrics_files_->advice();
  if (metrics_files_ && metrics_files_->fault() && !ended_.error) {
    ended_.error =
        as_trial_error(invalid(*metrics_files_->fault()), ErrorKind::exit, "metrics_file");
  }
  ended_.log_tail = reader.log_tail_if_unscored();
  stacks_ = process_->stacks();
  if (const auto& notice = process_->failure_notice();
      notice && ended_.error && worker() != nullptr) {
    worker()->add_notice(*notice);
  }
  reports_.reset();
  process_.reset();

  if (folders_.keep_for_upload()) {
    const TrialPaths& paths = folders_.paths();
    // If this fails then so does the packing, whose failure is reported.
    static_cast<void>(make_support_dir(paths));
    uploads_.add_artifacts(paths.trial_dir, paths.support_dir + "/artifacts");
  }
  if (ended_.error || folders_.has_vanished()) check_own_files();
  uploads_.close();
  stage_ = Stage::storing;
}

void Execution::check_own_files() {
  if (cancelled_) return;
  context_.agent_folder.restore_if_removed();
  context_.plan_files.check(plan_files_);
}

void Execution::blame_own_files() {
  if (cancelled_ || !(ended_.error || folders_.has_vanished())) return;
  const bool removed = context_.agent_folder.generation() != folder_generation_;
  const std::optional<std::string> damage = plan_files_.damage();
  if (!removed && !(damage && ended_.error)) return;
  TrialError error = ended_.error.value_or(TrialError{});
  const std::string cause =
      removed ? "its agent's folder was removed"
              : fmt::format("its agent's copy of the code was damaged ({})", *damage);
  error.message =
      error.message.empty() ? cause : fmt::format("{}; it failed with: {}", cause, error.message);
  error.kind = ErrorKind::lost;
  error.type = "agent_files";
  // Whatever removes the folder may still be at work.
  if (removed) context_.reservations.suspend_if_machine_failed(error);
  ended_.error = std::move(error);
}

void Execution::report_end() {
  stage_ = Stage::finished;
  const std::vector<Notice> notices = uploads_.describe(ended_);
  blame_own_files();
  ended_.ending = ended_.error ? Ending::failed : Ending::exited;
  Worker* const core_worker = worker();
  if (core_worker == nullptr) return;
  for (const Notice& notice : notices) core_worker->add_notice(notice);
  std::string tail = core_worker->has_own_error() ? log_tail(output_.reader().recent()) : "";
  core_worker->on_stored(std::move(ended_), std::move(stacks_), std::move(tail));
}

}  // namespace tunemq::agent
