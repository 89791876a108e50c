/// Matches paths against the patterns of ignore files, as gitignore(5) defines them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunemq::io {

/// Paths are lists of names.
class IgnoreRules {
 public:
  using Path = std::vector<std::string>;

  /// Adds the lines of a file that lies in `folder`, which must hold every path asked about
  /// afterwards. Later lines win.
  void add(std::string_view text, const Path& folder);

  /// What the last line that matches says, or `otherwise` if none does.
  [[nodiscard]] bool ignores(const Path& path, bool is_folder, bool otherwise = false) const;

 private:
  struct Rule {
    std::size_t depth = 0;  ///< Of the folder that its file lies in.
    Path pattern;           ///< Wildcards for each name below that folder; `**` is any number.
    bool negated = false;
    bool only_folders = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace tunemq::io
