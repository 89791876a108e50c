#include "agent/processes/supervisor_pool.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "agent/supervisor/process_tree.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"

namespace tunemq::agent {
namespace {

constexpr Seconds kIdleLifetime{30};
/// A process that holds device memory keeps it from other agents, so it is not kept for long.
constexpr Seconds kIdleLifetimeWithDevices{3};
/// A retired supervisor is killed after this long. Ending its tree takes it about a second.
constexpr Seconds kRetirementTimeout{5};

}  // namespace

Result<SupervisorPool> SupervisorPool::open(const AgentFolder& agent_folder, std::size_t max_idle) {
  const std::string own = io::own_program();
  std::string program = own.substr(0, own.rfind('/') + 1) + "tunemq-supervisor";
  if (::access(program.c_str(), X_OK) != 0) {
    return Failure{FailureCode::system,
                   fmt::format("cannot find {}; install or copy it together with tunemq", program)};
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  return SupervisorPool{agent_folder, std::move(program), max_idle};
}

SupervisorPool::~SupervisorPool() {
  retire_idle([](const SupervisorProcess& /*process*/) { return true; });
  const Seconds deadline = io::monotonic_time() + 2 * kRetirementTimeout;
  for (Seconds now{}; (!retired_.empty() || may_have_orphans_) && now < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    now = io::monotonic_time();
    advance(now);
  }
}

Result<SupervisorProcess> SupervisorPool::take(const WarmProcess& warm_process) {
  const auto fits = [&](const SupervisorProcess& process) {
    return process.warm_process.key == warm_process.key &&
           process.generation == agent_folder_->generation();
  };
  for (auto found = std::ranges::find_if(idle_, fits); found != idle_.end();
       found = std::ranges::find_if(idle_, fits)) {
    SupervisorProcess process = std::move(*found);
    idle_.erase(found);
    // An idle supervisor sends nothing, so this read only finds out whether it has died.
    if (!process.channel.receive() && !process.channel.closed()) return process;
    retire(std::move(process));
  }

  const std::string stack_file = fmt::format("{}/stacks-{}", agent_folder_->runtime(), ++started_);
  Result<> made = io::replace_file(stack_file, "", io::Durability::cached, 0600);
  if (made) made = agent_folder_->give_to_trial_user(stack_file);
  if (!made) return made.failure();
  auto ends = supervisor::Channel::open();
  if (!ends) return ends.failure();
  // It gets no environment, since a trial can read its parent's.
  auto child = io::Child::spawn({.argv = {program_},
                                 .environment = std::vector<std::string>(),
                                 .descriptors = {-1, -1, STDERR_FILENO, ends->second.get()},
                                 .folder = "/",
                                 .own_session = true});
  if (!child) return child.failure();
  pids_.push_back(child->pid());
  return SupervisorProcess{*std::move(child), std::move(ends->first),     stack_file, warm_process,
                           Seconds{},         agent_folder_->generation()};
}

void SupervisorPool::give_back(SupervisorProcess process, Seconds now) {
  process.idle_since = now;
  idle_.push_front(std::move(process));
  if (idle_.size() <= max_idle_) return;
  retire(std::move(idle_.back()));
  idle_.pop_back();
}

void SupervisorPool::retire(SupervisorProcess process) {
  ::unlink(process.stack_file.c_str());
  process.child.signal(SIGCONT);
  retired_.push_back({std::move(process.child), io::monotonic_time() + kRetirementTimeout,
                      process.warm_process.holds_devices});
}

void SupervisorPool::retire_idle(const std::function<bool(const SupervisorProcess&)>& chosen) {
  for (auto entry = idle_.begin(); entry != idle_.end();) {
    if (chosen(*entry)) {
      retire(std::move(*entry));
      entry = idle_.erase(entry);
    } else {
      ++entry;
    }
  }
}

bool SupervisorPool::free_devices(const std::string& except_key) {
  retire_idle([&except_key](const SupervisorProcess& process) {
    return process.warm_process.holds_devices && process.warm_process.key != except_key;
  });
  return std::ranges::none_of(retired_, &Retired::holds_devices);
}

bool SupervisorPool::kill_orphans() {
  may_have_orphans_ = false;
  const int own_session = ::getsid(0);
  for (const supervisor::Process& process : supervisor::descendants(::getpid(), pids_)) {
    // Our own helpers share our session, which no trial can join.
    if (process.session == own_session) continue;
    may_have_orphans_ = true;
    process.signal(SIGKILL);
    if (process.depth == 0) ::waitpid(process.pid, nullptr, WNOHANG);
  }
  return !may_have_orphans_;
}

void SupervisorPool::advance(Seconds now) {
  retire_idle([now](const SupervisorProcess& process) {
    return now - process.idle_since >
           (process.warm_process.holds_devices ? kIdleLifetimeWithDevices : kIdleLifetime);
  });
  retired_.remove_if([this](Retired& retired) {
    if (io::monotonic_time() > retired.deadline) retired.child.signal(SIGKILL);
    const auto status = retired.child.wait(Seconds{0});
    if (!status) return false;
    std::erase(pids_, retired.child.pid());
    may_have_orphans_ |= !status->succeeded();
    return true;
  });
  if (may_have_orphans_) kill_orphans();
}

}  // namespace tunemq::agent
