#include "io/files/state_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"

namespace tunemq::io {
namespace {

/// A socket's whole path must fit in 108 bytes.
constexpr std::size_t kLongestSocketFolder = 85;
constexpr Seconds kLockRetry{0.002};

struct flock whole_file(Lock kind) {
  return {.l_type = static_cast<short>(kind == Lock::shared ? F_RDLCK : F_WRLCK)};
}

Result<> make_private_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    return system_failure("cannot create the folder " + path);
  }
  return {};
}

/// Whether a socket in `folder` can be bound and its address passed on. Commas separate the
/// addresses in a list, and an address travels as one line.
bool can_hold_sockets(const std::string& folder) {
  return folder.size() <= kLongestSocketFolder &&
         folder.find_first_of(",\r\n") == std::string::npos;
}

/// The start of the paths of the sockets of a state folder that cannot hold them itself. Anyone can
/// write to /tmp, so this checks that the folder there belongs to this user alone.
Result<std::string> sockets_elsewhere(const std::string& path) {
  const std::string folder = "/tmp/tunemq-sockets-" + std::to_string(::geteuid());
  if (auto made = make_private_folder(folder); !made) return made.failure();
  struct stat status{};
  if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != ::geteuid() || (status.st_mode & 077U) != 0) {
    return Failure{FailureCode::system,
                   folder + " is not a private folder of yours; remove it, or use another --dir"};
  }
  return fmt::format("{}/{:.16}-", folder, sha256(path));
}

}  // namespace

Result<Fd> lock_file(const std::string& path, Lock kind, Seconds timeout) {
  Fd file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return system_failure("cannot open " + path);
  const Seconds deadline = monotonic_time() + timeout;
  const struct flock lock = whole_file(kind);
  while (::fcntl(file.get(), F_OFD_SETLK, &lock) != 0) {
    if (errno != EAGAIN && errno != EACCES) return system_failure("cannot lock " + path);
    if (monotonic_time() >= deadline) return Fd{};
    std::this_thread::sleep_for(kLockRetry);
  }
  return file;
}

std::optional<Lock> holder_of(const std::string& path) {
  const Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock lock = whole_file(Lock::exclusive);
  if (!file || ::fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return lock.l_type == F_RDLCK ? Lock::shared : Lock::exclusive;
}

Result<StateFolder> StateFolder::open(const std::string& path) {
  StateFolder folder;
  folder.path_ = absolute_path(path);
  while (folder.path_.size() > 1 && folder.path_.ends_with('/')) folder.path_.pop_back();
  if (!exists(folder.path_)) {
    if (auto made = make_folders(folder.path_); !made) return made.failure();
    if (auto made = replace_file(folder.path_ + "/.gitignore", "*\n"); !made) return made.failure();
  }
  if (auto made = make_private_folder(folder.path_ + "/run"); !made) return made.failure();

  folder.sockets_ = folder.path_ + "/run/";
  if (!can_hold_sockets(folder.sockets_)) {
    auto elsewhere = sockets_elsewhere(folder.path_);
    if (!elsewhere) return elsewhere.failure();
    folder.sockets_ = *std::move(elsewhere);
  }
  return folder;
}

bool StateFolder::has_state(const std::string& path) {
  StateFolder folder;
  folder.path_ = path;
  return exists(folder.redis()) || holder_of(folder.broker_lock());
}

}  // namespace tunemq::io
