#include "agent/host/claims.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

namespace tunemq::agent {
namespace {

/// F_OFD_GETLK and F_OFD_SETLK, which glibc's headers lack before 2.20.
constexpr int kGetOpenFileLock = 36;
constexpr int kSetOpenFileLock = 37;

constexpr const char* kFileName = "claims";
constexpr std::int64_t kFirstDevice = std::int64_t{1} << 20;

Span span_at(std::int64_t index) {
  return {index * Amount::kUnitsPerWhole, (index + 1) * Amount::kUnitsPerWhole};
}

std::int64_t index_for(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, since std::hash may change.
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return static_cast<std::int64_t>(hash % (std::uint64_t{1} << 44U));
}

struct flock lock_for(Span span, short type) {
  return {
      .l_type = type, .l_whence = SEEK_SET, .l_start = span.begin, .l_len = span.end - span.begin};
}

Result<io::Fd> open_folder(std::string path) {
  // With a trailing slash, open() would follow a symbolic link despite O_NOFOLLOW.
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  const bool created = ::mkdir(path.c_str(), 0755) == 0;
  if (!created && errno != EEXIST) return io::system_failure("cannot create " + path);
  io::Fd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  if (!folder)
    return io::system_failure(fmt::format("cannot open the folder {} (links are refused)", path));
  if (created) ::fchmod(folder.get(), 01777);
  // systemd-tmpfiles cleans no folder that is locked.
  ::flock(folder.get(), LOCK_SH | LOCK_NB);
  return folder;
}

/// Any user can write to the folder, so the mode is changed only on a file that this call made.
Result<io::Fd> open_file(int folder, const std::string& path) {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  io::Fd file{::openat(folder, kFileName, kFlags | O_CREAT | O_EXCL, 0600)};
  if (file) {
    ::fchmod(file.get(), 0666);
    return file;
  }
  if (errno != EEXIST) return io::system_failure("cannot create " + path);
  file.reset(::openat(folder, kFileName, kFlags));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return io::system_failure("cannot open " + path);
  if (!S_ISREG(status.st_mode) || status.st_nlink != 1) {
    return Failure{FailureCode::system, path + " is not a plain file"};
  }
  return file;
}

}  // namespace

Span span_of_core(std::int64_t core) { return span_at(core); }

Span span_of_device(std::string_view identity) {
  return span_at(kFirstDevice + index_for(identity));
}

Span span_of_members(const std::vector<std::int64_t>& cores) {
  const std::set<std::int64_t> sorted{cores.begin(), cores.end()};
  const Span span = span_at(index_for(fmt::format("{}", fmt::join(sorted, ","))));
  return {kQueue.end + span.begin, kQueue.end + span.end};
}

Amount covered(Span range, const Spans& spans) {
  Amount sum;
  for (const Span span : spans) {
    sum.units += std::max<std::int64_t>(
        0, std::min(span.end, range.end) - std::max(span.begin, range.begin));
  }
  return sum;
}

Result<Claims> Claims::open(const std::string& folder) {
  Result<io::Fd> opened = open_folder(folder);
  if (!opened) return opened.failure();
  const std::string path = folder + '/' + kFileName;
  Result<io::Fd> file = open_file(opened->get(), path);
  if (!file) return file.failure();
  struct flock probe = lock_for(kQueue, F_WRLCK);
  if (::fcntl(file->get(), kGetOpenFileLock, &probe) != 0)
    return io::system_failure("cannot lock " + path);
  Claims claims;
  claims.folder_ = *std::move(opened);
  claims.file_ = *std::move(file);
  return claims;
}

Spans Claims::of_others(Span within) const {
  Spans found;
  if (!file_) return found;
  // The kernel reports only one lock in a range, so both sides of it are searched in turn.
  for (Spans unknown{within}; !unknown.empty();) {
    const Span range = unknown.back();
    unknown.pop_back();
    struct flock lock = lock_for(range, F_WRLCK);
    if (::fcntl(file_.get(), kGetOpenFileLock, &lock) != 0 || lock.l_type == F_UNLCK) continue;
    const bool endless = lock.l_len == 0 || lock.l_len > range.end - lock.l_start;
    const Span held{std::max(lock.l_start, range.begin),
                    endless ? range.end : lock.l_start + lock.l_len};
    found.push_back(held);
    if (range.begin < held.begin) unknown.push_back({range.begin, held.begin});
    if (held.end < range.end) unknown.push_back({held.end, range.end});
  }
  return found;
}

std::optional<Spans> Claims::claim(Span range, Amount amount, const Spans& others) {
  Spans taken{{range.end, range.end}};
  const auto overlaps = [&](Span span) { return span.begin < range.end && span.end > range.begin; };
  std::ranges::copy_if(others, std::back_inserter(taken), overlaps);
  std::ranges::copy_if(own_, std::back_inserter(taken), overlaps);
  std::ranges::sort(taken);

  Spans locked;
  std::int64_t missing = amount.units;
  std::int64_t next = range.begin;
  for (const Span obstacle : taken) {
    const Span gap{next, std::min(obstacle.begin, next + missing)};
    next = std::max(next, obstacle.end);
    if (gap.end <= gap.begin) continue;
    if (!set_lock(gap, F_WRLCK)) break;
    locked.push_back(gap);
    own_.push_back(gap);
    missing -= gap.end - gap.begin;
  }
  if (missing == 0) return locked;
  release(locked);
  return std::nullopt;
}

void Claims::release(const Spans& spans) {
  for (const Span span : spans) {
    // Unlocking fails only if the kernel has no memory to split a lock. Other agents then cannot
    // take the span, but this one still can.
    static_cast<void>(set_lock(span, F_UNLCK));
    std::erase(own_, span);
  }
}

bool Claims::set_lock(Span span, short type) const {
  struct flock lock = lock_for(span, type);
  return !file_ || ::fcntl(file_.get(), kSetOpenFileLock, &lock) == 0;
}

}  // namespace tunemq::agent
