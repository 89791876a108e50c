#include "agent/processes/report_connection.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace tunemq::agent {
namespace {

constexpr std::size_t kMaxUnsentAnswerBytes = std::size_t{2} << 20U;

}  // namespace

Result<std::pair<ReportConnection, io::Fd>> ReportConnection::open() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return io::system_failure("cannot make the report socket");
  }
  return std::pair{ReportConnection{io::Fd{ends[0]}}, io::Fd{ends[1]}};
}

std::string ReportConnection::read() {
  if (!socket_) return {};
  std::array<char, 65'536> buffer;
  const ssize_t size = ::recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size > 0) return {buffer.data(), static_cast<std::size_t>(size)};
  // A closed socket would always be readable.
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) socket_.reset();
  return {};
}

void ReportConnection::answer(std::string_view line) {
  if (unsent_.size() < kMaxUnsentAnswerBytes) unsent_ += line;
  flush();
}

void ReportConnection::flush() {
  if (unsent_.empty() || !socket_) return;
  const ssize_t size = ::send(fd(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (size > 0) unsent_.erase(0, static_cast<std::size_t>(size));
}

}  // namespace tunemq::agent
