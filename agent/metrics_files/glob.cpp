#include "agent/metrics_files/glob.hpp"

#include <fnmatch.h>

#include <filesystem>

namespace tunemq::agent {
namespace {

using Path = std::filesystem::path;

/// Adds what lies below `found` and matches the names from `name` up to `end`.
void add_matches(const Path& found, Path::iterator name, const Path::iterator& end,
                 std::vector<std::string>& matches) {
  if (name == end) return matches.push_back(found.string());
  const auto rest = std::next(name);
  std::error_code error;  // A folder that cannot be listed, or has just gone, matches nothing.
  if (std::filesystem::exists(found / *name, error)) {
    return add_matches(found / *name, rest, end, matches);
  }
  if (name->native().find_first_of("*?[") == std::string::npos) return;

  const bool any_depth = *name == "**";
  if (any_depth) add_matches(found, rest, end, matches);
  for (std::filesystem::directory_iterator entry(found, error), last; entry != last;
       entry.increment(error)) {
    if (::fnmatch(name->c_str(), entry->path().filename().c_str(), FNM_PERIOD) != 0) continue;
    if (!any_depth) {
      add_matches(entry->path(), rest, end, matches);
    } else if (!entry->is_symlink(error) && entry->is_directory(error)) {
      add_matches(entry->path(), name, end, matches);
    }
  }
}

}  // namespace

std::vector<std::string> matching_paths(const std::string& pattern) {
  const Path names(pattern);
  std::vector<std::string> matches;
  add_matches({}, names.begin(), names.end(), matches);
  return matches;
}

}  // namespace tunemq::agent
