#include "agent/execution/supervisor_pool.hpp"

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
/// For a supervisor to end its tree, which takes it a second, before it is killed.
constexpr Seconds kRetirementTimeout{5};

}  // namespace

Result<SupervisorPool> SupervisorPool::open(const AgentFolder& agent_folder,
                                            std::size_t most_idle) {
  const std::string own = io::own_program();
  std::string program = own.substr(0, own.rfind('/') + 1) + "tunemq-supervisor";
  if (::access(program.c_str(), X_OK) != 0) {
    return Failure{FailureCode::system,
                   "cannot find " + program + "; install or copy it together with tunemq"};
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  return SupervisorPool{agent_folder, std::move(program), most_idle};
}

SupervisorPool::~SupervisorPool() {
  retire_idle([](const SupervisorProcess& /*one*/) { return true; });
  const Seconds deadline = io::monotonic_time() + 2 * kRetirementTimeout;
  for (Seconds now{}; (!retired_.empty() || orphans_) && now < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    now = io::monotonic_time();
    advance(now);
  }
}

Result<SupervisorProcess> SupervisorPool::take(const WarmProcess& warm_process) {
  const auto fits = [&warm_process](const SupervisorProcess& one) {
    return one.warm_process.key == warm_process.key;
  };
  for (auto found = std::ranges::find_if(idle_, fits); found != idle_.end();
       found = std::ranges::find_if(idle_, fits)) {
    SupervisorProcess one = std::move(*found);
    idle_.erase(found);
    // An idle supervisor says nothing, unless by dying.
    if (!one.channel.receive() && !one.channel.closed()) return one;
    retire(std::move(one));
  }

  const std::string stack_file = agent_folder_->runtime() + "/stacks-" + std::to_string(++started_);
  Result<> made = io::replace_file(stack_file, "", io::Durability::cached, 0600);
  if (made) made = agent_folder_->give_to_trial_user(stack_file);
  if (!made) return made.failure();
  auto ends = supervisor::Channel::open();
  if (!ends) return ends.failure();
  // With no environment, since a trial can read its parent's.
  auto process = io::Child::spawn({.argv = {program_},
                                   .environment = std::vector<std::string>(),
                                   .descriptors = {-1, -1, STDERR_FILENO, ends->second.get()},
                                   .folder = "/",
                                   .own_session = true});
  if (!process) return process.failure();
  pids_.push_back(process->pid());
  return SupervisorProcess{*std::move(process), std::move(ends->first), stack_file, warm_process};
}

void SupervisorPool::give_back(SupervisorProcess one, Seconds now) {
  one.idle_since = now;
  idle_.push_front(std::move(one));
  if (idle_.size() <= most_idle_) return;
  retire(std::move(idle_.back()));
  idle_.pop_back();
}

void SupervisorPool::retire(SupervisorProcess one) {
  ::unlink(one.stack_file.c_str());
  one.process.signal(SIGCONT);
  retired_.push_back({std::move(one.process), io::monotonic_time() + kRetirementTimeout,
                      one.warm_process.holds_devices});
}

void SupervisorPool::retire_idle(const std::function<bool(const SupervisorProcess&)>& chosen) {
  for (auto one = idle_.begin(); one != idle_.end();) {
    if (chosen(*one)) {
      retire(std::move(*one));
      one = idle_.erase(one);
    } else {
      ++one;
    }
  }
}

bool SupervisorPool::free_devices(const std::string& except_key) {
  retire_idle([&except_key](const SupervisorProcess& one) {
    return one.warm_process.holds_devices && one.warm_process.key != except_key;
  });
  return std::ranges::none_of(retired_, &Retired::holds_devices);
}

bool SupervisorPool::kill_orphans() {
  orphans_ = false;
  const int own_session = ::getsid(0);
  for (const supervisor::Process& process : supervisor::descendants(::getpid(), pids_)) {
    // Our own helpers share our session, which no trial can join.
    if (process.session == own_session) continue;
    orphans_ = true;
    process.signal(SIGKILL);
    if (process.depth == 0) ::waitpid(process.pid, nullptr, WNOHANG);
  }
  return !orphans_;
}

void SupervisorPool::advance(Seconds now) {
  retire_idle([now](const SupervisorProcess& one) {
    return now - one.idle_since >
           (one.warm_process.holds_devices ? kIdleLifetimeWithDevices : kIdleLifetime);
  });
  retired_.remove_if([this, now](Retired& retired) {
    if (now > retired.deadline) retired.process.signal(SIGKILL);
    const auto status = retired.process.wait(Seconds{0});
    if (!status) return false;
    std::erase(pids_, retired.process.pid());
    orphans_ |= !status->succeeded();
    return true;
  });
  if (orphans_) kill_orphans();
}

}  // namespace tunemq::agent
