/// The folders of one worker, from their download or creation to their removal.
#pragma once

#include <optional>

#include "agent/background.hpp"
#include "agent/launch/trial_command.hpp"
#include "agent/workspace/agent_folder.hpp"

namespace tunemq::agent {

class TrialFolders {
 public:
  /// Chooses the paths, and starts to download what the worker resumes from: its checkpoint and,
  /// with `keep_dir`, the folder that its last attempt left.
  TrialFolders(AgentFolder& agent_folder, Background& background, const Spec& spec,
               const WantedWorker& wanted);
  TrialFolders(const TrialFolders&) = delete;
  TrialFolders& operator=(const TrialFolders&) = delete;
  /// Removes the folders in the background.
  ~TrialFolders();

  /// The caller fills in the paths that all trials of the plan share.
  [[nodiscard]] TrialPaths& paths() { return paths_; }

  /// Whether the downloads are done. Fails if one of them has.
  Result<bool> follow_downloads();
  void cancel_downloads();

  /// Makes the trial's folder, unless it was downloaded, and a strict trial's $TMPDIR.
  Result<> create();
  /// Call this once the worker's processes are gone. Returns whether the trial's folder is to be
  /// uploaded. An empty folder is instead removed, or kept for another trial.
  [[nodiscard]] bool keep_for_upload();
  /// Whether keep_for_upload() found the trial's folder removed.
  [[nodiscard]] bool has_vanished() const { return has_vanished_; }

 private:
  AgentFolder* agent_folder_;
  Background* background_;
  bool strict_;
  TrialPaths paths_;
  /// Whether another trial may get the folder if it stays empty. A strict trial's could pass data
  /// on in extended attributes, and with `keep_dir` the next attempt needs the path.
  bool is_reusable_;
  bool restored_;  ///< The trial's folder comes from an earlier attempt.
  bool has_trial_dir_;
  bool has_vanished_ = false;
  Task<> checkpoint_download_;
  Task<> folder_download_;
};

/// Downloads an archive and unpacks it into `folder`. It blocks.
Result<> download_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder);
/// The same, for the user that trials run as.
Result<> fetch_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder,
                      const AgentFolder& agent_folder);

}  // namespace tunemq::agent
