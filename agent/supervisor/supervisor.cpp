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

/// How often the agent is told what the tree uses.
constexpr Seconds kUsagePeriod{0.25};
/// How often a tree with a limit is measured, so that it is caught before it fills the machine.
constexpr Seconds kLimitCheckPeriod{0.04};
/// How long processes may outlive the main one undisturbed. A `tee` may still hold the last score.
constexpr Seconds kLinger{0.25};
/// The grace period of such processes, and of a tree whose agent is gone.
constexpr Seconds kShortGrace{1};
/// The pause between rounds of SIGKILL, each of which may miss a process that was just forked.
constexpr Seconds kKillPeriod{0.005};

Seconds as_seconds(const timeval& time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

}  // namespace

void Supervisor::serve() {
  while (!agent_.closed()) {
    if (auto packet = wait_for_events() ? agent_.receive() : std::nullopt)
      on_request(*std::move(packet));
    advance();
  }
  // The fork server exits when its channel closes. It and whatever its imports started now count
  // as part of the launch, or as a launch of their own if there is none.
  server_.reset();
  if (state_ == State::idle) state_ = State::running;
  if (launch_.main == MainProcess::server_child) launch_.main = MainProcess::exited;
  on_end_request({.grace = kShortGrace});
  for (advance(); state_ != State::idle; advance()) wait_for_events();
}

bool Supervisor::wait_for_events() {
  int milliseconds = -1;
  if (state_ != State::idle) {
    Seconds until = launch_.next_measurement;
    if (state_ != State::running) until = std::min(until, launch_.deadline);
    const Seconds timeout = std::max(until - io::monotonic_time(), kKillPeriod);
    milliseconds = static_cast<int>(std::ceil(timeout.count() * 1000));
  }
  std::array<pollfd, 3> items{{{agent_.closed() ? -1 : agent_.fd(), POLLIN, 0},
                               {child_signals_.get(), POLLIN, 0},
                               {server_ ? server_->fd() : -1, POLLIN, 0}}};
  ::poll(items.data(), items.size(), milliseconds);
  if (items[1].revents != 0) {
    signalfd_siginfo ignored{};
    [[maybe_unused]] const ssize_t size = ::read(child_signals_.get(), &ignored, sizeof ignored);
  }
  return items[0].revents != 0;
}

void Supervisor::on_request(Channel::Packet packet) {
  auto request = decode_request(std::move(packet.bytes));
  if (auto* launch = std::get_if<LaunchRequest>(&*request)) {
    return on_launch_request(std::move(*launch), std::move(packet.descriptors));
  }
  if (state_ == State::idle) return;  // The agent sent this before it had read our `Exited`.
  if (const auto* inspect = std::get_if<InspectRequest>(&*request)) {
    send(
        Stacks{inspect->request, describe_tree(tree(), launch_.request, StackPurpose::inspection)});
  } else {
    on_end_request(std::get<EndRequest>(*request));
  }
}

void Supervisor::on_launch_request(LaunchRequest request, std::vector<io::Fd> descriptors) {
  ensure(state_ == State::idle && descriptors.size() == kLaunchDescriptors,
         "a launch comes alone, with its descriptors");
  if (server_) reap_children();  // A fork server may have died while it was idle.
  launch_ = {.request = std::move(request),
             .descriptors = std::move(descriptors),
             .main = MainProcess::own_child,
             .began = io::monotonic_time(),
             .next_measurement = io::monotonic_time() + kLimitCheckPeriod};
  state_ = State::running;
  if (launch_.request.fork_server) return start_in_fork_server();
  start_command();
}

void Supervisor::on_end_request(const EndRequest& request) {
  read_fork_server_replies();
  if (request.explain) {
    launch_.result.stacks = describe_tree(tree(), launch_.request, StackPurpose::error);
  }
  const Seconds deadline = io::monotonic_time() + request.grace;
  if (state_ == State::terminating || state_ == State::killing) {
    launch_.deadline = std::min(launch_.deadline, deadline);
    return;
  }
  signal_tree(SIGTERM);
  signal_tree(SIGCONT);  // A stopped process could not act on SIGTERM.
  launch_.deadline =
      state_ == State::lingering ? std::min(launch_.deadline + kShortGrace, deadline) : deadline;
  state_ = State::terminating;
}

