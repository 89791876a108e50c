#include "cli/foreground/foreground_group.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "io/clock.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

/// How often to check the things that cannot be polled: exits, memory and metrics files.
constexpr Seconds kLookInterval{0.04};
/// The grace period for processes that are left when all workers have exited.
constexpr Seconds kLeftoverGrace{1};

/// Whether a terminal sends its Ctrl-C to this process group, and so to the trial as well.
bool in_terminal_foreground() {
  return std::ranges::any_of(std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                             [](int stream) { return ::tcgetpgrp(stream) == ::getpgrp(); });
}

/// The first worker's outcome, with what the others add to it. `deciding` ended the trial.
WorkerOutcome finish_all(std::vector<ForegroundWorker>& workers,
                         std::vector<ForegroundWorker>::iterator deciding) {
  WorkerOutcome outcome = workers.front().finish();
  for (auto other = workers.begin() + 1; other != workers.end(); ++other) {
    const WorkerOutcome ended = other->finish();
    outcome.cpu_seconds += ended.cpu_seconds;
    for (const auto& [name, value] : ended.asked) outcome.asked.set(name, value);
    if (ended.pruned && !outcome.pruned) outcome.pruned = ended.pruned;
    if (other == deciding) outcome.error = ended.error;
  }
  return outcome;
}

}  // namespace

ForegroundGroup::ForegroundGroup() : signals_(value_or_throw(io::Signals::watch())) {
  for (const supervisor::Process& child : supervisor::descendants(::getpid())) {
    earlier_children_.push_back(child.pid);
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

GroupOutcome ForegroundGroup::run(const Spec& spec,
                                  std::vector<ForegroundWorker::Options> workers) {
  const Seconds start = io::monotonic_time();
  std::vector<ForegroundWorker> running;
  running.reserve(workers.size());
  for (ForegroundWorker::Options& options : workers) running.emplace_back(spec, std::move(options));

  GroupOutcome outcome;
  auto deciding = running.end();
  kill_at_.reset();
  while (true) {
    for (ForegroundWorker& worker : running) worker.advance();
    if (deciding == running.end()) {
      deciding = std::ranges::find_if(running, &ForegroundWorker::ends_trial);
    }
    const bool ended = std::ranges::all_of(running, &ForegroundWorker::has_ended);
    const std::vector<supervisor::Process> living = living_processes();
    if (ended && outcome.seconds == Seconds{}) outcome.seconds = io::monotonic_time() - start;
    if (ended && living.empty()) break;
    outcome.peak_memory = std::max(outcome.peak_memory, supervisor::resident_memory(living));

    if (ended) end_all(kLeftoverGrace);
    if (deciding != running.end()) end_all(spec.watchdog.grace);
    if (kill_at_ && io::monotonic_time() >= *kill_at_) signal_all(SIGKILL);

    agent::PollSet poll_set;
    poll_set.add(signals_.fd());
    for (const ForegroundWorker& worker : running) worker.watch(poll_set);
    poll_set.wait(kLookInterval);
    if (const auto number = signals_.take()) {
      outcome.signal = number;
      on_signal(*number, spec.watchdog.grace);
    }
  }

  outcome.worker = finish_all(running, deciding);
  // A debugger catches Ctrl-C and goes on, so the trial counts as interrupted only if it failed.
  if (outcome.signal == SIGINT && !outcome.worker.error) outcome.signal.reset();
  return outcome;
}

std::vector<supervisor::Process> ForegroundGroup::living_processes() const {
  std::vector<supervisor::Process> living = supervisor::descendants(::getpid(), earlier_children_);
  std::erase_if(living, [](const supervisor::Process& process) { return process.state == 'Z'; });
  return living;
}

void ForegroundGroup::signal_all(int number) const {
  for (const supervisor::Process& process : living_processes()) process.signal(number);
}

void ForegroundGroup::end_all(Seconds grace) {
  if (kill_at_) return;
  kill_at_ = io::monotonic_time() + grace;
  signal_all(SIGTERM);
}

void ForegroundGroup::on_signal(int number, Seconds grace) {
  if (kill_at_) {
    signal_all(SIGKILL);
  } else if (number != SIGINT) {
    end_all(grace);
  } else if (!in_terminal_foreground()) {
    signal_all(SIGINT);
  }
}

}  // namespace tunemq::cli
