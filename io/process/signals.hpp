/// Lets an event loop wait for the signals that ask a program to end.
#pragma once

#include <csignal>
#include <optional>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::io {

/// Turns SIGINT, SIGTERM and SIGHUP into something to poll, until this object goes. It uses a
/// handler and a pipe rather than a mask, so threads may start before or after it. A SIGHUP that
/// the process was started to ignore, as by nohup, stays ignored. Only one may exist at a time.
class Signals {
 public:
  static Result<Signals> watch();
  Signals(Signals&& other) noexcept = default;
  Signals& operator=(Signals&&) = delete;
  ~Signals();

  /// Readable while a signal waits to be taken.
  [[nodiscard]] int fd() const { return pipe_.read.get(); }
  /// The number of the oldest signal not yet taken. Never blocks.
  [[nodiscard]] std::optional<int> take() const;
  /// Blocks until a signal comes, and takes it.
  void wait() const;

 private:
  explicit Signals(Pipe pipe) : pipe_(std::move(pipe)) {}
  Pipe pipe_;
};

}  // namespace tunemq::io
