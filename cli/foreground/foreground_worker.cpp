#include "cli/foreground/foreground_worker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "agent/core/output/steps.hpp"
#include "agent/supervisor/spawn.hpp"
#include "io/clock.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

constexpr Seconds kFileReadInterval{0.1};

/// Duplicates a descriptor at a high number. supervisor::spawn needs that, so that it does not
/// overwrite one while it sets up the child's low descriptors.
io::Fd as_high_descriptor(int low) {
  constexpr int kFirstHigh = 10;
  return io::Fd{::fcntl(low, F_DUPFD_CLOEXEC, kFirstHigh)};
}

Seconds as_seconds(const timeval& time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

}  // namespace

ForegroundWorker::ForegroundWorker(const Spec& spec, Options options)
    : spec_(&spec),
      options_(std::move(options)),
      reader_(value_or_throw(agent::OutputRules::compile(spec))),
      pipes_(value_or_throw(agent::OutputPipes::open())) {
  reader_.keep_lines();
  if (options_.notice) outcome_.notices.push_back(*options_.notice);
  if (options_.metrics_files) options_.metrics_files->skip_existing_rows();
  if (const Result<> started = start(); !started) {
    outcome_.error = TrialError{ErrorKind::launch, "", started.failure().message};
    exit_.emplace();
  }
}

Result<> ForegroundWorker::start() {
  auto sockets = agent::ReportConnection::open();
  if (!sockets) return sockets.failure();
  socket_ = std::move(sockets->first);
  const io::Fd reports = as_high_descriptor(sockets->second.get());
  const io::Fd output = as_high_descriptor(pipes_.write_end(agent::Stream::out));
  const io::Fd errors = as_high_descriptor(pipes_.write_end(agent::Stream::error));
  pipes_.close_write_ends();
  options_.launch.command.variables.push_back(agent::report_socket_entry(reports.get()));

  const auto pid = supervisor::spawn(options_.launch.command, options_.launch,
                                     {.output = output.get(),
                                      .errors = errors.get(),
                                      .reports = reports.get(),
                                      .foreground = true});
  if (!pid) return pid.failure();
  pid_ = *pid;
  return {};
}

void ForegroundWorker::watch(agent::PollSet& poll_set) const {
  poll_set.add(pipes_.fd());
  poll_set.add(socket_.fd());
}

void ForegroundWorker::advance() {
  read_output();
  read_socket();
  if (options_.metrics_files && io::monotonic_time() >= next_file_read_) {
    for (const agent::SocketReport& row : options_.metrics_files->read_new_rows()) accept(row);
    next_file_read_ = io::monotonic_time() + kFileReadInterval;
  }
  int status = 0;
  rusage usage{};
  if (exit_ || ::wait4(pid_, &status, WNOHANG, &usage) != pid_) return;
  exit_ = agent::ExitStatus::of_wait_status(status);
  outcome_.exit_status = exit_->as_in_shell();
  outcome_.cpu_seconds = as_seconds(usage.ru_utime) + as_seconds(usage.ru_stime);
}

bool ForegroundWorker::has_failed() const {
  return outcome_.error ||
         (exit_ && !done_ && !outcome_.pruned && (exit_->code != 0 || exit_->signal != 0));
}

bool ForegroundWorker::ends_trial() const { return has_failed() || (outcome_.pruned && exit_); }

bool ForegroundWorker::read_output() {
  const std::vector<agent::OutputPiece> pieces = pipes_.read();
  for (const auto& [stream, bytes] : pieces) {
    // The bytes pass unchanged and at once, since a debugger's prompt ends in no newline.
    std::ignore =
        io::write_all(stream == agent::Stream::out ? options_.stdout_target : STDERR_FILENO, bytes);
    mid_line_ = !bytes.ends_with('\n');
    record(reader_.feed(stream, bytes));
  }
  return !pieces.empty();
}

bool ForegroundWorker::read_socket() {
  socket_.flush();
  const std::string bytes = socket_.read();
  on_socket_bytes(bytes);
  return !bytes.empty();
}

