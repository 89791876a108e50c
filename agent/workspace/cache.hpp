#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "agent/background.hpp"
#include "agent/workspace/agent_folder.hpp"

namespace tunemq::agent {

/// The folders in an agent's cache. One is complete once the file `NAME.size` is beside it, whose
/// time is that of its last use.
class Cache {
 public:
  /// Takes over what an earlier agent completed, and removes the rest.
  Cache(AgentFolder& agent_folder, Background& background, std::int64_t most_bytes);

  [[nodiscard]] std::string path(const std::string& name) const;
  /// Whether it is complete. If so, this counts as a use.
  bool use(const std::string& name);
  void add(const std::string& name, std::int64_t bytes);
  /// Whether or not it is complete.
  void remove(const std::string& name);
  /// Removes the least recently used until the rest fit, or all of the rest are in use.
  void trim(const std::function<bool(const std::string&)>& in_use);

 private:
  struct Entry {
    std::int64_t bytes = 0;
    Seconds used{};
  };

  AgentFolder* agent_folder_;
  Background* background_;
  std::int64_t most_bytes_;
  std::int64_t bytes_ = 0;
  std::map<std::string, Entry> entries_;
};

/// Of all files in it. It walks the folder, so call it off the loop.
[[nodiscard]] std::int64_t folder_size(const std::string& folder);

}  // namespace tunemq::agent
