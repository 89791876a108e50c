#include "agent/workspace/file_stamps.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <optional>

#include "io/files/files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

/// The file holds a path and its stamp for each file, each ended by NUL, and then this word.
constexpr std::string_view kEndOfStamps = "end";

std::optional<std::string> stamp_of(const std::string& folder, std::string_view file) {
  struct stat status{};
  if (::lstat(fmt::format("{}/{}", folder, file).c_str(), &status) != 0) return std::nullopt;
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

std::vector<std::string> list_files(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry{folder, error}, end;
       !error && entry != end; entry.increment(error)) {
    std::error_code gone;
    if (!entry->is_symlink(gone) && entry->is_regular_file(gone)) {
      files.push_back(entry->path().native().substr(folder.size() + 1));
    }
  }
  return files;
}

Result<> stamp_files(const std::string& folder, const std::vector<std::string>& files) {
  std::string text;
  for (const std::string& file : files) {
    if (const auto stamp = stamp_of(folder, file)) text += file + '\0' + *stamp + '\0';
  }
  return io::replace_file(folder + kStampsExtension, text.append(kEndOfStamps));
}

Result<FolderChanges> find_changes(const std::string& folder) {
  const Result<std::string> text = io::read_file(folder + kStampsExtension);
  if (!text) return text.failure();
  const std::vector<std::string_view> words = split_text(*text, '\0');
  if (words.size() % 2 == 0 || words.back() != kEndOfStamps || !io::exists(folder)) {
    return invalid("its list of files is damaged");
  }
  FolderChanges changes;
  for (std::size_t index = 0; index + 1 < words.size(); index += 2) {
    const std::optional<std::string> stamp = stamp_of(folder, words[index]);
    if (stamp != words[index + 1])
      (stamp ? changes.modified : changes.missing).emplace_back(words[index]);
  }
  return changes;
}

}  // namespace tunemq::agent
