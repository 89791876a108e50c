#include "agent/core/errors/signals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace tunemq::agent {
namespace {

struct KnownSignal {
  int number;
  std::string_view name;
  std::string_view meaning;
};

/// The signals that end a process. The C library names them only from glibc 2.32 on, and its
/// descriptions follow the locale, which would split one error into several groups.
const KnownSignal* find_signal(int number) {
  static constexpr auto kSignals = std::to_array<KnownSignal>({
      {SIGHUP, "SIGHUP", "Hangup"},
      {SIGINT, "SIGINT", "Interrupt"},
      {SIGQUIT, "SIGQUIT", "Quit"},
      {SIGILL, "SIGILL", "Illegal instruction"},
      {SIGTRAP, "SIGTRAP", "Trace/breakpoint trap"},
      {SIGABRT, "SIGABRT", "Aborted"},
      {SIGBUS, "SIGBUS", "Bus error"},
      {SIGFPE, "SIGFPE", "Floating point exception"},
      {SIGKILL, "SIGKILL", "Killed"},
      {SIGUSR1, "SIGUSR1", "User defined signal 1"},
      {SIGSEGV, "SIGSEGV", "Segmentation fault"},
      {SIGUSR2, "SIGUSR2", "User defined signal 2"},
      {SIGPIPE, "SIGPIPE", "Broken pipe"},
      {SIGALRM, "SIGALRM", "Alarm clock"},
      {SIGTERM, "SIGTERM", "Terminated"},
      {SIGSTKFLT, "SIGSTKFLT", "Stack fault"},
      {SIGXCPU, "SIGXCPU", "CPU time limit exceeded"},
      {SIGXFSZ, "SIGXFSZ", "File size limit exceeded"},
      {SIGVTALRM, "SIGVTALRM", "Virtual timer expired"},
      {SIGPROF, "SIGPROF", "Profiling timer expired"},
      {SIGPOLL, "SIGPOLL", "I/O possible"},
      {SIGPWR, "SIGPWR", "Power failure"},
      {SIGSYS, "SIGSYS", "Bad system call"},
  });
  const auto* found = std::ranges::find(kSignals, number, &KnownSignal::number);
  return found == kSignals.end() ? nullptr : found;
}

}  // namespace

std::string signal_name(int signal) {
  const KnownSignal* known = find_signal(signal);
  return known != nullptr ? std::string(known->name) : fmt::format("signal {}", signal);
}

std::string_view signal_meaning(int signal) {
  const KnownSignal* known = find_signal(signal);
  return known != nullptr ? known->meaning : "";
}

}  // namespace tunemq::agent
