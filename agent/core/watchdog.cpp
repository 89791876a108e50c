#include "agent/core/watchdog.hpp"

#include <algorithm>
#include <cstdlib>

#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

// A hung process is seldom quite still: pools poll, and loggers tick. Work is what exceeds these
// rates over the `idle` period. The least CPU time is three ticks of the kernel's clock.
constexpr double kIdleShareOfCore = 0.01;
constexpr Seconds kLeastCpu{0.025};
constexpr double kIdleBytesPerSecond = 1024;

}  // namespace

TrialError killed_for_memory(std::int64_t limit) {
  if (limit == 0) return {ErrorKind::oom, "memory", "the kernel killed it, as memory had run out"};
  return {ErrorKind::oom, "memory",
          "the kernel killed it for lack of memory; its limit is " + format_size(limit) +
              ", with its files in memory; raise resources.memory"};
}

void WatchdogTimers::on_output(Seconds now) {
  active_ = now;
  usage_when_active_ = usage_;
}

void WatchdogTimers::on_report(Seconds now) {
  reported_ = now;
  on_output(now);
}

void WatchdogTimers::on_usage(const TreeUsage& usage, Seconds now) {
  usage_ = usage;
  measured_ = now;
  if (!limits_.times.idle) return;
  const Seconds period = *limits_.times.idle;
  // A total can fall when a process goes, which is a sign of life too.
  const Seconds cpu = std::chrono::abs(usage.cpu - usage_when_active_.cpu);
  // The kernel does not count what a process receives from a socket, but a download that is not
  // written to a file shows as growing memory.
  const auto bytes = std::abs(usage.transferred - usage_when_active_.transferred) +
                     std::max<std::int64_t>(0, usage.memory - usage_when_active_.memory);
  if (cpu > std::max(kLeastCpu, kIdleShareOfCore * period) ||
      static_cast<double>(bytes) > kIdleBytesPerSecond * period.count()) {
    on_output(now);
  }
}

std::optional<TrialError> WatchdogTimers::alarm(Seconds now) const {
  const Watchdog& times = limits_.times;
  if (limits_.memory > 0 && usage_.memory > limits_.memory) {
    return TrialError{ErrorKind::oom, "memory",
                      "used " + format_size(usage_.memory) + " of memory, above its limit of " +
                          format_size(limits_.memory) + "; raise resources.memory"};
  }
  if (limits_.tasks > 0 && usage_.tasks > limits_.tasks) {
    return TrialError{ErrorKind::oom, "processes",
                      "had more than " + std::to_string(limits_.tasks) +
                          " processes and threads, which is the limit of `sandbox: strict`"};
  }
  if (times.timeout && now - started_ >= *times.timeout) {
    return TrialError{ErrorKind::timeout, "timeout",
                      "still running after " + format_duration(*times.timeout) +
                          "; raise watchdog.timeout, or set it to off"};
  }
  // Judged by the last measurement rather than the clock: with none, nothing shows it to be idle.
  if (times.idle && measured_ - active_ >= *times.idle) {
    return TrialError{ErrorKind::hung, "idle",
                      "no report, no output and next to no CPU or I/O for " +
                          format_duration(*times.idle) +
                          "; if it should wait so long, raise watchdog.idle, or set it to off"};
  }
  if (times.silence && now - reported_ >= *times.silence) {
    return TrialError{ErrorKind::hung, "silence",
                      "no report for " + format_duration(*times.silence) +
                          "; raise watchdog.silence, or set it to off"};
  }
  return std::nullopt;
}

}  // namespace tunemq::agent
