#include "agent/execution/execution.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "io/files/files.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::agent {

Execution::Execution(const Services& services, const StartWorker& start, const OutputRules& rules)
    : services_(services),
      wanted_(start.wanted),
      job_(start.job),
      paths_{.trial_dir = services.home.new_scratch_path(),
             .extras = services.home.new_scratch_path()},
      supplies_(services.supplies.request(job_)),
      reader_(rules, wanted_.checkpoint ? wanted_.checkpoint->step : Step{}),
      uploads_(services.background, wanted_.blobs, job_->spec.checkpoints.keep_last) {}

Execution::~Execution() {
  if (has_trial_dir_) services_.background.discard(paths_.trial_dir);
  if (has_extras_) services_.background.discard(paths_.extras);
}

void Execution::answer(Verdict verdict) {
  awaits_answer_ = false;
  if (tree_) tree_->answer(std::string(name_of(verdict)) + '\n');
}

void Execution::end(const EndWorker& action) {
  cancelled_ = true;
  // Whatever made it hang may be in the warm process too.
  if (action.explain) keep_slot_ = false;
  if (tree_) tree_->order(supervisor::End{action.grace, action.explain});
}

void Execution::abandon(Seconds now) {
  abandoned_ = true;
  uploads_.abandon(now);
}

Worker* Execution::worker() const {
  // After a store was rolled back, the core may hold a new worker of the same id.
  if (abandoned_ && stage_ > Stage::running) return nullptr;
  return services_.core.find(wanted_.worker);
}

void Execution::inspect(const std::string& request) {
  if (tree_) return tree_->order(supervisor::Inspect{request});
  services_.core.on_stacks(request,
                           "The trial has no process yet: its files are being fetched, "
                           "or its setup script is running.\n");
}

void Execution::watch(Watchlist& watchlist) const {
  if (tree_) tree_->watch(watchlist, /*reports_too=*/!awaits_answer_ && messages_.empty());
}

void Execution::advance(Watchlist& watchlist, Seconds now) {
  if (stage_ == Stage::preparing) prepare(now);
  while (stage_ == Stage::running) {
    auto notice = tree_->next_notice(watchlist, now);
    if (!notice) break;
    hear_supervisor(*notice, now);
  }
  if (stage_ == Stage::running || stage_ == Stage::draining) {
    read_output(watchlist, now);
    follow_capture();
    read_reports(watchlist, now);
  }
  if (stage_ == Stage::draining && !capture_.task.pending()) conclude(now);
  if (auto checkpoint = uploads_.advance(now); checkpoint && worker() != nullptr) {
    worker()->on_checkpoint_stored(*std::move(checkpoint));
  }
  if (stage_ == Stage::storing && uploads_.finished()) finish();
}

Result<> Execution::make_extras() {
  if (std::exchange(has_extras_, true)) return {};
  // It stays the agent's, so that a trial of another user cannot swap an archive for a link.
  if (::mkdir(paths_.extras.c_str(), 0711) == 0) return {};
  return io::system_failure("cannot create the folder " + paths_.extras);
}

