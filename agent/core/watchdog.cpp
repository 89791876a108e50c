#include "agent/core/watchdog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

// A hung process is seldom quite still: pools poll, and loggers tick. Work is what exceeds these
// rates over the `idle` period. The least CPU time is three ticks of the kernel's clock.
constexpr double kIdleShareOfCore = 0.01;
constexpr Seconds kMinCpu{0.025};
constexpr double kIdleBytesPerSecond = 1024;

}  // namespace

TrialError killed_for_memory(std::int64_t limit) {
  if (limit == 0) return {ErrorKind::oom, "memory", "the kernel killed it, as memory had run out"};
  return {ErrorKind::oom, "memory",
          fmt::format("the kernel killed it for lack of memory; its limit is {}, with its files in "
                      "memory; raise resources.memory",
                      format_size(limit))};
}

TrialError killed_to_save_container(std::int64_t limit) {
  return {ErrorKind::oom, "memory",
          fmt::format("it was the largest trial when its agent's container had nearly used up its "
                      "{}; set resources.memory, so that fewer trials run at once",
                      format_size(limit))};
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
  // written to a file shows as growing memory. Growth counts from the lowest point.
  usage_when_active_.memory = std::min(usage_when_active_.memory, usage.memory);
  const auto bytes = std::abs(usage.transferred - usage_when_active_.transferred) +
                     (usage.memory - usage_when_active_.memory);
  if (cpu > std::max(kMinCpu, kIdleShareOfCore * period) ||
      static_cast<double>(bytes) > kIdleBytesPerSecond * period.count()) {
    on_output(now);
  }
}

std::optional<TrialError> WatchdogTimers::alarm(Seconds now) const {
  const Watchdog& times = limits_.times;
  if (limits_.memory > 0 && usage_.memory > limits_.memory) {
    return TrialError{
        ErrorKind::oom, "memory",
        fmt::format("used {} of memory, above its limit of {}; raise resources.memory",
                    format_size(usage_.memory), format_size(limits_.memory))};
  }
  if (limits_.tasks > 0 && usage_.tasks > limits_.tasks) {
    return TrialError{ErrorKind::oom, "processes",
                      fmt::format("had more than {} processes and threads, which is the limit of "
                                  "`sandbox: strict`",
                                  limits_.tasks)};
  }
  if (times.timeout && now - started_ >= *times.timeout) {
    return TrialError{
        ErrorKind::timeout, "timeout",
        fmt::format("still running after {}; raise watchdog.timeout, or set it to off",
                    format_duration(*times.timeout))};
  }
  // This goes by the last measurement and not by the clock, since a tree that has not been measured
  // may well be working.
  if (times.idle && measured_ - active_ >= *times.idle) {
    return TrialError{ErrorKind::hung, "idle",
                      fmt::format("no report, no output and next to no CPU or I/O for {}; if it "
                                  "should wait so long, raise watchdog.idle, or set it to off",
                                  format_duration(*times.idle))};
  }
  if (times.silence && now - reported_ >= *times.silence) {
    return TrialError{ErrorKind::hung, "silence",
                      fmt::format("no report for {}; raise watchdog.silence, or set it to off",
                                  format_duration(*times.silence))};
  }
  return std::nullopt;
}

}  // namespace tunemq::agent
