#include "agent/execution/execution.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "io/files/files.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::agent {

Execution::Execution(const ExecutionContext& context, const StartWorker& start,
                     const OutputRules& rules)
    : context_(context),
      wanted_(start.wanted),
      job_(start.job),
      paths_{.trial_dir = context.agent_folder.new_scratch_path(),
             .support_dir = context.agent_folder.new_scratch_path()},
      plan_files_(context.plan_files.request(job_)),
      reader_(rules, wanted_.checkpoint ? wanted_.checkpoint->step : Step{}),
      uploads_(context.background, wanted_.blobs, job_->spec.checkpoints.keep_last) {}

Execution::~Execution() {
  if (has_trial_dir_) context_.background.discard(paths_.trial_dir);
  if (io::exists(paths_.support_dir)) context_.background.discard(paths_.support_dir);
}

void Execution::answer(Verdict verdict) {
  awaits_answer_ = false;
  if (tree_) tree_->answer(std::string(name_of(verdict)) + '\n');
}

void Execution::end(const EndWorker& action) {
  cancelled_ = true;
  // Whatever made it hang may be in the warm process too.
  if (action.explain) keep_supervisor_ = false;
  if (tree_) tree_->send(supervisor::EndRequest{action.grace, action.explain});
}

void Execution::abandon(Seconds now) {
  abandoned_ = true;
  uploads_.abandon(now);
}

Worker* Execution::worker() const {
  // After a store was rolled back, the core may hold a new worker of the same id.
  if (abandoned_ && stage_ > Stage::running) return nullptr;
  return context_.core.find(wanted_.worker);
}

void Execution::inspect(const std::string& request) {
  if (tree_) return tree_->send(supervisor::InspectRequest{request});
  context_.core.on_stacks(request,
                          "The trial has no process yet: its files are being fetched, "
                          "or its setup script is running.\n");
}

void Execution::watch(PollSet& poll_set) const {
  if (tree_) tree_->watch(poll_set, /*reports_too=*/!awaits_answer_ && messages_.empty());
}

void Execution::advance(PollSet& poll_set, Seconds now) {
  if (stage_ == Stage::preparing) read_metrics_files(now);
  if (stage_ == Stage::preparing) prepare(now);
  while (stage_ == Stage::running) {
    auto event = tree_->next_event(poll_set, now);
    if (!event) break;
    on_supervisor_event(*event, now);
  }
  if (stage_ == Stage::running || stage_ == Stage::draining) {
    read_output(poll_set, now);
    follow_checkpoint_copy();
    read_reports(poll_set, now);
    read_metrics_files(now);
  }
  const bool is_reading =
      checkpoint_copy_.task.pending() || (metrics_files_ && !metrics_files_->finished());
  if (stage_ == Stage::draining && !is_reading) collect_outcome(now);
  if (auto checkpoint = uploads_.advance(now); checkpoint && worker() != nullptr) {
    worker()->on_checkpoint_stored(*std::move(checkpoint));
  }
  if (stage_ == Stage::storing && uploads_.finished()) finish();
}

void Execution::prepare(Seconds now) {
  if (cancelled_) return skip_launch(std::nullopt, now);
  const auto fail = [this, now](const Failure& failure, const std::string& prefix = "") {
    skip_launch(as_trial_error(failure, ErrorKind::launch, "", prefix), now);
  };
  if (wanted_.checkpoint && !paths_.checkpoint) {
    if (const auto made = make_support_dir(paths_); !made) return fail(made.failure());
    paths_.checkpoint = paths_.support_dir + "/checkpoint";
    fetching_checkpoint_ = context_.background.run<void>(
        WorkKind::downloads, [blob = wanted_.checkpoint->blob, folder = *paths_.checkpoint,
                              agent_folder = &context_.agent_folder](io::BlobClient& blobs) {
          return fetch_folder(blobs, blob, folder, *agent_folder);
        });
  }
  if (const auto fetched = fetching_checkpoint_.take(); fetched && !*fetched) {
    return fail(fetched->failure(), "cannot fetch the checkpoint: ");
  }
  bool ready = !fetching_checkpoint_.pending();
  for (const PreparedPath* prepared :
       {plan_files_.workdir.get(), plan_files_.payload.get(), plan_files_.python.get()}) {
    if (prepared != nullptr && prepared->error) return skip_launch(prepared->error, now);
    ready = ready && (prepared == nullptr || prepared->ready);
  }
  if (!ready) return;
  const Result<bool> launched = launch(now);
  if (!launched) return fail(launched.failure());
  if (!*launched) return;
  stage_ = Stage::running;
  launched_at_ = now;
  worker()->on_launched(now);
}

