#include "agent/workspace/trial_folders.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "io/files/archive.hpp"
#include "io/files/files.hpp"

namespace tunemq::agent {
namespace {

/// A kept folder keeps its path too, since Lightning and others store that path in their
/// checkpoints.
std::string choose_trial_dir(AgentFolder& agent_folder, const Spec& spec,
                             const WantedWorker& wanted) {
  if (!spec.keep_dir) return agent_folder.new_scratch_path();
  return agent_folder.stable_scratch_path(
      fmt::format("{} {} {}", spec.name, wanted.trial, wanted.rank));
}

}  // namespace

TrialFolders::TrialFolders(AgentFolder& agent_folder, Background& background, const Spec& spec,
                           const WantedWorker& wanted)
    : agent_folder_(&agent_folder),
      background_(&background),
      strict_(spec.sandbox.level == SandboxLevel::strict),
      paths_{.trial_dir = choose_trial_dir(agent_folder, spec, wanted),
             .support_dir = agent_folder.new_scratch_path(),
             .confined = strict_ || agent_folder.user().has_value()},
      is_reusable_(!strict_ && !spec.keep_dir),
      restored_(wanted.folder.has_value()),
      has_trial_dir_(restored_) {
  const auto download = [&](Result<> made, const BlobRef& blob, const std::string& folder) {
    return background.run<void>(
        WorkKind::downloads,
        [made = std::move(made), blob, folder, owner = agent_folder_](io::BlobClient& blobs) {
          return made ? fetch_folder(blobs, blob, folder, *owner) : made;
        });
  };
  if (wanted.checkpoint) {
    paths_.checkpoint = paths_.support_dir + "/checkpoint";
    checkpoint_download_ =
        download(make_support_dir(paths_), wanted.checkpoint->blob, *paths_.checkpoint);
  }
  if (wanted.folder) {
    folder_download_ = download(agent_folder.make_trial_folder(paths_.trial_dir), *wanted.folder,
                                paths_.trial_dir);
  }
}

TrialFolders::~TrialFolders() {
  if (has_trial_dir_) {
    // Moving it away frees its path at once, for the trial's next attempt.
    const std::string moved = agent_folder_->new_scratch_path();
    const bool is_moved = std::rename(paths_.trial_dir.c_str(), moved.c_str()) == 0;
    background_->discard(is_moved ? moved : paths_.trial_dir);
  }
  if (io::exists(paths_.support_dir)) background_->discard(paths_.support_dir);
}

Result<bool> TrialFolders::follow_downloads() {
  const auto about = [](const char* prefix, const Failure& failure) {
    return Failure{failure.code, prefix + failure.message};
  };
  if (const auto done = checkpoint_download_.take(); done && !*done) {
    return about("cannot fetch the checkpoint: ", done->failure());
  }
  if (const auto done = folder_download_.take(); done && !*done) {
    return about("cannot fetch the folder that its last attempt left: ", done->failure());
  }
  return !checkpoint_download_.pending() && !folder_download_.pending();
}

void TrialFolders::cancel_downloads() {
  checkpoint_download_ = {};
  folder_download_ = {};
}

Result<> TrialFolders::create() {
  if (!restored_) {
    if (auto made = agent_folder_->make_trial_folder(paths_.trial_dir); !made) return made;
    has_trial_dir_ = true;
  }
  if (!strict_) return {};
  if (auto made = make_support_dir(paths_); !made) return made;
  return agent_folder_->make_trial_folder(paths_.temporary());
}

bool TrialFolders::keep_for_upload() {
  // A restored folder is uploaded even if it is empty now. Otherwise the next attempt would get the
  // older contents again.
  if (restored_ && io::exists(paths_.trial_dir)) return true;
  const bool kept = is_reusable_ && agent_folder_->keep_for_reuse(paths_.trial_dir);
  // rmdir removes only an empty folder, so it also tells whether there is anything to upload.
  has_trial_dir_ = !kept && ::rmdir(paths_.trial_dir.c_str()) != 0;
  has_vanished_ = has_trial_dir_ && errno == ENOENT;
  return has_trial_dir_ && errno == ENOTEMPTY;
}

Result<> download_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder) {
  const std::string archive = folder + ".archive";
  Result<> result = blobs.download(blob, archive);
  if (result) result = io::unpack_folder(archive, folder);
  ::unlink(archive.c_str());
  return result;
}

Result<> fetch_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder,
                      const AgentFolder& agent_folder) {
  const Result<> result = download_folder(blobs, blob, folder);
  return result ? agent_folder.give_to_trial_user(folder) : result;
}

}  // namespace tunemq::agent
