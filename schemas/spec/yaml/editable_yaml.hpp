/// A YAML or JSON file of the user's, in which some values are replaced and the rest must keep
/// their meaning. What `no`, `0o17` or `!include` means is up to the program that reads the file,
/// so scalars, tags, anchors and aliases are kept as written and never turned into a Value.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::formats {

class EditableYaml {
 public:
  struct Node {
    enum class Kind : std::uint8_t { plain, quoted, list, map, alias };

    Kind kind = Kind::map;
    std::string text;    ///< A scalar's content, or the anchor that an alias refers to.
    std::string anchor;  ///< Empty if it has none; likewise `tag`.
    std::string tag;
    std::vector<Node> children;  ///< A list's items, or a map's keys and values in turn.
  };

  /// Reads one document of UTF-8 text, whose top is a map.
  static Result<EditableYaml> read(std::string_view text, const std::string& file_name);

  /// Sets the value at a dotted name, such as `optimizer.lr` or `layers.0.size`, as editing the
  /// file by hand would. If the value has an anchor, its aliases change with it. If it is reached
  /// through an alias or a `<<`, it changes only here. Returns false if the key was new.
  Result<bool> set(std::string_view name, const Value& value);

  /// Whether the value at a dotted name is text in quotes.
  [[nodiscard]] bool is_quoted(std::string_view name) const;

  /// Of the comments, only those above the first key remain; Hydra reads `# @package` there.
  [[nodiscard]] std::string to_yaml() const;
  /// For a document that was JSON. It fails on what YAML reads and JSON lacks, such as a comment.
  Result<std::string> to_json() const;

 private:
  std::string opening_comments_;
  Node root_;
};

}  // namespace tunemq::formats
