#include "agent/workspace/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMarker = ".size";

}  // namespace

Cache::Cache(AgentFolder& agent_folder, Background& background, std::int64_t most_bytes)
    : agent_folder_(&agent_folder), background_(&background), most_bytes_(most_bytes) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry{agent_folder.cache(), error}, end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().stem());
  }
  for (const std::string& name : names) {
    const std::string marker = path(name) + kMarker;
    const auto text = io::read_file(marker);
    const auto bytes = text ? parse_integer(*text) : std::nullopt;
    struct stat status{};
    if (!bytes || !io::exists(path(name)) || ::stat(marker.c_str(), &status) != 0) {
      remove(name);
    } else if (entries_.emplace(name, Entry{*bytes, std::chrono::seconds{status.st_mtime}})
                   .second) {
      bytes_ += *bytes;
    }
  }
}

std::string Cache::path(const std::string& name) const {
  return agent_folder_->cache() + '/' + name;
}

bool Cache::use(const std::string& name) {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return false;
  entry->second.used = io::unix_time();
  // Cleaners of temporary folders remove old files.
  if (::utimensat(AT_FDCWD, (path(name) + kMarker).c_str(), nullptr, 0) == 0) return true;
  remove(name);
  return false;
}

void Cache::add(const std::string& name, std::int64_t bytes) {
  entries_[name] = {bytes, io::unix_time()};
  bytes_ += bytes;
  // Without its marker the folder is fetched again, which is all the harm that a failure does.
  static_cast<void>(io::replace_file(path(name) + kMarker, std::to_string(bytes)));
}

void Cache::remove(const std::string& name) {
  if (const auto entry = entries_.extract(name)) bytes_ -= entry.mapped().bytes;
  ::unlink((path(name) + kMarker).c_str());
  // Moved first, so that the name is free at once.
  const std::string moved = agent_folder_->new_scratch_path();
  if (::rename(path(name).c_str(), moved.c_str()) == 0) background_->discard(moved);
}

void Cache::trim(const std::function<bool(const std::string&)>& in_use) {
  while (bytes_ > most_bytes_) {
    auto oldest = entries_.end();
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      const bool older = oldest == entries_.end() || entry->second.used < oldest->second.used;
      if (older && !in_use(entry->first)) oldest = entry;
    }
    if (oldest == entries_.end()) return;
    remove(std::string(oldest->first));
  }
}

std::int64_t folder_size(const std::string& folder) {
  std::int64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error)) {
    struct stat status{};
    if (::lstat(entry->path().c_str(), &status) == 0) bytes += status.st_size;
  }
  return bytes;
}

}  // namespace tunemq::agent
