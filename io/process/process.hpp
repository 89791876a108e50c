/// Child processes that start clean, whatever the state of their parent.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/units.hpp"

namespace tunemq::io {

struct Launch {
  /// The program, found as `find_program` does, and its arguments.
  std::vector<std::string> argv;
  /// `NAME=value` entries. Absent: those of this process.
  std::optional<std::vector<std::string>> environment;
  /// Our descriptors that become the child's 0, 1, 2 and 3; they stay open here. For -1, the
  /// first three are /dev/null and the last is closed. The child inherits no other.
  std::array<int, 4> descriptors{-1, -1, -1, -1};
  /// Where it starts. Empty: where this process is.
  std::string folder;
  /// Keeps the terminal's Ctrl-C and hang-up from it.
  bool own_session = false;
  /// Has the kernel kill the child when the thread that started it ends.
  bool dies_with_parent = false;
};

struct ExitStatus {
  int code = 0;    ///< What it passed to exit, unless a signal ended it.
  int signal = 0;  ///< The signal that ended it, or 0.

  [[nodiscard]] bool succeeded() const { return code == 0 && signal == 0; }
  /// "exit status 1" or "SIGKILL".
  [[nodiscard]] std::string describe() const;
};

/// A child process. It is killed and reaped with this object, unless it was released.
/// Signals go through a pidfd, so they never reach a process that reuses its pid.
class Child {
 public:
  /// The child has no signal blocked or ignored. A missing program is `not_found`.
  static Result<Child> spawn(const Launch& launch);
  Child(Child&& other) noexcept;
  Child& operator=(Child&& other) noexcept;
  ~Child();

  [[nodiscard]] int pid() const { return pid_; }
  /// Readable once the child has ended.
  [[nodiscard]] int fd() const { return pidfd_.get(); }
  /// Does nothing once the child has ended.
  void signal(int number) const;
  /// Reaps the child if it ends within `timeout`. Later calls give the same status.
  [[nodiscard]] std::optional<ExitStatus> wait(Seconds timeout);
  ExitStatus wait();
  /// Lets the child outlive this object.
  void release();

 private:
  Child(int pid, Fd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}
  void kill_and_reap();

  int pid_ = -1;
  Fd pidfd_;
  std::optional<ExitStatus> status_;
};

/// The executable file that a shell would run for `name`: on PATH, unless it has a slash.
[[nodiscard]] std::optional<std::string> find_program(const std::string& name);

/// The null-terminated list that exec takes. It points into `words`.
[[nodiscard]] std::vector<char*> pointers_to(const std::vector<std::string>& words);

/// The `NAME=value` entries of this process.
[[nodiscard]] std::vector<std::string> own_environment();

/// A variable of this process; one that is empty counts as unset.
[[nodiscard]] std::optional<std::string> environment_variable(const char* name);

}  // namespace tunemq::io