Result<bool> Execution::launch(Seconds now) {
  paths_.workdir = plan_files_.workdir->path;
  if (plan_files_.payload) paths_.payload = plan_files_.payload->path;
  if (plan_files_.python) paths_.python = plan_files_.python->path;
  const WorkerReservation& reserved = context_.reservations.reservation_of(wanted_.worker);
  auto prepared = context_.launcher.for_trial(*job_, wanted_, reserved, paths_);
  if (!prepared) return prepared.failure();
  auto& [launch, warm_process] = *prepared;
  paths_.confined = launch.sandbox || context_.agent_folder.user();
  if (job_->spec.metrics_file && wanted_.rank == 0 && !metrics_files_) {
    metrics_files_.emplace(context_.background, MetricsFiles(job_->spec, wanted_, paths_));
  }
  if (metrics_files_ && !metrics_files_->ready()) return false;
  const bool has_devices = wanted_.demand.gpus + wanted_.demand.xpus > Amount{};
  if (has_devices && !context_.supervisors.free_devices(warm_process.key)) return false;

  Result<> made = context_.agent_folder.make_trial_folder(paths_.trial_dir);
  has_trial_dir_ = static_cast<bool>(made);
  if (!made) return made.failure();
  const auto notice = write_input_files(job_->spec, wanted_, paths_);
  if (!notice) return notice.failure();
  if (*notice) worker()->add_notice(**notice);
  sandbox_rules_ = launch.sandbox;
  if (sandbox_rules_) {
    made = make_support_dir(paths_);
    if (made) made = context_.agent_folder.make_trial_folder(paths_.temporary());
  }
  if (!made) return made.failure();
  if (auto group = sandbox_rules_ ? context_.launcher.make_cgroup(launch.memory) : std::nullopt) {
    launch.sandbox->cgroup = cgroup_.emplace(*std::move(group)).path();
  }
  auto tree = SupervisedTree::start(context_.supervisors, warm_process, std::move(launch), now);
  if (!tree) return tree.failure();
  tree_ = *std::move(tree);
  return true;
}

void Execution::skip_launch(std::optional<TrialError> error, Seconds now) {
  if (error && !error->log_tail.empty()) uploads_.log(error->log_tail + '\n', now);
  suspend_if_machine_failed(error);
  ended_.error = std::move(error);
  plan_files_ = {};
  fetching_checkpoint_ = {};
  worker()->on_exit();
  uploads_.close();
  stage_ = Stage::storing;
}

void Execution::on_supervisor_event(supervisor::Event& event, Seconds now) {
  if (const auto* usage = std::get_if<supervisor::Usage>(&event)) {
    worker()->on_usage(as_tree_usage(*usage), now);
  } else if (auto* stacks = std::get_if<supervisor::Stacks>(&event)) {
    context_.core.on_stacks(stacks->request, tidy_stacks(std::move(stacks->text), paths_.workdir));
  } else if (const auto* cold = std::get_if<supervisor::ForkRefused>(&event)) {
    context_.launcher.stop_forking(*job_, cold->reason);
    keep_supervisor_ = false;
  } else {
    exited_ = std::get<supervisor::Exited>(std::move(event));
    ended_.seconds = now - launched_at_;
    const bool reused = job_->spec.function && job_->spec.process == ProcessMode::reuse;
    if (keep_supervisor_ && (!reused || exited_.status == 0)) tree_->recycle(now);
    if (exited_.launch_error)
      suspend_if_machine_failed(as_trial_error(*exited_.launch_error, ErrorKind::launch));
    if (metrics_files_) metrics_files_->on_exit(/*cut_short=*/cancelled_ || exited_.status != 0);
    worker()->on_exit();
    stage_ = Stage::draining;
  }
}

void Execution::read_output(PollSet& poll_set, Seconds now) {
  for (std::string bytes; !(bytes = tree_->read_output(poll_set)).empty();) {
    if (Worker* core = worker()) core->on_output(now);
    pass_on(reader_.feed(Stream::out, bytes), now);
  }
}

void Execution::pass_on(Output output, Seconds now) {
  uploads_.log(output.log, now);
  Worker* core = worker();
  if (core == nullptr) return;
  for (const Notice& notice : output.notices) core->add_notice(notice);
  for (WorkerReported& report : output.reports) {
    core->on_report(std::move(report), ReportSource::printed, now);
  }
}

void Execution::read_reports(PollSet& poll_set, Seconds now) {
  // Once the tree is gone nobody waits for an answer, but checkpoints are still taken in turn.
  while (stage_ == Stage::running ? !awaits_answer_ : !checkpoint_copy_.task.pending()) {
    if (messages_.empty()) {
      std::string bytes = tree_->read_reports(poll_set);
      // A last line may lack its newline, unless a crash has cut it short.
      const bool last = bytes.empty() && stage_ == Stage::draining && exited_.status == 0;
      if (last && !std::exchange(socket_ended_, true)) bytes = "\n";
      if (bytes.empty()) return;
      for (auto& message : socket_.feed(bytes)) messages_.push_back(std::move(message));
      continue;
    }
    Result<SocketMessage> message = std::move(messages_.front());
    messages_.pop_front();
    if (!message) {
      fault(as_trial_error(message.failure(), ErrorKind::exit, "report"));
      tree_->answer("stop\n");
    } else if (const auto* report = std::get_if<SocketReport>(&*message)) {
      accept(*report, now);
    } else if (!stated_error_) {
      stated_error_ = std::get<StatedError>(*std::move(message));
      if (Worker* core = worker()) core->on_error_stated(now);
    }
  }
}

