/// What the trials of a plan share: its code, on which `setup` has run, and its Python function.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/actions.hpp"
#include "agent/execution/launcher.hpp"
#include "agent/execution/supervisor_pool.hpp"
#include "agent/poll_set.hpp"
#include "agent/workspace/cache.hpp"

namespace tunemq::agent {

/// A path that is being prepared. It stays in the cache for as long as it is held.
struct PreparedPath {
  std::string path;
  bool ready = false;
  std::optional<TrialError> error;
};

class PlanFiles {
 public:
  /// Null where the plan needs none.
  struct Needed {
    std::shared_ptr<const PreparedPath> workdir;
    std::shared_ptr<const PreparedPath> payload;
    std::shared_ptr<const PreparedPath> python;
  };

  PlanFiles(AgentFolder& agent_folder, Background& background, SupervisorPool& supervisors,
            const Launcher& launcher, std::int64_t cache_bytes);
  ~PlanFiles();

  /// Starts on whatever is not yet there. Work that nobody holds any more is given up.
  [[nodiscard]] Needed request(const std::shared_ptr<const Job>& job);
  void watch(PollSet& poll_set) const;
  void advance(PollSet& poll_set, Seconds now);

 private:
  struct Setup;
  struct Entry;

  std::shared_ptr<const PreparedPath> workdir(const std::shared_ptr<const Job>& job);
  std::shared_ptr<const PreparedPath> payload(const BlobRef& blob);
  std::shared_ptr<const PreparedPath> python(const PythonFunction& function);
  /// The second is true if it is new.
  std::pair<Entry&, bool> find_or_add(const std::string& name);
  void advance(const std::string& name, Entry& entry, PollSet& poll_set, Seconds now);
  void start_setup(Entry& entry, Seconds now);
  /// True once it has ended.
  static bool follow_setup(Entry& entry, PollSet& poll_set, Seconds now);

  AgentFolder* agent_folder_;
  Background* background_;
  SupervisorPool* supervisors_;
  const Launcher* launcher_;
  Cache cache_;
  std::map<std::string, std::unique_ptr<Entry>> entries_;
};

/// Downloads an archive, and unpacks it into `folder`, for the user that trials run as.
Result<> fetch_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder,
                      const AgentFolder& agent_folder);

}  // namespace tunemq::agent
