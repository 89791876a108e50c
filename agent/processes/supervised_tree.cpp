#include "agent/processes/supervised_tree.hpp"

#include <fmt/format.h>

#include <array>
#include <csignal>

#include "agent/core/output/text.hpp"
#include "agent/launch/trial_command.hpp"

namespace tunemq::agent {
namespace {

/// A supervisor sends an event several times a second. One that does not gets SIGCONT, in case the
/// trial has stopped it, and at last SIGKILL.
constexpr Seconds kSilenceBeforeWaking{5};
constexpr Seconds kSilenceBeforeKilling{120};
constexpr Seconds kQuietStart{0.004};
constexpr std::size_t kMaxMessageBytes = 4096;
constexpr std::size_t kMaxStackBytes = std::size_t{64} << 10U;

/// Tells the tree's Python processes where to write their stacks, and on which signal.
void set_stack_file(supervisor::LaunchRequest& request, const std::string& stack_file) {
  const std::string entry =
      fmt::format("TUNEMQ_STACKS={}:{}", supervisor::kStackSignal, stack_file);
  request.stack_file = stack_file;
  request.command.variables.push_back(entry);
  if (request.fork_server) request.fork_server->variables.push_back(entry);
  if (request.sandbox) request.sandbox->writable.push_back(stack_file);
}

}  // namespace

Result<std::unique_ptr<SupervisedTree>> SupervisedTree::start(SupervisorPool& supervisors,
                                                              const WarmProcess& warm_process,
                                                              supervisor::LaunchRequest request,
                                                              Seconds now, bool is_short) {
  auto output = OutputPipes::open();
  if (!output) return output.failure();
  auto sockets = ReportConnection::open();
  if (!sockets) return sockets.failure();
  auto& [ours, theirs] = *sockets;

  auto process = supervisors.take(warm_process);
  if (!process) return process.failure();
  set_stack_file(request, process->stack_file);
  request.command.variables.push_back(report_socket_entry(theirs.get()));
  const auto sent = process->channel.send(
      encode(supervisor::Request{std::move(request)}),
      std::array{output->write_end(Stream::out), output->write_end(Stream::error), theirs.get()});
  std::unique_ptr<SupervisedTree> tree{new SupervisedTree(
      supervisors, *std::move(process), *std::move(output), std::move(ours), now)};
  tree->trials_report_end_ = std::move(theirs);
  tree->quiet_until_ = now + kQuietStart;
  if (!is_short) tree->end_quiet_start();
  // Any other failure means that the supervisor has just died, which next_event() finds out.
  if (!sent && sent.failure().code == FailureCode::invalid) return sent.failure();
  return tree;
}

SupervisedTree::SupervisedTree(SupervisorPool& supervisors, SupervisorProcess process,
                               OutputPipes output, ReportConnection reports, Seconds now)
    : supervisors_(&supervisors),
      supervisor_(std::move(process)),
      output_(std::move(output)),
      reports_(std::move(reports)),
      last_event_at_(now) {}

SupervisedTree::~SupervisedTree() {
  if (supervisor_) supervisors_->retire(*std::move(supervisor_));
}

void SupervisedTree::watch(PollSet& poll_set, bool reports_too) const {
  if (is_gone()) return;
  if (state_ == State::supervised) poll_set.add(supervisor_->channel.fd());
  quiet_until_ ? poll_set.wake_after(kQuietStart) : poll_set.add(output_.fd());
  if (reports_too) poll_set.add(reports_.fd());
}

void SupervisedTree::end_quiet_start() {
  quiet_until_.reset();
  output_.close_write_ends();
  trials_report_end_.reset();
}

std::optional<supervisor::Event> SupervisedTree::next_event(PollSet& poll_set, Seconds now) {
  if (quiet_until_ && now >= *quiet_until_) end_quiet_start();
  if (state_ == State::supervised) {
    if (auto event = receive_event(poll_set, now)) return event;
  }
  // A supervisor's children become the agent's only once it has been reaped.
  if (state_ == State::orphaned && supervisor_->child.wait(Seconds{0}) &&
      supervisors_->kill_orphans()) {
    state_ = State::lost;
    return supervisor::Exited{};
  }
  if (const Seconds silence = now - last_event_at_;
      state_ == State::supervised && silence > kSilenceBeforeWaking) {
    supervisor_->child.signal(silence > kSilenceBeforeKilling ? SIGKILL : SIGCONT);
  }
  return std::nullopt;
}

std::optional<supervisor::Event> SupervisedTree::receive_event(PollSet& poll_set, Seconds now) {
  // The channel is emptied within one turn. If the agent has been paused, a watchdog would
  // otherwise judge the tree by the oldest of the waiting measurements.
  channel_readable_ = poll_set.take(supervisor_->channel.fd()) || channel_readable_;
  if (!channel_readable_) return std::nullopt;
  const auto packet = supervisor_->channel.receive();
  if (!packet) {
    channel_readable_ = false;
    if (supervisor_->channel.closed()) state_ = State::orphaned;
    return std::nullopt;
  }
  last_event_at_ = now;
  supervisor::Event event = *supervisor::decode_event(packet->bytes);
  if (std::holds_alternative<supervisor::Exited>(event)) state_ = State::exited;
  return event;
}

std::vector<OutputPiece> SupervisedTree::read_output(PollSet& poll_set) {
  if (!poll_set.take(output_.fd()) && !is_gone()) return {};
  return output_.read();
}

std::string SupervisedTree::read_reports(PollSet& poll_set) {
  reports_.flush();
  return poll_set.take(reports_.fd()) || is_gone() ? reports_.read() : std::string();
}

void SupervisedTree::send(const supervisor::Request& request) {
  // This fails only if the supervisor is dead, which next_event() finds out.
  if (state_ == State::supervised) static_cast<void>(supervisor_->channel.send(encode(request)));
}

void SupervisedTree::recycle(Seconds now) {
  ensure(is_gone(), "a supervisor runs one tree at a time");
  if (state_ == State::lost) return;
  supervisors_->give_back(*std::move(supervisor_), now);
  supervisor_.reset();
}

std::optional<std::int64_t> SupervisedTree::exit_status(const supervisor::Exited& exited) const {
  if (state_ == State::lost || exited.launch_error) return std::nullopt;
  return ExitStatus::of_wait_status(static_cast<int>(exited.status)).as_in_shell();
}

std::optional<TrialError> SupervisedTree::explain(const supervisor::Exited& exited,
                                                  std::string_view output,
                                                  std::string_view workdir) const {
  if (state_ == State::lost) {
    return TrialError{ErrorKind::lost, "supervisor", "its supervisor was killed", "",
                      log_tail(output)};
  }
  if (exited.launch_error) {
    return as_trial_error(*exited.launch_error, ErrorKind::launch);
  }
  const auto status = static_cast<int>(exited.status);
  if (status == 0) return std::nullopt;
  return explain_exit(ExitStatus::of_wait_status(status), output, workdir);
}

TrialError as_trial_error(const Failure& failure, ErrorKind kind, const std::string& type,
                          const std::string& prefix) {
  return {failure.code == FailureCode::system ? ErrorKind::lost : kind, type,
          printable(prefix + failure.message, kMaxMessageBytes)};
}

TreeUsage as_tree_usage(const supervisor::Usage& usage) {
  return {usage.cpu, usage.transferred, usage.memory, usage.tasks};
}

std::string tidy_stacks(std::string stacks, const std::string& workdir) {
  const std::string prefix = workdir + '/';
  for (std::size_t at = 0;
       workdir.size() > 1 && (at = stacks.find(prefix, at)) != std::string::npos;) {
    stacks.erase(at, prefix.size());
  }
  return printable(stacks, kMaxStackBytes);
}

}  // namespace tunemq::agent
