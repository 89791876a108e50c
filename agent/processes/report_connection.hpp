/// Our end of a trial's report socket. No call blocks.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "io/files/fd.hpp"

namespace tunemq::agent {

class ReportConnection {
 public:
  ReportConnection() = default;
  /// Our end, and the trial's.
  static Result<std::pair<ReportConnection, io::Fd>> open();

  /// Negative once the trial has closed its end.
  [[nodiscard]] int fd() const { return socket_.get(); }
  /// What the socket holds now, which may be nothing.
  [[nodiscard]] std::string read();
  /// The line is dropped if the trial has left megabytes of answers unread.
  void answer(std::string_view line);
  /// Sends more of the answers that did not fit in the socket, if there are any.
  void flush();

 private:
  explicit ReportConnection(io::Fd socket) : socket_(std::move(socket)) {}

  io::Fd socket_;
  std::string unsent_;
};

}  // namespace tunemq::agent
