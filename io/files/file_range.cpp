#include "io/files/file_range.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "io/files/hash.hpp"

namespace tunemq::io {

Result<std::string> read_range(int fd, std::int64_t offset, std::int64_t size) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) return system_failure("cannot read");
  std::string bytes(std::clamp<std::int64_t>(status.st_size - offset, 0, size), '\0');
  std::size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count = ::pread(fd, bytes.data() + filled, bytes.size() - filled,
                                  offset + static_cast<std::int64_t>(filled));
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_failure("cannot read");
    filled += static_cast<std::size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

Result<Draft> Draft::create(const std::string& prefix) {
  std::string path = prefix + random_id();
  Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
  if (!file) return system_failure("cannot create " + path);
  return Draft{std::move(file), std::move(path)};
}

Draft::~Draft() {
  if (file_) ::unlink(path_.c_str());
}

Result<> Draft::rename(const std::string& path) {
  if (::rename(path_.c_str(), path.c_str()) != 0) return system_failure("cannot create " + path);
  file_.reset();
  return {};
}

}  // namespace tunemq::io
