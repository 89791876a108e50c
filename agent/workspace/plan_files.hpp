/// Prepares what all trials of a plan share: the folder with its code, in which `setup` has run,
/// its inputs, and for a Python function its pickle and its interpreter. Each is prepared once, in
/// the background, however many workers wait for it, and again if it is found damaged.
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
#include "agent/workspace/needed_files.hpp"
#include "agent/workspace/setup_reuse.hpp"

namespace tunemq::agent {

class PlanFiles {
 public:
  PlanFiles(AgentFolder& agent_folder, Background& background, SupervisorPool& supervisors,
            const Launcher& launcher, std::int64_t cache_bytes);
  ~PlanFiles();

  /// Starts to prepare whatever is not yet there. Work that no worker holds any more is given up.
  [[nodiscard]] NeededFiles request(const std::shared_ptr<const ParsedPlan>& plan);
  /// Looks the code over for damage, as after a failure. See NeededFiles::being_checked().
  void check(const NeededFiles& needed);
  void watch(PollSet& poll_set) const;
  void advance(PollSet& poll_set, Seconds now);

 private:
  struct Fetched;
  struct Entry;

  void prepare_in_place(Entry& entry, const std::shared_ptr<const ParsedPlan>& plan);
  void prepare_snapshot(Entry& entry, const std::shared_ptr<const ParsedPlan>& plan);
  void prepare_payload(Entry& entry, const BlobRef& blob);
  std::shared_ptr<PreparedPath> request_input(const Input& input, const ParsedPlan& plan);
  std::shared_ptr<PreparedPath> request_inputs(const ParsedPlan& plan);
  /// Looks the entry up in the cache. If it is not there, gives it a new folder and returns false.
  bool find_in_cache(Entry& entry, const std::string& file);
  /// The entry for `identity`, and whether it is new.
  std::pair<Entry&, bool> find_or_add(const std::string& identity);
  /// Starts a check unless the entry is fresh, or was last used for the same plan.
  void check_before_use(Entry& entry, const ParsedPlan& plan);
  void start_check(Entry& entry);
  void follow_check(Entry& entry);
  void join_parts(Entry& entry);
  /// Drops an entry, and its folder unless that is in the cache.
  void discard(const Entry& entry);

  void advance_entry(Entry& entry, PollSet& poll_set, Seconds now);
  Result<> on_fetched(Entry& entry, Fetched fetched, Seconds now);
  /// Moves the entry's edits into the folder of an earlier setup, if no worker is using that.
  Result<bool> reuse_setup(Entry& entry, const Fetched& fetched);
  Result<> start_setup(Entry& entry, Seconds now);
  void follow_setup(Entry& entry, PollSet& poll_set, Seconds now);
  void on_files_complete(Entry& entry);
  void on_measured(Entry& entry, Result<FolderSummary> summary);
  /// Whether the entry can be dropped now. Also starts or resets the time until it can.
  bool has_expired(Entry& entry, Seconds now) const;

  AgentFolder* agent_folder_;
  Background* background_;
  SupervisorPool* supervisors_;
  const Launcher* launcher_;
  Cache cache_;
  std::map<std::string, std::unique_ptr<Entry>> entries_;  ///< By key.
  std::vector<std::unique_ptr<Entry>> damaged_;            ///< Kept while a worker holds them.
  /// The latest successful setup for each combination of `workdir`, `setup` and `env`.
  std::map<std::string, std::shared_ptr<const FinishedSetup>> finished_setups_;
};

}  // namespace tunemq::agent