void ForegroundWorker::on_socket_bytes(std::string_view bytes) {
  for (const Result<agent::SocketMessage>& message : socket_reader_.feed(bytes)) {
    Verdict verdict = Verdict::stop;
    if (!message) {
      if (!outcome_.error) outcome_.error = {ErrorKind::exit, "report", message.failure().message};
    } else if (const auto* report = std::get_if<agent::SocketReport>(&*message)) {
      verdict = accept(*report);
      if (outcome_.pruned) verdict = Verdict::stop;
    } else if (const auto* request = std::get_if<agent::TrialRequest>(&*message)) {
      answer(*request);
      continue;
    } else {
      if (!stated_error_) stated_error_ = std::get<agent::StatedError>(*message);
      continue;
    }
    socket_.answer(fmt::format("{}\n", name_of(verdict)));
  }
}

void ForegroundWorker::answer(const agent::TrialRequest& request) {
  const auto [line, record, error] =
      requests_.answer(request, options_.wanted, /*may_record=*/true);
  socket_.answer(line);
  const bool is_decided = done_ || outcome_.error || outcome_.pruned || stated_error_;
  if (error && !is_decided) outcome_.error = error;
  if (!record) return;
  if (const auto* asked = std::get_if<WorkerAsked>(&*record)) {
    outcome_.asked.set(asked->name, asked->value);
  } else if (const auto* added = std::get_if<WorkerSetAttrs>(&*record)) {
    for (const auto& [name, value] : added->attrs) outcome_.attrs.set(name, value);
  } else if (!is_decided) {
    outcome_.pruned = std::get<WorkerPruned>(*record).reason;
  }
}

void ForegroundWorker::read_last_rows() {
  auto [rows, fault, advice] = options_.metrics_files->read_last_rows(/*cut_short=*/has_failed());
  for (const agent::SocketReport& row : rows) accept(row);
  outcome_.advice = std::move(advice);
  if (fault && !has_failed()) outcome_.error = {ErrorKind::exit, "metrics_file", *fault};
}

Verdict ForegroundWorker::accept(const agent::SocketReport& report) {
  agent::AcceptedReport accepted = reader_.accept(report);
  record(std::move(accepted.earlier));
  if (accepted.superseded || done_) return Verdict::proceed;
  done_ = report.done;

  const std::filesystem::path start{options_.launch.command.folder};
  std::error_code ignored;
  if (report.checkpoint && !std::filesystem::is_directory(start / *report.checkpoint, ignored)) {
    outcome_.error = {
        ErrorKind::exit, "checkpoint",
        fmt::format("it reported the checkpoint '{}', which is not a folder", *report.checkpoint)};
    return Verdict::stop;
  }
  const Report& read = accepted.reported.report;
  if (!read.metrics.empty()) {
    outcome_.reports.push_back({read, report.source.empty() ? "socket" : report.source});
  }
  // Only a report of the score, or an empty one, is compared with the budget. Other metrics may
  // come before the score of their step, or count steps on another scale.
  const bool counts = read.metrics.empty() ||
                      (!spec_->is_batch() && read.metrics.contains(spec_->objectives[0].metric));
  const std::optional<Step>& budget = options_.wanted.budget;
  return counts && budget && read.step >= *budget ? Verdict::stop : Verdict::proceed;
}

void ForegroundWorker::record(agent::Output output) {
  for (std::size_t index = 0; index < output.reports.size() && !done_; ++index) {
    outcome_.reports.push_back(
        {std::move(output.reports[index].report), "output", std::move(output.lines.at(index))});
  }
  std::ranges::move(output.notices, std::back_inserter(outcome_.notices));
}

WorkerOutcome ForegroundWorker::finish() {
  while (read_output() || read_socket()) {
  }
  // A last line may lack its newline, unless a crash has cut it short.
  if (!has_failed()) on_socket_bytes("\n");
  if (options_.metrics_files) read_last_rows();
  record(reader_.finish());
  if (mid_line_) std::ignore = io::write_all(STDERR_FILENO, "\n");

  for (const TracedReport& traced : outcome_.reports) {
    if (!outcome_.error) outcome_.error = agent::check_step(traced.report.step);
  }
  if (!outcome_.error && !done_ && !outcome_.pruned) {
    const std::string& code = spec_->workdir;
    if (stated_error_) {
      outcome_.error = agent::explain_stated_error(*stated_error_, reader_.recent(), code);
    } else if (has_failed()) {
      outcome_.error = agent::explain_exit(*exit_, reader_.recent(), code);
    }
  }
  outcome_.seen_names = reader_.seen_names();
  if (!outcome_.advice) outcome_.advice = reader_.advice();
  return std::move(outcome_);
}

}  // namespace tunemq::cli
