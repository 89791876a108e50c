/// The private state of PlanFiles, which plan_files.cpp and plan_sources.cpp share.
#pragma once

#include "agent/workspace/plan_files.hpp"
#include "agent/workspace/setup_run.hpp"

namespace tunemq::agent {

/// The result of an entry's first step, which runs in the background.
struct PlanFiles::Fetched {
  std::string path;
  std::vector<std::string> files;  ///< Those that were downloaded into the cache.
  // The rest is for a snapshot whose setup may be reused, now or later.
  SnapshotDigests snapshot;
  std::optional<FileUseWatch> watch;
  std::shared_ptr<const FinishedSetup> earlier;  ///< A setup that `edits` would bring up to date.
  std::vector<std::string> edits;
};

struct PlanFiles::Entry {
  /// An entry goes through these in order, and skips those that do not apply to it.
  enum class Stage : std::uint8_t {
    fetching,    ///< Its files are being downloaded, or its interpreter is being looked for.
    setting_up,  ///< `setup` is running.
    measuring,   ///< Its folder is being measured for the cache.
    done,        ///< It is ready, or has failed.
  };

  /// The key of PlanFiles::finished_setups_.
  [[nodiscard]] static std::string project_identity(const Spec& spec);
  [[nodiscard]] bool is_held() const { return prepared.use_count() > 1; }

  std::string key;
  std::shared_ptr<PreparedPath> prepared = std::make_shared<PreparedPath>();
  Stage stage = Stage::fetching;
  std::string cache_folder;                      ///< Empty for what is not kept in the cache.
  std::shared_ptr<const ParsedPlan> setup_plan;  ///< The plan whose `setup` it needs, if any.
  std::string setup_tmpdir;                      ///< The $TMPDIR of a strict `setup`.
  /// For several inputs: the folder of each, until all are there and can be joined.
  std::vector<std::shared_ptr<PreparedPath>> parts;
  Task<Fetched> fetching;
  std::vector<std::string> files;  ///< Those of Fetched, until they are stamped.
  std::optional<SetupRun> setup;
  std::optional<FileUseWatch> watch;
  FinishedSetup finished_setup;  ///< Filled in stage by stage.
  Task<FolderSummary> measuring;
  Task<FolderChanges> checking;
  std::pair<std::string, std::int64_t> last_use;  ///< The plan, and the agent folder's generation.
  bool overwritten = false;  ///< Another `setup` has run in its folder since its own did.
  std::optional<Seconds> forget_at;
};

}  // namespace tunemq::agent
