/// A parsed MessagePack message. It is a flat array of nodes that point into the original bytes, so
/// decoding a struct from it needs no tree in between.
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

/// One item of a document. The items of a list follow its node directly, and so do the entries of a
/// map, each as a key and then its value.
struct Node {
  enum class Kind : std::uint8_t { null, flag, integer, real, text, bytes, list, map };

  Kind kind = Kind::null;
  std::uint32_t size = 0;  ///< Bytes of text, items of a list, or entries of a map.
  std::uint32_t span = 1;  ///< The number of nodes in its subtree, itself included.
  union {
    std::int64_t integer = 0;  ///< Also holds a flag, as 0 or 1.
    double real;
    const char* data;
  };

  /// The first item inside a list or a map.
  [[nodiscard]] const Node* first() const { return this + 1; }
  /// The node after this one and all that it holds.
  [[nodiscard]] const Node* next() const { return this + span; }
  /// The characters of text, or the raw bytes.
  [[nodiscard]] std::string_view content() const { return {data, size}; }
  /// The value of a key; null if this is no map, or lacks it.
  [[nodiscard]] const Node* find(std::string_view key) const;
  /// Copies the item and all that it holds.
  [[nodiscard]] Value tree() const;
};

class Document {
 public:
  /// Reads exactly one item, within the bounds of limits.hpp. A length prefix is not trusted, so it
  /// never decides how much is allocated.
  static Result<Document> parse(std::string bytes);
  /// Reads what this program has packed itself, so no limit applies and it cannot fail.
  [[nodiscard]] static Document parse_trusted(std::string bytes);

  [[nodiscard]] const Node& root() const { return nodes_[root_]; }
  /// Makes one of its nodes the root.
  void narrow_to(const Node& node) { root_ = static_cast<std::size_t>(&node - nodes_.data()); }

 private:
  static Result<Document> index(std::string bytes, bool bounded);

  std::shared_ptr<const std::string> bytes_;  ///< Shared, since copies' nodes point into it too.
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
};

/// Reads items that were packed one after another. It copies no bytes, and keeps one set of nodes.
class ItemReader {
 public:
  /// `bytes` outlives it.
  explicit ItemReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }
  /// The next item, within the bounds of limits.hpp. It is valid until the next call.
  Result<const Node*> next();

 private:
  std::string_view rest_;
  std::vector<Node> nodes_;
};

}  // namespace tunemq
