/// File descriptors that close themselves, and the calls on them that need a loop or an error text.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "schemas/base/result.hpp"

namespace tunemq::io {

/// Owns a file descriptor. Open every one with O_CLOEXEC, so that no trial inherits it.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

/// "`action`: `errno`'s text", such as "cannot read a.txt: Permission denied".
[[nodiscard]] Failure system_failure(std::string_view action);

struct Pipe {
  Fd read;
  Fd write;
};
Result<Pipe> make_pipe();

Result<> write_all(int fd, std::string_view bytes);
Result<std::string> read_to_end(int fd);

/// Lets one thread wake another that polls `fd()`.
class Wakeup {
 public:
  Wakeup();
  void signal() const;
  void clear() const;
  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace tunemq::io
