/// Finds items in files: the lines of a list for `each`, and the paths that match for `glob`. Each
/// function throws InvalidError for what the user has to mend.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tunemq {

using TextVisitor = std::function<void(std::string_view)>;

struct ListFile {
  std::string path;
  std::string name;  ///< For messages.
  bool split_at_nul = false;
};

/// Visits each line that is not blank, without its line end and any byte order mark. Each is valid
/// UTF-8, and short enough to be one word of a command. The file may be a pipe.
void for_each_line(const ListFile& file, std::vector<std::string>& warnings,
                   const TextVisitor& visit);

/// The paths that match a shell's pattern, sorted, in which `**` stands for any depth of folders. A
/// relative pattern starts from `folder`, and gives paths that are relative to it.
[[nodiscard]] std::vector<std::string> matching_paths(const std::string& pattern,
                                                      const std::string& folder);

}  // namespace tunemq
