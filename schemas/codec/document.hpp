/// MessagePack that has been checked and indexed, but not copied into a tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "../base/result.hpp"
#include "../base/value.hpp"

namespace tunemq {

/// One item of a document. What a list or a map holds comes right after it, keys before values.
struct Node {
  enum class Kind : std::uint8_t { null, flag, integer, real, text, bytes, list, map };

  Kind kind = Kind::null;
  std::uint32_t size = 0;  ///< Bytes of text, items of a list, or entries of a map.
  std::uint32_t span = 1;  ///< How many nodes it takes, with all that it holds.
  union {
    std::int64_t integer = 0;  ///< Of a flag too.
    double real;
    const char* data;
  };

  [[nodiscard]] const Node* first() const { return this + 1; }
  [[nodiscard]] const Node* next() const { return this + span; }
  /// Of text or bytes.
  [[nodiscard]] std::string_view content() const { return {data, size}; }
  /// The value of a key; null if this is no map, or lacks it.
  [[nodiscard]] const Node* find(std::string_view key) const;
  [[nodiscard]] Value tree() const;
};

class Document {
 public:
  /// Reads exactly one item, within the bounds of limits.hpp. Nothing is allocated on the word of
  /// a length prefix.
  static Result<Document> parse(std::string bytes);
  /// For what this program has packed itself, however large.
  [[nodiscard]] static Document of_own(std::string bytes);

  [[nodiscard]] const Node& root() const { return nodes_[root_]; }
  /// Makes one of its nodes the root.
  void narrow_to(const Node& node) { root_ = static_cast<std::size_t>(&node - nodes_.data()); }

 private:
  static Result<Document> index(std::string bytes, bool bounded);

  std::shared_ptr<const std::string> bytes_;  ///< Shared, since copies' nodes point into it too.
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
};

}  // namespace tunemq
