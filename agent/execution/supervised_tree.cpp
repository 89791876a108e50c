#include "agent/execution/supervised_tree.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "agent/core/output/text.hpp"
#include "agent/execution/trial_command.hpp"

namespace tunemq::agent {
namespace {

/// A supervisor speaks several times a second. One that does not is woken, and at last killed.
constexpr Seconds kSilenceBeforeWaking{5};
constexpr Seconds kSilenceBeforeKilling{120};
constexpr std::size_t kMostMessageBytes = 4096;
constexpr std::size_t kMostStackBytes = std::size_t{64} << 10U;

void tell_of_stack_file(supervisor::ProcessCommand& command, const std::string& stack_file) {
  command.variables.push_back("TUNEMQ_STACKS=" + std::to_string(supervisor::kStackSignal) + ':' +
                              stack_file);
}

}  // namespace

Result<std::unique_ptr<SupervisedTree>> SupervisedTree::start(SupervisorPool& supervisors,
                                                              const WarmProcess& warm_process,
                                                              supervisor::LaunchRequest launch,
                                                              Seconds now) {
  auto output = io::make_pipe();
  if (!output) return output.failure();
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return io::system_failure("cannot make the report socket");
  }
  io::Fd ours{ends[0]};
  const io::Fd theirs{ends[1]};
  ::fcntl(output->read.get(), F_SETFL, O_NONBLOCK);
  ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);

  auto one = supervisors.take(warm_process);
  if (!one) return one.failure();
  launch.stack_file = one->stack_file;
  tell_of_stack_file(launch.command, launch.stack_file);
  launch.command.variables.push_back(report_socket_entry(theirs.get()));
  if (launch.sandbox) launch.sandbox->writable.push_back(launch.stack_file);
  if (launch.fork_server) tell_of_stack_file(*launch.fork_server, launch.stack_file);
  const auto sent = one->channel.send(encode(supervisor::Request{std::move(launch)}),
                                      std::array{output->write.get(), theirs.get()});
  std::unique_ptr<SupervisedTree> tree{new SupervisedTree(
      supervisors, *std::move(one), std::move(output->read), std::move(ours), now)};
  // A supervisor that has just died shows as such at the next read.
  if (!sent && sent.failure().code == FailureCode::invalid) return sent.failure();
  return tree;
}

SupervisedTree::SupervisedTree(SupervisorPool& supervisors, SupervisorProcess one, io::Fd output,
                               io::Fd reports, Seconds now)
    : supervisors_(&supervisors),
      supervisor_(std::move(one)),
      output_(std::move(output)),
      reports_(std::move(reports)),
      heard_at_(now) {}

SupervisedTree::~SupervisedTree() {
  if (supervisor_) supervisors_->retire(*std::move(supervisor_));
}

void SupervisedTree::watch(PollSet& poll_set, bool reports_too) const {
  if (exited_) return;
  if (!supervisor_lost_) poll_set.add(supervisor_->channel.fd());
  poll_set.add(output_.get());
  if (reports_too) poll_set.add(reports_.get());
}

std::optional<supervisor::Event> SupervisedTree::next_event(PollSet& poll_set, Seconds now) {
  if (exited_) return std::nullopt;
  // All at once: after a pause of the agent's, a stale measurement must not be judged by itself.
  readable_ = !supervisor_lost_ && (poll_set.take(supervisor_->channel.fd()) || readable_);
  if (readable_) {
    if (const auto packet = supervisor_->channel.receive()) {
      heard_at_ = now;
      supervisor::Event event = *supervisor::decode_event(packet->bytes);
      exited_ = std::holds_alternative<supervisor::Exited>(event);
      return event;
    }
    readable_ = false;
    supervisor_lost_ = supervisor_->channel.closed();
  }
  if (supervisor_lost_) {
    // Its children fall to the agent only once it is quite dead.
    exited_ = supervisor_->process.wait(Seconds{0}) && supervisors_->kill_orphans();
    return exited_ ? std::optional<supervisor::Event>{supervisor::Exited{}} : std::nullopt;
  }
  if (now - heard_at_ > kSilenceBeforeWaking) {
    supervisor_->process.signal(now - heard_at_ > kSilenceBeforeKilling ? SIGKILL : SIGCONT);
  }
  return std::nullopt;
}

std::string SupervisedTree::read(io::Fd& source, PollSet& poll_set) const {
  if (!source || !(poll_set.take(source.get()) || exited_)) return {};
  std::array<char, 65'536> buffer;
  const ssize_t size = ::read(source.get(), buffer.data(), buffer.size());
  if (size > 0) return {buffer.data(), static_cast<std::size_t>(size)};
  if (size == 0 || exited_ || (errno != EAGAIN && errno != EINTR)) source.reset();
  return {};
}

std::string SupervisedTree::read_output(PollSet& poll_set) { return read(output_, poll_set); }
std::string SupervisedTree::read_reports(PollSet& poll_set) { return read(reports_, poll_set); }

void SupervisedTree::answer(std::string_view line) const {
  if (reports_) ::send(reports_.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

void SupervisedTree::send(const supervisor::Request& order) {
  // It fails only if the supervisor is dead, which the next read finds out.
  if (!exited_) static_cast<void>(supervisor_->channel.send(encode(order)));
}

void SupervisedTree::recycle(Seconds now) {
  ensure(exited_, "a supervisor runs one tree at a time");
  if (supervisor_lost_) return;
  supervisors_->give_back(*std::move(supervisor_), now);
  supervisor_.reset();
}

std::optional<TrialError> SupervisedTree::explain(const supervisor::Exited& exited,
                                                  std::string_view output,
                                                  std::string_view workdir) const {
  if (supervisor_lost_) {
    return TrialError{ErrorKind::lost, "supervisor", "its supervisor was killed", "",
                      log_tail(output)};
  }
  if (exited.launch_error) {
    return as_trial_error(*exited.launch_error, ErrorKind::launch);
  }
  const auto status = static_cast<int>(exited.status);
  if (status == 0) return std::nullopt;
  return explain_exit(WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                                          : ExitStatus{WEXITSTATUS(status)},
                      output, workdir);
}

TrialError as_trial_error(const Failure& failure, ErrorKind kind, const std::string& type,
                          const std::string& prefix) {
  return {failure.code == FailureCode::system ? ErrorKind::lost : kind, type,
          printable(prefix + failure.message, kMostMessageBytes)};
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
  return printable(stacks, kMostStackBytes);
}

}  // namespace tunemq::agent