void Execution::prepare(Seconds now) {
  if (cancelled_) return skip_launch(std::nullopt, now);
  const auto fail = [this, now](const Failure& failure, const std::string& prefix = "") {
    skip_launch(as_trial_error(failure, ErrorKind::launch, "", prefix), now);
  };
  if (wanted_.checkpoint && !paths_.checkpoint) {
    if (const auto made = make_extras(); !made) return fail(made.failure());
    paths_.checkpoint = paths_.extras + "/checkpoint";
    fetching_checkpoint_ = services_.background.run<void>(
        Lane::downloads,
        [blob = wanted_.checkpoint->blob, folder = *paths_.checkpoint, home = &services_.home](
            io::BlobClient& blobs) { return fetch_folder(blobs, blob, folder, *home); });
  }
  if (const auto fetched = fetching_checkpoint_.take(); fetched && !*fetched) {
    return fail(fetched->failure(), "cannot fetch the checkpoint: ");
  }
  bool ready = !fetching_checkpoint_.pending();
  for (const Supply* supply :
       {supplies_.workdir.get(), supplies_.payload.get(), supplies_.python.get()}) {
    if (supply != nullptr && supply->error) return skip_launch(supply->error, now);
    ready = ready && (supply == nullptr || supply->ready);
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
  paths_.workdir = supplies_.workdir->path;
  if (supplies_.payload) paths_.payload = supplies_.payload->path;
  if (supplies_.python) paths_.python = supplies_.python->path;
  const Share& share = services_.reservations.share_of(wanted_.worker);
  auto prepared = services_.launcher.for_trial(*job_, wanted_, share, paths_);
  if (!prepared) return prepared.failure();
  auto& [launch, warmth] = *prepared;
  const bool has_devices = wanted_.demand.gpus + wanted_.demand.xpus > Amount{};
  if (has_devices && !services_.slots.vacate_devices(warmth.key)) return false;

  Result<> made = services_.home.make_trial_folder(paths_.trial_dir);
  has_trial_dir_ = static_cast<bool>(made);
  if (made && uses_placeholder(job_->spec, "params_file")) {
    made = make_extras();
    if (made)
      made = io::replace_file(paths_.params_file(), params_text(job_->spec, wanted_.params) + '\n');
  }
  bounds_ = launch.bounds;
  if (made && bounds_) {
    made = make_extras();
    if (made) made = services_.home.make_trial_folder(paths_.temporary());
  }
  if (!made) return made.failure();
  if (auto group = bounds_ ? services_.launcher.make_cgroup(launch.memory) : std::nullopt) {
    launch.bounds->cgroup = cgroup_.emplace(*std::move(group)).path();
  }
  auto tree = SupervisedTree::start(services_.slots, warmth, std::move(launch), now);
  if (!tree) return tree.failure();
  tree_ = *std::move(tree);
  return true;
}

void Execution::skip_launch(std::optional<TrialError> error, Seconds now) {
  if (error && !error->log_tail.empty()) uploads_.log(error->log_tail + '\n', now);
  spare_others(error);
  ended_.error = std::move(error);
  supplies_ = {};
  fetching_checkpoint_ = {};
  worker()->on_exit();
  uploads_.close();
  stage_ = Stage::storing;
}

void Execution::hear_supervisor(supervisor::Notice& notice, Seconds now) {
  if (const auto* usage = std::get_if<supervisor::Usage>(&notice)) {
    worker()->on_usage(as_tree_usage(*usage), now);
  } else if (auto* stacks = std::get_if<supervisor::Stacks>(&notice)) {
    services_.core.on_stacks(stacks->request, tidy_stacks(std::move(stacks->text), paths_.workdir));
  } else if (const auto* cold = std::get_if<supervisor::WentCold>(&notice)) {
    services_.launcher.go_cold(*job_, cold->reason);
    keep_slot_ = false;
  } else {
    exited_ = std::get<supervisor::Exited>(std::move(notice));
    ended_.seconds = now - launched_at_;
    const bool reused = job_->spec.function && job_->spec.process == ProcessMode::reuse;
    if (keep_slot_ && (!reused || exited_.status == 0)) tree_->recycle(now);
    if (exited_.launch_error)
      spare_others(as_trial_error(*exited_.launch_error, ErrorKind::launch));
    worker()->on_exit();
    stage_ = Stage::draining;
  }
}

void Execution::read_output(Watchlist& watchlist, Seconds now) {
  for (std::string bytes; !(bytes = tree_->read_output(watchlist)).empty();) {
    if (Worker* core = worker()) core->on_output(now);
    pass_on(reader_.feed(Stream::out, bytes), now);
  }
}

void Execution::pass_on(Output output, Seconds now) {
  uploads_.log(output.log, now);
  Worker* core = worker();
  if (core == nullptr) return;
  for (WorkerReported& report : output.reports) {
    core->on_report(std::move(report), ReportSource::printed, now);
  }
}

void Execution::read_reports(Watchlist& watchlist, Seconds now) {
  // Once the tree is gone nobody waits for an answer, but checkpoints are still taken in turn.
  while (stage_ == Stage::running ? !awaits_answer_ : !capture_.task.pending()) {
    if (messages_.empty()) {
      std::string bytes = tree_->read_reports(watchlist);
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
  WorkerReported reported = reader_.accept(report);
  Worker* core = worker();
  if (core == nullptr) return;
  ReportSource source = ReportSource::socket;
  if (report.checkpoint && wanted_.rank == 0) {
    source = ReportSource::checkpoint;
    const std::string& base = job_->spec.isolate_cwd ? paths_.trial_dir : paths_.workdir;
    const std::string& named = *report.checkpoint;
    capture_ = {reported.report.step, paths_.extras + "/archive-" + std::to_string(++captures_)};
    capture_.task = services_.background.run<void>(
        Lane::disk,
        [made = make_extras(), folder = named.starts_with('/') ? named : base + '/' + named,
         archive = capture_.archive, user = services_.home.user(),
         bounds = bounds_](io::BlobClient& /*blobs*/) {
          return made ? pack_for_trial(folder, archive, user, bounds) : made;
        });
  }
  awaits_answer_ = true;
  core->on_report(std::move(reported), source, now);
}

void Execution::follow_capture() {
  const auto captured = capture_.task.take();
  if (!captured) return;
  if (*captured) {
    uploads_.add_checkpoint(capture_.step, capture_.archive);
  } else {
    fault(as_trial_error(captured->failure(), ErrorKind::exit, "checkpoint",
                         "cannot save the checkpoint that it reported: "));
  }
  if (Worker* core = worker()) core->on_captured();
}

void Execution::fault(TrialError error) {
  spare_others(error);
  if (Worker* core = worker()) core->on_fault(std::move(error));
}

void Execution::spare_others(const std::optional<TrialError>& error) {
  if (error && error->kind == ErrorKind::lost) services_.reservations.rest(error->message);
}

void Execution::conclude(Seconds now) {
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
  ended_.log_tail = reader_.log_tail_if_unscored();
  ended_.cpu_seconds = exited_.cpu;
  ended_.peak_memory = exited_.peak_memory;
  tree_.reset();
  cgroup_.reset();

  // Only an empty folder can be removed, and most are. A strict trial could hand something on in
  // its folder's attributes.
  const bool taken_back = !bounds_ && services_.home.take_back(paths_.trial_dir);
  has_trial_dir_ = !taken_back && ::rmdir(paths_.trial_dir.c_str()) != 0;
  if (has_trial_dir_ && errno == ENOTEMPTY) {
    static_cast<void>(make_extras());  // If it fails, so does packing, which is reported.
    uploads_.add_artifacts(paths_.trial_dir, paths_.extras + "/artifacts");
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
    spare_others(ended_.error);
  }
  ended_.ending = ended_.error ? Ending::failed : Ending::exited;
  Worker* core = worker();
  if (core == nullptr) return;
  if (!core->has_own_error()) return core->on_stored(std::move(ended_));
  core->on_stored(std::move(ended_), tidy_stacks(exited_.stacks, paths_.workdir),
                  log_tail(reader_.recent()));
}

}  // namespace tunemq::agent
