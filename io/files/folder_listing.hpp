/// Which files go into an archive.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::io {

/// A plain file, a folder or a link. Sockets, pipes and devices are never listed.
struct FolderEntry {
  std::string path;  ///< Below the listed folder.
  unsigned mode = 0;
  std::int64_t size = 0;      ///< 0 unless it is a plain file.
  std::int64_t modified = 0;  ///< Unix time.
};

/// Everything below `folder`, sorted by name, each folder before what is in it. With `unreadable`,
/// a file or folder that may not be read is no failure: it is left out, and its path is added
/// there.
Result<std::vector<FolderEntry>> list_folder(const std::string& folder,
                                             std::vector<std::string>* unreadable = nullptr);

/// The same, less what git or .tunemqignore would ignore, and less what is of no use on another
/// machine: .git, .tunemq, Python's caches, and virtual environments.
Result<std::vector<FolderEntry>> list_snapshot(const std::string& folder);

}  // namespace tunemq::io