void Supervisor::on_main_exit(int status) {
  launch_.result.status = status;
  launch_.main = MainProcess::exited;
  launch_.main_pid = 0;
  if (state_ != State::running) return;
  launch_.deadline = io::monotonic_time() + kLinger;
  state_ = State::lingering;
}

void Supervisor::on_launch_failure(const Failure& failure) {
  launch_.result.launch_error = failure;
  on_main_exit(0);
}

void Supervisor::on_fork_refused(const std::string& reason) {
  send(ForkRefused{reason});
  launch_.result.warm_up = io::monotonic_time() - launch_.began;
  // The server may hold a device. Its exit is reaped like that of any other process of the tree.
  signal_tree(SIGKILL);
  server_.reset();
  if (state_ == State::running && !launch_.descriptors.empty()) start_command();
}

void Supervisor::start_command() {
  const auto pid = spawn(launch_.request.command, launch_.request, trial_descriptors());
  launch_.descriptors.clear();
  if (!pid) return on_launch_failure(pid.failure());
  launch_.main_pid = *pid;
}

void Supervisor::start_in_fork_server() {
  if (!server_) {
    auto started = ForkServer::start(launch_.request, trial_descriptors());
    if (!started) return on_launch_failure(started.failure());
    server_.emplace(*std::move(started));
  }
  launch_.main_pid = server_->pid();
  // If the server has died, its exit is reaped as the trial's, and its output says why.
  const Result<> sent = server_->request(launch_.request.command, trial_descriptors());
  if (!sent && sent.failure().code == FailureCode::invalid) on_launch_failure(sent.failure());
}

void Supervisor::read_fork_server_replies() {
  while (server_) {
    const auto reply = server_->receive();
    if (!reply) return;
    if (state_ == State::idle) continue;
    switch (reply->kind) {
      case ForkServer::Reply::Kind::ready:
        launch_.result.warm_up = io::monotonic_time() - launch_.began;
        break;
      case ForkServer::Reply::Kind::forked:
        launch_.main = MainProcess::server_child;
        launch_.main_pid = reply->pid;
        launch_.descriptors.clear();
        break;
      case ForkServer::Reply::Kind::exited:
        if (reply->pid != launch_.main_pid) break;  // This fork was killed before it had a trial.
        launch_.result.cpu += reply->cpu;
        launch_.result.peak_memory = std::max(launch_.result.peak_memory, reply->peak_memory);
        on_main_exit(reply->status);
        break;
      case ForkServer::Reply::Kind::refused:
        on_fork_refused(reply->reason);
        break;
    }
  }
}

bool Supervisor::reap_children() {
  Exited& result = launch_.result;
  int status = 0;
  rusage usage{};
  int pid = 0;
  while ((pid = ::wait4(-1, &status, WNOHANG, &usage)) > 0) {
    const bool is_server = server_ && pid == server_->pid();
    if (is_server) read_fork_server_replies();  // What it said before it exited comes first.
    if (is_server && server_) {
      server_.reset();
      // Its fork is now our child, and the fork's status will replace this one. But the server may
      // have reaped the fork already, and then this status is all that there is.
      if (launch_.main != MainProcess::exited) {
        launch_.main = MainProcess::own_child;
        result.status = status;
      }
    }
    if (state_ == State::idle) continue;
    if (!is_server) result.cpu += as_seconds(usage.ru_utime) + as_seconds(usage.ru_stime);
    result.peak_memory = std::max(result.peak_memory, usage.ru_maxrss * 1024);
    if (pid == launch_.main_pid) on_main_exit(status);
  }
  return pid == 0;
}

