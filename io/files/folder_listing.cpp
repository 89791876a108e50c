#include "io/files/folder_listing.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "io/files/files.hpp"
#include "io/files/ignore_rules.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/import/encoding.hpp"

namespace tunemq::io {
namespace {

namespace fs = std::filesystem;

/// The rules in force in one folder of a snapshot.
class SnapshotFilter {
 public:
  /// A filter with the rules of the repository that `folder` lies in, if it lies in one.
  static Result<SnapshotFilter> for_folder(const fs::path& folder) {
    fs::path top = folder;
    while (!io::exists(top / ".git") && top.has_relative_path()) top = top.parent_path();
    SnapshotFilter filter;
    if (!io::exists(top / ".git")) return filter;
    if (auto read = filter.read(filter.git_, top / ".git/info/exclude"); !read) {
      return read.failure();
    }
    if (top == folder) return filter;
    for (const fs::path& name : folder.lexically_relative(top)) {
      if (auto read = filter.read_rules(top); !read) return read.failure();
      // Whoever ships a folder that the repository ignores means to ship what is in it.
      if (filter.ignores(name, true)) return SnapshotFilter{};
      filter = filter.inside(name);
      top /= name;
    }
    return filter;
  }

  [[nodiscard]] SnapshotFilter inside(const std::string& name) const {
    SnapshotFilter filter = *this;
    filter.path_.push_back(name);
    return filter;
  }

  Result<> read_rules(const fs::path& folder) {
    if (auto done = read(git_, folder / ".gitignore"); !done) return done;
    return read(own_, folder / ".tunemqignore");
  }

  [[nodiscard]] bool keeps(const fs::path& file, bool is_folder) const {
    const std::string name = file.filename();
    if (name == ".git" || name == ".tunemq" || name == "__pycache__") return false;
    if (is_folder && (io::exists(file / "pyvenv.cfg") || io::exists(file / "conda-meta"))) {
      return false;
    }
    return !ignores(name, is_folder);
  }

 private:
  /// .tunemqignore has the last word, so that it can bring back what git ignores.
  [[nodiscard]] bool ignores(const std::string& name, bool is_folder) const {
    IgnoreRules::Path path = path_;
    path.push_back(name);
    return own_.ignores(path, is_folder, git_.ignores(path, is_folder));
  }

  Result<> read(IgnoreRules& rules, const fs::path& file) const {
    std::error_code absent;
    if (!fs::is_regular_file(file, absent)) return {};
    std::vector<std::string> warnings;
    const auto bytes = read_file(file);
    if (!bytes) return bytes.failure();
    auto text = formats::decode_text({*bytes, file}, warnings);
    // A stray byte in a comment must not stop a submission, and any byte is valid Latin-1.
    if (!text) text = formats::decode_text({*bytes, file, "latin1"}, warnings);
    if (!text) return text.failure();
    rules.add(*text, path_);
    return {};
  }

  IgnoreRules git_;
  IgnoreRules own_;
  IgnoreRules::Path path_;
};

Result<std::vector<std::string>> sorted_names(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) {
    errno = error.value();
    return system_failure("cannot read the folder " + folder.string());
  }
  std::ranges::sort(names);
  return names;
}

bool is_unreadable(const fs::path& file, const struct stat& status) {
  return !S_ISLNK(status.st_mode) &&
         ::access(file.c_str(), S_ISDIR(status.st_mode) ? R_OK | X_OK : R_OK) != 0;
}

Failure too_many_files(const fs::path& last_folder, bool is_snapshot) {
  return invalid(fmt::format("there are more than {} files to send, the last of them in {}{}",
                             limits::kArchiveEntries, last_folder.string(),
                             is_snapshot ? "; list data folders in .tunemqignore" : ""));
}

Result<> walk(const fs::path& folder, const std::string& prefix,
              std::optional<SnapshotFilter> filter, std::vector<FolderEntry>& entries,
              std::vector<std::string>* unreadable) {
  const auto names = sorted_names(folder);
  if (!names) return names.failure();
  if (auto read = filter ? filter->read_rules(folder) : Result<>(); !read) return read;

  for (const std::string& name : *names) {
    const fs::path file = folder / name;
    struct stat status{};
    if (::lstat(file.c_str(), &status) != 0) {
      if (errno == ENOENT) continue;
      return system_failure("cannot read " + file.string());
    }
    const bool is_file = S_ISREG(status.st_mode);
    const bool is_folder = S_ISDIR(status.st_mode);
    if (!is_file && !is_folder && !S_ISLNK(status.st_mode)) continue;
    if (filter && !filter->keeps(file, is_folder)) continue;
    if (unreadable != nullptr && is_unreadable(file, status)) {
      unreadable->push_back(prefix + name);
      continue;
    }
    if (entries.size() == limits::kArchiveEntries)
      return too_many_files(folder, filter.has_value());
    entries.push_back(
        {prefix + name, status.st_mode, is_file ? status.st_size : 0, status.st_mtime});
    if (!is_folder) continue;
    const auto inner = filter ? std::optional(filter->inside(name)) : std::nullopt;
    if (auto walked = walk(file, prefix + name + "/", inner, entries, unreadable); !walked)
      return walked;
  }
  return {};
}

Result<std::vector<FolderEntry>> list(const fs::path& folder, std::optional<SnapshotFilter> filter,
                                      std::vector<std::string>* unreadable = nullptr) {
  std::vector<FolderEntry> entries;
  if (auto walked = walk(folder, "", std::move(filter), entries, unreadable); !walked)
    return walked.failure();
  return entries;
}

}  // namespace

Result<std::vector<FolderEntry>> list_folder(const std::string& folder,
                                             std::vector<std::string>* unreadable) {
  return list(folder, std::nullopt, unreadable);
}

Result<std::vector<FolderEntry>> list_snapshot(const std::string& folder) {
  fs::path path = absolute_path(folder);
  if (!path.has_filename()) path = path.parent_path();
  auto filter = SnapshotFilter::for_folder(path);
  if (!filter) return filter.failure();
  return list(path, *std::move(filter));
}

}  // namespace tunemq::io
