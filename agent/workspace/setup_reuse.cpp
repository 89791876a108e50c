#include "agent/workspace/setup_reuse.hpp"

#include <fmt/format.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "io/files/files.hpp"
#include "io/files/hash.hpp"

namespace tunemq::agent {
namespace {

constexpr std::string_view kBytecodeFolder = "/__pycache__";

/// Calls `visit(path from the folder, lstat's result)` for everything below `folder`, and says
/// whether it could list it all.
bool walk_folder(const std::string& folder, const auto& visit) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry{folder, error}, end;
       !error && entry != end; entry.increment(error)) {
    const std::string& path = entry->path().native();
    struct stat status{};
    if (::lstat(path.c_str(), &status) == 0) visit(path.substr(folder.size()), status);
  }
  return !error;
}

/// A script can make a hard link to a file without opening it, and the link would miss an edit.
bool is_file_with_one_name(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1;
}

/// A script can test a file's type, its permissions and whether it is empty without opening it.
/// They come first in a digest, up to the colon.
std::string_view attributes_in(std::string_view digest) {
  return digest.substr(0, digest.find(':'));
}

}  // namespace

Result<SnapshotDigests> digest_snapshot(const std::string& folder) {
  SnapshotDigests digests;
  bool readable = true;
  const bool listed = walk_folder(folder, [&](const std::string& path, const struct stat& status) {
    Result<std::string> content = std::string();
    std::error_code error;
    if (S_ISREG(status.st_mode)) content = io::read_file(folder + path);
    if (S_ISLNK(status.st_mode)) {
      content = std::filesystem::read_symlink(folder + path, error).string();
    }
    readable = readable && content && !error;
    if (!readable) return;
    digests[path] = fmt::format("{} {}:{}", status.st_mode, content->empty(), io::sha256(*content));
  });
  if (!listed || !readable) return Failure{FailureCode::system, "cannot read " + folder};
  return digests;
}

FolderSummary measure_folder(const std::string& folder) {
  FolderSummary summary;
  std::set<std::string> lines;
  walk_folder(folder, [&](const std::string& path, const struct stat& status) {
    summary.bytes += status.st_size;
    if (path.find(kBytecodeFolder) != std::string::npos) return;
    // A folder's own time changes when Python makes `__pycache__` in it.
    const timespec changed = S_ISDIR(status.st_mode) ? timespec{} : status.st_ctim;
    lines.insert(fmt::format("{} {}.{}\n", path, changed.tv_sec, changed.tv_nsec));
  });
  std::string listing;
  for (const std::string& line : lines) listing += line;
  summary.fingerprint = io::sha256(listing);
  return summary;
}

std::optional<FileUseWatch> FileUseWatch::start(const std::string& folder,
                                                const SnapshotDigests& snapshot) {
  FileUseWatch watch;
  watch.folder_ = folder;
  watch.events_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  std::set<std::string> prefixes;
  for (const auto& [path, digest] : snapshot) {
    watch.files_.insert(path);
    prefixes.insert(path.substr(0, path.rfind('/') + 1));
  }
  for (const std::string& prefix : prefixes) {
    const int id = ::inotify_add_watch(watch.events_.get(), (folder + prefix).c_str(),
                                       IN_OPEN | IN_MODIFY | IN_ATTRIB | IN_MOVE | IN_DELETE);
    if (id < 0) return std::nullopt;
    watch.prefixes_[id] = prefix;
  }
  return watch;
}

std::set<std::string> FileUseWatch::unused_files() && {
  std::array<char, 65'536> buffer{};
  for (ssize_t size = 0; (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char* next = buffer.data(); next < buffer.data() + size;) {
      inotify_event event{};
      std::memcpy(&event, next, sizeof event);
      const char* name = next + sizeof event;
      next = name + event.len;
      // After a folder has moved, the paths of its files are no longer those that we know.
      const bool moved_folder = (event.mask & IN_ISDIR) != 0 && (event.mask & IN_MOVED_FROM) != 0 &&
                                files_.contains(prefixes_[event.wd] + name);
      if ((event.mask & IN_Q_OVERFLOW) != 0 || moved_folder) return {};
      if (event.len > 0 && (event.mask & IN_ISDIR) == 0) files_.erase(prefixes_[event.wd] + name);
    }
  }
  std::erase_if(files_,
                [this](const std::string& path) { return !is_file_with_one_name(folder_ + path); });
  return std::move(files_);
}

std::optional<std::vector<std::string>> FinishedSetup::edits_for(
    const SnapshotDigests& other) const {
  if (other.size() != snapshot.size()) return std::nullopt;
  std::vector<std::string> edits;
  for (const auto& [path, digest] : other) {
    const auto before = snapshot.find(path);
    if (before == snapshot.end()) return std::nullopt;
    if (before->second == digest) continue;
    if (!unused_files.contains(path) || attributes_in(before->second) != attributes_in(digest)) {
      return std::nullopt;
    }
    edits.push_back(path);
  }
  if (measure_folder(folder).fingerprint != fingerprint) return std::nullopt;
  return edits;
}

Result<> move_edits(const std::vector<std::string>& edits, const std::string& from,
                    const std::string& to) {
  for (const std::string& path : edits) {
    if (::rename((from + path).c_str(), (to + path).c_str()) != 0) {
      return io::system_failure(fmt::format("cannot replace {}{}", to, path));
    }
  }
  // Python trusts cached bytecode if the source has the same size and the same modification time to
  // the second, so the bytecode is removed.
  for (const std::string& path : edits) {
    const std::string parent = path.substr(0, path.rfind('/'));
    auto removed = io::remove_tree(fmt::format("{}{}{}", to, parent, kBytecodeFolder));
    if (!removed) return removed;
  }
  return {};
}

}  // namespace tunemq::agent