void Supervisor::advance() {
  read_fork_server_replies();
  const bool has_children = reap_children();
  if (state_ == State::idle) return;
  // Without a fork server, `has_children` says all, which spares short trials a walk of /proc.
  const bool only_server_left = launch_.main == MainProcess::exited && server_ &&
                                (is_only_child(server_->pid()) || tree().empty());
  if (!has_children || only_server_left) {
    launch_.descriptors.clear();
    send(launch_.result);
    launch_ = {};
    state_ = State::idle;
    return;
  }
  const Seconds now = io::monotonic_time();
  if (state_ == State::lingering && now >= launch_.deadline) on_end_request({.grace = kShortGrace});
  if (state_ == State::terminating && now >= launch_.deadline) state_ = State::killing;
  if (state_ == State::killing) signal_tree(SIGKILL);
  if (now >= launch_.next_measurement) measure_usage(now);
}

void Supervisor::measure_usage(Seconds now) {
  const std::vector<Process> processes = tree();
  const std::int64_t limit = launch_.request.memory;
  Usage usage{.cpu = launch_.result.cpu, .memory = resident_memory(processes)};
  if (limit > 0 && usage.memory > limit && processes.size() > 1) {
    usage.memory = proportional_memory(processes);
  }
  for (const Process& process : processes) {
    usage.cpu += process.cpu;
    usage.tasks += process.threads;
  }
  const std::optional<SandboxRules>& sandbox = launch_.request.sandbox;
  const bool over_limit =
      (limit > 0 && usage.memory > limit) || (sandbox && usage.tasks > sandbox->tasks);
  launch_.result.peak_memory = std::max(launch_.result.peak_memory, usage.memory);
  if ((over_limit || now >= launch_.next_usage_event) && !agent_.congested()) {
    usage.transferred = transferred_bytes(processes);
    send(usage);
    launch_.next_usage_event = now + kUsagePeriod;
  }
  // However large the tree, measuring it takes no more than a tenth of a core.
  const Seconds cost = io::monotonic_time() - now;
  const Seconds period = limit > 0 || sandbox ? kLimitCheckPeriod : kUsagePeriod;
  launch_.next_measurement = now + std::clamp(10 * cost, period, Seconds{2});
}

void Supervisor::signal_tree(int number) const {
  // A process can fork faster than we walk the tree, but these two calls reach a whole group at
  // once. The process group's number is safe to use only while its leader is our unreaped child.
  if (number == SIGKILL && launch_.main == MainProcess::own_child && launch_.main_pid != 0) {
    ::killpg(launch_.main_pid, SIGKILL);
  }
  const std::optional<SandboxRules>& sandbox = launch_.request.sandbox;
  if (number == SIGKILL && sandbox && sandbox->cgroup) {
    // Kernels before 5.14 lack this file.
    static_cast<void>(io::write_control(*sandbox->cgroup + "/cgroup.kill", "1"));
  }
  for (const Process& process : tree()) process.signal(number);
}

std::vector<Process> Supervisor::tree() const {
  if (!server_ || launch_.main == MainProcess::own_child) return descendants(::getpid());
  std::vector<Process> processes;
  if (launch_.main == MainProcess::server_child) {
    // The server's other children serve the modules that it imported, and are left out.
    bool within_trial = false;
    for (const Process& process : descendants(server_->pid())) {
      if (process.depth == 0) within_trial = process.pid == launch_.main_pid;
      if (within_trial) processes.push_back(process);
    }
  }
  const std::vector<Process> orphans = descendants(::getpid(), std::array{server_->pid()});
  processes.insert(processes.end(), orphans.begin(), orphans.end());
  return processes;
}

Descriptors Supervisor::trial_descriptors() const {
  const std::vector<io::Fd>& received = launch_.descriptors;
  return {.output = received[0].get(), .errors = received[1].get(), .reports = received[2].get()};
}

void Supervisor::send(const Event& event) const {
  // This fails only if the agent is gone, which the next read finds out.
  static_cast<void>(agent_.send(encode(event)));
}

}  // namespace tunemq::supervisor
