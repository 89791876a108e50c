/// Prepares what all trials of a plan share: the folder with its code, in which `setup` has run,
/// and for a Python function its pickle and its interpreter. Each is prepared once, in the
/// background, however many workers wait for it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/actions.hpp"
#include "agent/launch/launcher.hpp"
#include "agent/poll_set.hpp"
#include "agent/processes/supervisor_pool.hpp"
#include "agent/workspace/cache.hpp"
#include "agent/workspace/setup_reuse.hpp"

namespace tunemq::agent {

/// A path that workers wait for. Its files stay for as long as a worker holds this object.
struct PreparedPath {
  std::string path;  ///< Valid once it is ready.
  bool ready = false;
  std::optional<TrialError> error;  ///< Why it will never be ready.
  std::string setup_log;            ///< Lines of `setup` that no worker has put in its log yet.
};

class PlanFiles {
 public:
  /// What one worker waits for. `payload` and `python` are null unless it runs a function.
  struct Needed {
    [[nodiscard]] bool ready() const;
    /// Why one of them will never be ready.
    [[nodiscard]] std::optional<TrialError> error() const;
    /// What `setup` has printed since the last call, if it belongs in this worker's log.
    [[nodiscard]] std::string take_setup_log() const;
    /// Once they are ready, copies their paths.
    void fill_in(TrialPaths& paths) const;

    std::shared_ptr<PreparedPath> workdir;
    std::shared_ptr<PreparedPath> payload;
    std::shared_ptr<PreparedPath> python;
    /// This worker was the first to ask for `workdir`, so the output of `setup` goes in its log.
    bool logs_setup = false;
  };

  PlanFiles(AgentFolder& agent_folder, Background& background, SupervisorPool& supervisors,
            const Launcher& launcher, std::int64_t cache_bytes);
  ~PlanFiles();

  /// Starts to prepare whatever is not yet there. Work that no worker holds any more is given up.
  [[nodiscard]] Needed request(const std::shared_ptr<const ParsedPlan>& plan);
  void watch(PollSet& poll_set) const;
  void advance(PollSet& poll_set, Seconds now);

 private:
  struct Fetched;
  struct Entry;

  void prepare_in_place(Entry& entry, const std::shared_ptr<const ParsedPlan>& plan);
  void prepare_snapshot(Entry& entry, const std::shared_ptr<const ParsedPlan>& plan);
  void prepare_payload(Entry& entry, const BlobRef& blob);
  /// Looks the entry up in the cache. If it is not there, gives it a new folder and returns false.
  bool find_in_cache(Entry& entry, const std::string& file);
  /// The entry for `identity`, and whether it is new.
  std::pair<Entry&, bool> find_or_add(const std::string& identity);

  void advance_entry(Entry& entry, PollSet& poll_set, Seconds now);
  Result<> on_fetched(Entry& entry, Fetched fetched, Seconds now);
  /// Moves the entry's edits into the folder of an earlier setup, if no worker is using that.
  Result<bool> reuse_setup(Entry& entry, const Fetched& fetched);
  Result<> start_setup(Entry& entry, Seconds now);
  void follow_setup(Entry& entry, PollSet& poll_set, Seconds now);
  void on_files_complete(Entry& entry);
  void on_measured(Entry& entry, FolderSummary summary);
  /// Whether the entry can be dropped now. Also starts or resets the time until it can.
  static bool has_expired(Entry& entry, Seconds now);

  AgentFolder* agent_folder_;
  Background* background_;
  SupervisorPool* supervisors_;
  const Launcher* launcher_;
  Cache cache_;
  std::map<std::string, std::unique_ptr<Entry>> entries_;  ///< By key.
  /// The latest successful setup for each combination of `workdir`, `setup` and `env`.
  std::map<std::string, std::shared_ptr<const FinishedSetup>> finished_setups_;
};

}  // namespace tunemq::agent
