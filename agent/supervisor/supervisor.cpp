#include "agent/supervisor/supervisor.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "agent/supervisor/stacks.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"

namespace tunemq::supervisor {
namespace {

constexpr Seconds kUsagePeriod{0.25};
/// Under a limit, short enough to catch a tree well before it fills the machine.
constexpr Seconds kGuardPeriod{0.04};
/// For what the first process leaves behind to end by itself: a `tee` may hold the last score.
constexpr Seconds kLinger{0.25};
/// The grace of such leftovers, and of a tree whose agent is gone.
constexpr Seconds kShortGrace{1};
/// Between rounds of SIGKILL, each of which may miss a process that was just forked.
constexpr Seconds kKillPeriod{0.005};

Seconds as_seconds(const timeval& time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

}  // namespace

void Supervisor::serve() {
  while (!agent_.closed()) {
    wait();
    while (auto packet = agent_.receive()) obey(std::move(*packet));
    advance();
  }
  // The fork server exits on the end of file, and what its imports started is ended as a tree.
  server_.reset();
  if (!run_) run_ = Run{};
  if (std::exchange(run_->forked, false)) run_->first = 0;
  run_->ended = true;
  end({.grace = kShortGrace});
  for (advance(); run_; advance()) wait();
}

void Supervisor::wait() {
  int milliseconds = -1;
  if (run_) {
    const Seconds now = io::monotonic_time();
    Seconds until = std::min(run_->next_sample, run_->terminate_at.value_or(run_->next_sample));
    if (run_->kill_at) until = std::min(until, *run_->kill_at);
    milliseconds = static_cast<int>(std::ceil(std::max(until - now, kKillPeriod).count() * 1000));
  }
  std::array<pollfd, 3> items{{{agent_.closed() ? -1 : agent_.fd(), POLLIN, 0},
                               {child_signals_.get(), POLLIN, 0},
                               {server_ ? server_->fd() : -1, POLLIN, 0}}};
  ::poll(items.data(), items.size(), milliseconds);
  if (items[1].revents != 0) {
    signalfd_siginfo ignored{};
    [[maybe_unused]] const ssize_t size = ::read(child_signals_.get(), &ignored, sizeof ignored);
  }
}

void Supervisor::obey(Channel::Packet packet) {
  auto request = decode_request(std::move(packet.bytes));
  if (auto* launch = std::get_if<LaunchRequest>(&*request)) {
    begin(std::move(*launch), std::move(packet.descriptors));
  } else if (const auto* inspect = std::get_if<InspectRequest>(&*request);
             inspect != nullptr && run_) {
    tell(Stacks{inspect->request, describe_tree(tree(), run_->launch, StackPurpose::inspection)});
  } else if (run_) {  // Otherwise the request has crossed our `Exited`.
    end(std::get<EndRequest>(*request));
  }
}

void Supervisor::begin(LaunchRequest launch, std::vector<io::Fd> descriptors) {
  ensure(!run_ && descriptors.size() == 2, "a launch comes alone, with its descriptors");
  reap();  // A fork server may have died while it was idle.
  const Seconds now = io::monotonic_time();
  run_ = Run{.launch = std::move(launch),
             .descriptors = std::move(descriptors),
             .next_sample = now + kGuardPeriod};
  start(run_->launch.fork_server.has_value());
}

void Supervisor::start(bool warm) {
  const LaunchRequest& launch = run_->launch;
  const Descriptors descriptors{run_->descriptors[0].get(), run_->descriptors[1].get()};
  const auto fail = [this](const Failure& failure) {
    run_->result.launch_error = failure;
    note_first_exit(0);
  };
  if (!warm) {
    const auto pid = spawn(launch.command, launch, descriptors);
    run_->descriptors.clear();
    if (!pid) return fail(pid.failure());
    run_->first = *pid;
    return;
  }
  if (!server_) {
    auto started = ForkServer::start(launch, descriptors);
    if (!started) return fail(started.failure());
    server_.emplace(*std::move(started));
  }
  run_->first = server_->pid();
  // If the server has died, its exit is reaped as the trial's, and its output says why.
  if (const auto sent = server_->request(launch.command, descriptors);
      !sent && sent.failure().code == FailureCode::invalid) {
    fail(sent.failure());
  }
}

void Supervisor::end(const EndRequest& request) {
  hear_fork_server();
  if (request.explain)
    run_->result.stacks = describe_tree(tree(), run_->launch, StackPurpose::error);
  const Seconds deadline = io::monotonic_time() + request.grace;
  if (!run_->kill_at || run_->terminate_at) {
    signal_tree(SIGTERM);
    signal_tree(SIGCONT);  // A stopped process could not act on it.
  }
  run_->terminate_at.reset();
  run_->kill_at = std::min(run_->kill_at.value_or(deadline), deadline);
}

void Supervisor::hear_fork_server() {
  while (server_) {
    const auto reply = server_->receive();
    if (!reply) return;
    if (!run_) continue;
    switch (reply->kind) {
      case ForkServer::Reply::Kind::forked:
        run_->first = reply->pid;
        run_->forked = true;
        run_->descriptors.clear();
        break;
      case ForkServer::Reply::Kind::exited:
        if (reply->pid != run_->first) break;  // A fork that was killed before it had a trial.
        run_->result.cpu += reply->cpu;
        run_->result.peak_memory = std::max(run_->result.peak_memory, reply->peak_memory);
        note_first_exit(reply->status);
        break;
      case ForkServer::Reply::Kind::cold:
        tell(ForkRefused{reply->reason});
        // It may hold a device. Its exit is reaped like that of any other process of the tree.
        signal_tree(SIGKILL);
        server_.reset();
        if (run_->kill_at || run_->descriptors.empty()) return;
        start(false);
        break;
    }
  }
}

bool Supervisor::reap() {
  int status = 0;
  rusage usage{};
  int pid = 0;
  while ((pid = ::wait4(-1, &status, WNOHANG, &usage)) > 0) {
    const bool is_server = server_ && pid == server_->pid();
    if (is_server) hear_fork_server();  // Its last words come first.
    if (is_server && server_) {
      server_.reset();
      if (run_) run_->forked = false;
      // It may have taken the trial's status with it. If not, that replaces this one.
      if (run_ && !run_->ended) run_->result.status = status;
    }
    if (!run_) continue;
    if (!is_server) run_->result.cpu += as_seconds(usage.ru_utime) + as_seconds(usage.ru_stime);
    run_->result.peak_memory = std::max(run_->result.peak_memory, usage.ru_maxrss * 1024);
    if (pid == run_->first) note_first_exit(status);
  }
  return pid == 0;
}

void Supervisor::note_first_exit(int status) {
  run_->result.status = status;
  run_->first = 0;
  run_->ended = true;
  if (run_->kill_at) return;
  run_->terminate_at = io::monotonic_time() + kLinger;
  run_->kill_at = *run_->terminate_at + kShortGrace;
}

void Supervisor::advance() {
  hear_fork_server();
  const bool has_children = reap();
  if (!run_) return;
  // Without a fork server the kernel has said all, which spares short trials a walk of /proc.
  const bool left_nothing =
      run_->ended && server_ && (is_only_child(server_->pid()) || tree().empty());
  if (!has_children || left_nothing) {
    run_->descriptors.clear();
    tell(run_->result);
    run_.reset();
    return;
  }
  const Seconds now = io::monotonic_time();
  if (run_->terminate_at && now >= *run_->terminate_at) end({.grace = kShortGrace});
  if (run_->kill_at && now >= *run_->kill_at) signal_tree(SIGKILL);
  if (now >= run_->next_sample) sample(now);
}

void Supervisor::sample(Seconds now) {
  const std::vector<Process> processes = tree();
  const std::int64_t limit = run_->launch.memory;
  Usage usage{.cpu = run_->result.cpu, .memory = resident_memory(processes)};
  if (limit > 0 && usage.memory > limit && processes.size() > 1) {
    usage.memory = proportional_memory(processes);
  }
  for (const Process& process : processes) {
    usage.cpu += process.cpu;
    usage.tasks += process.threads;
  }
  const std::optional<SandboxRules>& sandbox = run_->launch.sandbox;
  const bool over =
      (limit > 0 && usage.memory > limit) || (sandbox && usage.tasks > sandbox->tasks);
  run_->result.peak_memory = std::max(run_->result.peak_memory, usage.memory);
  if ((over || now >= run_->next_usage) && !agent_.congested()) {
    usage.transferred = transferred_bytes(processes);
    tell(usage);
    run_->next_usage = now + kUsagePeriod;
  }
  // However large the tree, measuring it takes no more than a tenth of a core.
  const Seconds cost = io::monotonic_time() - now;
  const Seconds period = limit > 0 || sandbox ? kGuardPeriod : kUsagePeriod;
  run_->next_sample = now + std::clamp(10 * cost, period, Seconds{2});
}

void Supervisor::signal_tree(int number) const {
  // While the first process is our unreaped child its group is ours, and no fork outruns this.
  if (number == SIGKILL && run_->first != 0 && !run_->forked) ::killpg(run_->first, SIGKILL);
  if (const auto& sandbox = run_->launch.sandbox; number == SIGKILL && sandbox && sandbox->cgroup) {
    // No fork outruns this either. Kernels before 5.14 lack it.
    static_cast<void>(io::write_control(*sandbox->cgroup + "/cgroup.kill", "1"));
  }
  for (const Process& process : tree()) process.signal(number);
}

std::vector<Process> Supervisor::tree() const {
  if (!server_ || !(run_->forked || run_->ended)) return descendants(::getpid());
  const std::array server{server_->pid()};
  std::vector<Process> processes;
  if (run_->first != 0) {
    // Of the server's children, only the trial: the others serve the modules that it imported.
    bool within = false;
    for (const Process& process : descendants(server_->pid())) {
      if (process.depth == 0) within = process.pid == run_->first;
      if (within) processes.push_back(process);
    }
  }
  const std::vector<Process> orphans = descendants(::getpid(), server);
  processes.insert(processes.end(), orphans.begin(), orphans.end());
  return processes;
}

void Supervisor::tell(const Event& event) const {
  // The one failure is that the agent is gone, which the next read finds out.
  static_cast<void>(agent_.send(encode(event)));
}

}  // namespace tunemq::supervisor
