#include "agent/workspace/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "agent/host/system_files.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

constexpr const char* kMarkerExtension = ".entry";

}  // namespace

Cache::Cache(const AgentFolder& agent_folder, Background& background, std::int64_t max_bytes)
    : agent_folder_(&agent_folder), background_(&background), max_bytes_(max_bytes) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry{agent_folder.cache(), error}, end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const bool is_marker =
        path.extension() == kMarkerExtension || path.extension() == kStampsExtension;
    const bool valid = is_marker ? io::exists(path.parent_path() / path.stem()) : load(path);
    if (!valid) background.discard(path);
  }
}

bool Cache::load(const std::string& folder) {
  const std::string marker = folder + kMarkerExtension;
  const std::vector<std::string> words = read_parts(marker);
  const auto bytes = words.size() == 2 ? parse_integer(words[0]) : std::nullopt;
  struct stat status{};
  if (!bytes || ::stat(marker.c_str(), &status) != 0) return false;
  const Entry entry{folder, *bytes, std::chrono::seconds{status.st_mtime}};
  if (!entries_.emplace(words[1], entry).second) return false;
  bytes_ += *bytes;
  return true;
}

std::string Cache::new_path() const {
  return fmt::format("{}/{}", agent_folder_->cache(), io::random_id());
}

std::optional<std::string> Cache::use(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  Entry& entry = found->second;
  entry.used_at = io::unix_time();
  const std::string marker = entry.folder + kMarkerExtension;
  if (::utimensat(AT_FDCWD, marker.c_str(), nullptr, 0) == 0) return entry.folder;
  // A cleaner of temporary folders has removed the marker, and probably other old files too.
  remove(key);
  return std::nullopt;
}

void Cache::add(const std::string& key, const std::string& folder, std::int64_t bytes) {
  entries_[key] = {folder, bytes, io::unix_time()};
  bytes_ += bytes;
  // If the marker cannot be written, the only harm is that the folder is fetched again.
  static_cast<void>(io::replace_file(folder + kMarkerExtension, fmt::format("{} {}", bytes, key)));
}

std::optional<std::string> Cache::take(const std::string& key) {
  const auto entry = entries_.extract(key);
  if (!entry) return std::nullopt;
  bytes_ -= entry.mapped().bytes;
  ::unlink((entry.mapped().folder + kMarkerExtension).c_str());
  return entry.mapped().folder;
}

void Cache::remove(const std::string& key) {
  if (const auto folder = take(key)) discard(*folder);
}

void Cache::discard(const std::string& folder) const {
  ::unlink((folder + kStampsExtension).c_str());
  background_->discard(folder);
}

std::optional<std::string> Cache::find_damage(const std::string& key,
                                              const Result<FolderChanges>& changes) {
  if (!changes) return changes.failure().message;
  if (!changes->missing.empty()) return changes->missing.front() + " was missing";
  std::optional<std::string> damage;
  for (const std::string& file : changes->modified) {
    if (modified_before_[key].insert(file).second) damage = file + " had been changed";
  }
  return damage;
}

void Cache::trim(const std::function<bool(const std::string& key)>& in_use) {
  while (bytes_ > max_bytes_) {
    auto oldest = entries_.end();
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      const bool older = oldest == entries_.end() || entry->second.used_at < oldest->second.used_at;
      if (older && !in_use(entry->first)) oldest = entry;
    }
    if (oldest == entries_.end()) return;
    remove(std::string(oldest->first));
  }
}

}  // namespace tunemq::agent