void Execution::accept(const SocketReport& report, Seconds now) {
  auto [earlier, reported, superseded] = reader_.accept(report);
  pass_on(std::move(earlier), now);
  Worker* core = worker();
  if (core == nullptr) return;
  ReportSource source = superseded ? ReportSource::superseded : ReportSource::socket;
  if (report.checkpoint && wanted_.rank == 0) {
    source = ReportSource::checkpoint;
    const std::string& base = paths_.start_dir(job_->spec);
    const std::string& named = *report.checkpoint;
    checkpoint_copy_ = {reported.report.step,
                        paths_.support_dir + "/archive-" + std::to_string(++checkpoints_copied_)};
    checkpoint_copy_.task = context_.background.run<void>(
        WorkKind::disk, [made = make_support_dir(paths_),
                         folder = named.starts_with('/') ? named : base + '/' + named,
                         archive = checkpoint_copy_.archive, user = context_.agent_folder.user(),
                         sandbox = sandbox_rules_](io::BlobClient& /*blobs*/) {
          return made ? pack_for_trial(folder, archive, user, sandbox) : made;
        });
  }
  awaits_answer_ = true;
  core->on_report(std::move(reported), source, now);
}

void Execution::read_metrics_files(Seconds now) {
  if (!metrics_files_) return;
  for (const SocketReport& row : metrics_files_->advance(now)) {
    auto [output, reported, superseded] = reader_.accept(row);
    if (!superseded) output.reports.push_back(std::move(reported));
    pass_on(std::move(output), now);
  }
}

void Execution::follow_checkpoint_copy() {
  const auto captured = checkpoint_copy_.task.take();
  if (!captured) return;
  if (*captured) {
    uploads_.add_checkpoint(checkpoint_copy_.step, checkpoint_copy_.archive);
  } else {
    fault(as_trial_error(captured->failure(), ErrorKind::exit, "checkpoint",
                         "cannot save the checkpoint that it reported: "));
  }
  if (Worker* core = worker()) core->on_captured();
}

void Execution::fault(TrialError error) {
  suspend_if_machine_failed(error);
  if (Worker* core = worker()) core->on_fault(std::move(error));
}

void Execution::suspend_if_machine_failed(const std::optional<TrialError>& error) {
  if (error && error->kind == ErrorKind::lost) context_.reservations.suspend(error->message);
}

void Execution::collect_outcome(Seconds now) {
  pass_on(reader_.finish(), now);
  if (cgroup_ && cgroup_->ran_out_of_memory()) {
    ended_.error = killed_for_memory(wanted_.demand.memory);
    ended_.error->log_tail = log_tail(reader_.recent());
  } else if (stated_error_) {
    ended_.error = explain_stated_error(*stated_error_, reader_.recent(), paths_.workdir);
  } else {
    ended_.error = tree_->explain(exited_, reader_.recent(), paths_.workdir);
  }
  ended_.seen_names = reader_.seen_names();
  ended_.advice = reader_.advice();
  if (metrics_files_ && metrics_files_->advice()) ended_.advice = metrics_files_->advice();
  if (metrics_files_ && metrics_files_->fault() && !ended_.error) {
    ended_.error =
        as_trial_error(invalid(*metrics_files_->fault()), ErrorKind::exit, "metrics_file");
  }
  ended_.log_tail = reader_.log_tail_if_unscored();
  ended_.cpu_seconds = exited_.cpu;
  ended_.peak_memory = exited_.peak_memory;
  tree_.reset();
  cgroup_.reset();

  // Only an empty folder can be removed, and most are. A strict trial could hand something on in
  // its folder's attributes.
  const bool taken_back = !sandbox_rules_ && context_.agent_folder.keep_for_reuse(paths_.trial_dir);
  has_trial_dir_ = !taken_back && ::rmdir(paths_.trial_dir.c_str()) != 0;
  if (has_trial_dir_ && errno == ENOTEMPTY) {
    static_cast<void>(
        make_support_dir(paths_));  // If it fails, so does packing, which is reported.
    uploads_.add_artifacts(paths_.trial_dir, paths_.support_dir + "/artifacts");
  }
  uploads_.close();
  stage_ = Stage::storing;
}

void Execution::finish() {
  stage_ = Stage::finished;
  if (const auto& artifacts = uploads_.artifacts(); artifacts && *artifacts) {
    ended_.artifacts = **artifacts;
  } else if (artifacts && !ended_.error) {
    ended_.error = as_trial_error(artifacts->failure(), ErrorKind::exit, "artifacts",
                                  "cannot store what it left in its folder: ");
    suspend_if_machine_failed(ended_.error);
  }
  ended_.ending = ended_.error ? Ending::failed : Ending::exited;
  Worker* core = worker();
  if (core == nullptr) return;
  if (!core->has_own_error()) return core->on_stored(std::move(ended_));
  core->on_stored(std::move(ended_), tidy_stacks(exited_.stacks, paths_.workdir),
                  log_tail(reader_.recent()));
}

}  // namespace tunemq::agent
