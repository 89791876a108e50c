#include "agent/execution/slots.hpp"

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
constexpr Seconds kRetirementPatience{5};

}  // namespace

Result<Slots> Slots::open(const Home& home, std::size_t most_idle) {
  const std::string own = io::own_program();
  std::string program = own.substr(0, own.rfind('/') + 1) + "tunemq-supervisor";
  if (::access(program.c_str(), X_OK) != 0) {
    return Failure{FailureCode::system,
                   "cannot find " + program + "; install or copy it together with tunemq"};
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  return Slots{home, std::move(program), most_idle};
}

Slots::~Slots() {
  retire_idle([](const Slot& /*slot*/) { return true; });
  const Seconds deadline = io::monotonic_time() + 2 * kRetirementPatience;
  for (Seconds now{}; (!retired_.empty() || orphans_) && now < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    now = io::monotonic_time();
    advance(now);
  }
}

Result<Slot> Slots::take(const Warmth& warmth) {
  const auto fits = [&warmth](const Slot& slot) { return slot.warmth.key == warmth.key; };
  for (auto found = std::ranges::find_if(idle_, fits); found != idle_.end();
       found = std::ranges::find_if(idle_, fits)) {
    Slot slot = std::move(*found);
    idle_.erase(found);
    // An idle supervisor says nothing, unless by dying.
    if (!slot.channel.receive() && !slot.channel.closed()) return slot;
    retire(std::move(slot));
  }

  const std::string stack_file = home_->runtime() + "/stacks-" + std::to_string(++started_);
  Result<> made = io::replace_file(stack_file, "", io::Durability::cached, 0600);
  if (made) made = home_->hand_over(stack_file);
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
  return Slot{*std::move(process), std::move(ends->first), stack_file, warmth};
}

void Slots::give_back(Slot slot, Seconds now) {
  slot.idle_since = now;
  idle_.push_front(std::move(slot));
  if (idle_.size() <= most_idle_) return;
  retire(std::move(idle_.back()));
  idle_.pop_back();
}

void Slots::retire(Slot slot) {
  ::unlink(slot.stack_file.c_str());
  slot.process.signal(SIGCONT);
  retired_.push_back({std::move(slot.process), io::monotonic_time() + kRetirementPatience,
                      slot.warmth.holds_devices});
}

void Slots::retire_idle(const std::function<bool(const Slot&)>& chosen) {
  for (auto slot = idle_.begin(); slot != idle_.end();) {
    if (chosen(*slot)) {
      retire(std::move(*slot));
      slot = idle_.erase(slot);
    } else {
      ++slot;
    }
  }
}

bool Slots::vacate_devices(const std::string& except_key) {
  retire_idle([&except_key](const Slot& slot) {
    return slot.warmth.holds_devices && slot.warmth.key != except_key;
  });
  return std::ranges::none_of(retired_, &Retired::holds_devices);
}

bool Slots::sweep() {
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

void Slots::advance(Seconds now) {
  retire_idle([now](const Slot& slot) {
    return now - slot.idle_since >
           (slot.warmth.holds_devices ? kIdleLifetimeWithDevices : kIdleLifetime);
  });
  retired_.remove_if([this, now](Retired& retired) {
    if (now > retired.deadline) retired.process.signal(SIGKILL);
    const auto status = retired.process.wait(Seconds{0});
    if (!status) return false;
    std::erase(pids_, retired.process.pid());
    orphans_ |= !status->succeeded();
    return true;
  });
  if (orphans_) sweep();
}

}  // namespace tunemq::agent
