/// Lets a new snapshot skip `setup` when it differs from an earlier one only in files that the
/// script never opened, as after an edit to train.py when the script installs requirements.txt.
///
/// The edited files move into the earlier snapshot's folder. Copying the script's results to a new
/// folder would not do, because virtual environments and build trees hold absolute paths.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::agent {

/// A digest of the type, permissions and content of each entry of a snapshot, by its path from
/// the snapshot's folder, such as "/src/train.py".
using SnapshotDigests = std::map<std::string, std::string>;

/// Reads every file of a freshly unpacked snapshot, so call it on a background thread.
Result<SnapshotDigests> digest_snapshot(const std::string& folder);

struct FolderSummary {
  std::int64_t bytes = 0;
  /// Changes whenever a file is added, removed or written, except within `__pycache__`.
  std::string fingerprint;
};

/// Walks the whole folder, so call it on a background thread.
[[nodiscard]] FolderSummary measure_folder(const std::string& folder);

/// Finds out which files of a snapshot any process opens, moves or changes, with inotify.
class FileUseWatch {
 public:
  /// Nothing if the kernel cannot watch so many folders.
  static std::optional<FileUseWatch> start(const std::string& folder,
                                           const SnapshotDigests& snapshot);

  /// The regular files that nothing has used since the start. None if events were lost.
  [[nodiscard]] std::set<std::string> unused_files() &&;

 private:
  FileUseWatch() = default;

  std::string folder_;
  io::Fd events_;
  std::map<int, std::string> prefixes_;  ///< The path of each watched folder, by its watch.
  std::set<std::string> files_;
};

/// A cached folder in which `setup` has succeeded.
struct FinishedSetup {
  std::string cache_key;
  std::string folder;
  SnapshotDigests snapshot;
  std::set<std::string> unused_files;
  std::string fingerprint;  ///< The folder's fingerprint before its first trial.

  /// The files that differ in `other`, if replacing them gives the same result as running `setup`
  /// again; otherwise nothing. Both snapshots must have the same paths, `setup` must have used none
  /// of those files, and no trial may have changed the folder. It walks the folder, so call it on a
  /// background thread.
  [[nodiscard]] std::optional<std::vector<std::string>> edits_for(
      const SnapshotDigests& other) const;
};

/// Moves the files at the paths `edits` from one folder to another.
Result<> move_edits(const std::vector<std::string>& edits, const std::string& from,
                    const std::string& to);

}  // namespace tunemq::agent
