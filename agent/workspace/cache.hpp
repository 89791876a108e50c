/// The folders that an agent keeps between trials and across restarts: unpacked snapshots,
/// pickled functions and inputs. Each is found by a key, and the least recently used are removed
/// first.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "agent/background.hpp"
#include "agent/workspace/agent_folder.hpp"
#include "agent/workspace/file_stamps.hpp"

namespace tunemq::agent {

/// A folder counts as complete once the file `FOLDER.entry` lies beside it. That marker holds the
/// folder's size and key, and its modification time is that of the folder's last use.
class Cache {
 public:
  /// Takes over the folders that an earlier agent completed, and removes everything else.
  Cache(const AgentFolder& agent_folder, Background& background, std::int64_t max_bytes);

  /// A path at which to build a folder. No path is given out twice.
  [[nodiscard]] std::string new_path() const;
  /// The folder for `key`, if there is one. This counts as a use.
  [[nodiscard]] std::optional<std::string> use(const std::string& key);
  /// Marks a folder as complete. The key must not be in the cache.
  void add(const std::string& key, const std::string& folder, std::int64_t bytes);
  /// Takes the folder for `key` out of the cache, and leaves it to the caller.
  [[nodiscard]] std::optional<std::string> take(const std::string& key);
  /// Removes a folder that is not in the cache, in the background.
  void discard(const std::string& folder) const;
  /// Why the folder for `key` must be fetched again, if it must, given what find_changes() says.
  /// Trials may write to their code's folder. So a file that is modified again in a fresh copy is
  /// taken to be one that they write.
  [[nodiscard]] std::optional<std::string> find_damage(const std::string& key,
                                                       const Result<FolderChanges>& changes);
  /// Removes the least recently used folders until the rest fit, or are all in use.
  void trim(const std::function<bool(const std::string& key)>& in_use);

 private:
  struct Entry {
    std::string folder;
    std::int64_t bytes = 0;
    Seconds used_at{};
  };

  /// Reads a folder's marker, and says whether the folder is now in the cache.
  bool load(const std::string& folder);
  void remove(const std::string& key);

  const AgentFolder* agent_folder_;
  Background* background_;
  std::int64_t max_bytes_;
  std::int64_t bytes_ = 0;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::set<std::string>> modified_before_;  ///< Paths, by key.
};

}  // namespace tunemq::agent
