/// Folders as zstd-compressed tar files: snapshots, checkpoints and artifacts.
#pragma once

#include <string>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::io {

/// Archives all that is in `folder`. Links are stored as links. See list_folder() for `unreadable`.
Result<> pack_folder(const std::string& folder, const std::string& archive,
                     std::vector<std::string>* unreadable = nullptr);

/// Archives a working folder, less what .gitignore and .tunemqignore name. The same files give
/// the same bytes. Past the size limit, the failure names the largest files.
Result<> pack_snapshot(const std::string& folder, const std::string& archive);

/// Unpacks into `folder`, which it creates. No entry can leave it.
Result<> unpack_folder(const std::string& archive, const std::string& folder);

}  // namespace tunemq::io
