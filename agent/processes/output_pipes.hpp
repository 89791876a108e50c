/// The pipes for a trial's stdout and stderr. They are separate so that a line on one cannot land
/// within an unfinished line on the other.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "agent/core/output/reader.hpp"
#include "io/files/fd.hpp"

namespace tunemq::agent {

struct OutputPiece {
  Stream stream = Stream::out;
  std::string bytes;
};

/// When both pipes hold output, the one that was written first is read first. poll() cannot tell
/// which that is, but epoll lists descriptors in the order in which they became readable.
class OutputPipes {
 public:
  static Result<OutputPipes> open();

  /// The end for the trial to write to, until close_write_ends().
  [[nodiscard]] int write_end(Stream stream) const;
  void close_write_ends();

  /// Readable while either pipe is.
  [[nodiscard]] int fd() const { return epoll_.get(); }
  /// What the pipes hold now, up to the usual capacity of each. It never blocks.
  [[nodiscard]] std::vector<OutputPiece> read();

 private:
  OutputPipes() = default;
  /// Asks epoll to list the pipe the next time that it is readable. A pipe that stayed on the list
  /// would keep its old place there.
  [[nodiscard]] bool arm(Stream stream, int operation) const;

  io::Fd epoll_;
  std::array<io::Pipe, 2> pipes_;  ///< By Stream.
};

}  // namespace tunemq::agent
