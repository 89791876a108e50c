#include "schemas/codec/document.hpp"

#include <algorithm>
#include <limits>
#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include "schemas/base/limits.hpp"

namespace tunemq {
namespace {

/// Our messages have about one node for this many bytes.
constexpr std::size_t kBytesPerNode = 4;
constexpr std::size_t kMostNodesReserved = 4096;

/// Each method returns whether parsing should go on.
class Indexer : public msgpack::null_visitor {
 public:
  Indexer(std::vector<Node>& nodes, bool bounded) : nodes_(nodes), bounded_(bounded) {}

  std::string refusal;

  bool visit_nil() { return add(Node::Kind::null); }
  bool visit_boolean(bool value) { return add_integer(Node::Kind::flag, value ? 1 : 0); }
  bool visit_negative_integer(std::int64_t value) {
    return add_integer(Node::Kind::integer, value);
  }
  bool visit_positive_integer(std::uint64_t value) {
    if (value > std::numeric_limits<std::int64_t>::max()) {
      return refuse("an integer is above 2^63 - 1");
    }
    return add_integer(Node::Kind::integer, static_cast<std::int64_t>(value));
  }
  bool visit_float32(float value) { return visit_float64(value); }
  bool visit_float64(double value) {
    if (!add(Node::Kind::real)) return false;
    nodes_.back().real = value;
    return true;
  }
  bool visit_str(const char* data, std::uint32_t size) {
    return add_content(Node::Kind::text, data, size);
  }
  bool visit_bin(const char* data, std::uint32_t size) {
    return add_content(Node::Kind::bytes, data, size);
  }
  bool visit_ext(const char* /*data*/, std::uint32_t /*size*/) {
    return refuse("extension types are not used");
  }
  bool start_array(std::uint32_t size) { return open(Node::Kind::list, size); }
  bool end_array() { return close(); }
  bool start_map(std::uint32_t size) {
    return bounded_ && size > limits::kMapEntries ? refuse(limits::too_many_entries())
                                                  : open(Node::Kind::map, size);
  }
  bool start_map_key() {
    key_ = nodes_.size();
    return true;
  }
  bool end_map_key() {
    return nodes_[key_].kind == Node::Kind::text || refuse("a map has a key that is not text");
  }
  bool end_map() { return close(); }

 private:
  bool add(Node::Kind kind) {
    if (bounded_ && nodes_.size() == limits::kValues) return refuse(limits::too_many_values());
    nodes_.emplace_back().kind = kind;
    return true;
  }
  bool add_integer(Node::Kind kind, std::int64_t value) {
    if (!add(kind)) return false;
    nodes_.back().integer = value;
    return true;
  }
  bool add_content(Node::Kind kind, const char* data, std::uint32_t size) {
    if (!add(kind)) return false;
    nodes_.back().data = data;
    nodes_.back().size = size;
    return true;
  }

  /// While a container is open, its node holds where the one around it is.
  bool open(Node::Kind kind, std::uint32_t size) {
    if (bounded_ && depth_ == limits::kNesting) return refuse(limits::too_deep());
    if (!add_integer(kind, static_cast<std::int64_t>(open_))) return false;
    nodes_.back().size = size;
    open_ = nodes_.size() - 1;
    ++depth_;
    return true;
  }
  bool close() {
    Node& container = nodes_[open_];
    container.span = static_cast<std::uint32_t>(nodes_.size() - open_);
    // If it was a key, the keys within it are not the one to judge.
    key_ = std::exchange(open_, static_cast<std::size_t>(container.integer));
    --depth_;
    return true;
  }

  bool refuse(std::string reason) {
    refusal = std::move(reason);
    return false;
  }

  std::vector<Node>& nodes_;
  bool bounded_;
  std::size_t open_ = 0;
  std::size_t depth_ = 0;
  std::size_t key_ = 0;
};

}  // namespace

const Node* Node::find(std::string_view key) const {
  if (kind != Kind::map) return nullptr;
  for (const Node* name = first(); name != next(); name = name->next()->next()) {
    if (name->content() == key) return name->next();
  }
  return nullptr;
}

Value Node::tree() const {
  switch (kind) {
    case Kind::null:
      break;
    case Kind::flag:
      return integer != 0;
    case Kind::integer:
      return integer;
    case Kind::real:
      return real;
    case Kind::text:
      return content();
    case Kind::bytes:
      return Bytes{std::string(content())};
    case Kind::list: {
      List items;
      items.reserve(size);
      for (const Node* item = first(); item != next(); item = item->next()) {
        items.push_back(item->tree());
      }
      return items;
    }
    case Kind::map: {
      Map entries;
      entries.reserve(size);
      for (const Node* name = first(); name != next(); name = name->next()->next()) {
        entries.set(name->content(), name->next()->tree());
      }
      return entries;
    }
  }
  return {};
}

Result<Document> Document::parse(std::string bytes) { return index(std::move(bytes), true); }
Document Document::of_own(std::string bytes) { return *index(std::move(bytes), false); }

Result<Document> Document::index(std::string bytes, bool bounded) {
  Document document;
  document.bytes_ = std::make_shared<const std::string>(std::move(bytes));
  const std::string& input = *document.bytes_;
  document.nodes_.reserve(std::min(input.size() / kBytesPerNode, kMostNodesReserved));
  Indexer indexer{document.nodes_, bounded};
  std::size_t offset = 0;
  if (!msgpack::parse(input.data(), input.size(), offset, indexer) || !indexer.refusal.empty()) {
    return invalid(indexer.refusal.empty() ? "not MessagePack, or cut short" : indexer.refusal);
  }
  if (offset != input.size()) return invalid("bytes follow the end of the message");
  return document;
}

}  // namespace tunemq
