/// Tells whether the files of a cached folder are still as they were when it was completed.
///
/// The size and the modification time of each are kept in `FOLDER.stamps`. They show what a cleaner
/// of temporary files, a power cut or a careless program does, and need no file to be read.
#pragma once

#include <string>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::agent {

inline constexpr const char* kStampsExtension = ".stamps";

/// Paths below the folder.
struct FolderChanges {
  std::vector<std::string> missing;
  std::vector<std::string> modified;
};

/// The paths of the regular files below `folder`.
[[nodiscard]] std::vector<std::string> list_files(const std::string& folder);

/// Notes those of `files` that exist.
Result<> stamp_files(const std::string& folder, const std::vector<std::string>& files);

/// Fails if the stamps are gone or damaged themselves.
Result<FolderChanges> find_changes(const std::string& folder);

}  // namespace tunemq::agent
