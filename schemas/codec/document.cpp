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
constexpr std::size_t kMaxNodesReserved = 4096;

/// Appends a node for each event of msgpack's parser. Each method returns whether it should go on.
class NodeCollector : public msgpack::null_visitor {
 public:
  NodeCollector(std::vector<Node>& nodes, bool bounded) : nodes_(nodes), applies_limits_(bounded) {}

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
    return applies_limits_ && size > limits::kMapEntries ? refuse(limits::too_many_entries())
                                                         : open(Node::Kind::map, size);
  }
  bool start_map_key() {
    last_key_ = nodes_.size();
    return true;
  }
  bool end_map_key() {
    return nodes_[last_key_].kind == Node::Kind::text || refuse("a map has a key that is not text");
  }
  bool end_map() { return close(); }

 private:
  bool add(Node::Kind kind) {
    if (applies_limits_ && nodes_.size() == limits::kValues)
      return refuse(limits::too_many_values());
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

  /// Until a container is closed, its `integer` holds the index of the container around it.
  bool open(Node::Kind kind, std::uint32_t size) {
    if (applies_limits_ && depth_ == limits::kNesting) return refuse(limits::too_deep());
    if (!add_integer(kind, static_cast<std::int64_t>(open_container_))) return false;
    nodes_.back().size = size;
    open_container_ = nodes_.size() - 1;
    ++depth_;
    return true;
  }
  bool close() {
    Node& container = nodes_[open_container_];
    container.span = static_cast<std::uint32_t>(nodes_.size() - open_container_);
    // If this container is itself a key, end_map_key must refuse it, and not look at a key inside.
    last_key_ = std::exchange(open_container_, static_cast<std::size_t>(container.integer));
    --depth_;
    return true;
  }

  bool refuse(std::string reason) {
    refusal = std::move(reason);
    return false;
  }

  std::vector<Node>& nodes_;
  bool applies_limits_;
  std::size_t open_container_ = 0;
  std::size_t depth_ = 0;
  std::size_t last_key_ = 0;
};

/// Adds the nodes of the first item in `input`, and returns its length.
Result<std::size_t> index_item(std::string_view input, bool bounded, std::vector<Node>& nodes) {
  NodeCollector collector{nodes, bounded};
  std::size_t length = 0;
  if (!msgpack::parse(input.data(), input.size(), length, collector) ||
      !collector.refusal.empty()) {
    return invalid(collector.refusal.empty() ? "not MessagePack, or cut short" : collector.refusal);
  }
  return length;
}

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
Document Document::parse_trusted(std::string bytes) { return *index(std::move(bytes), false); }

Result<Document> Document::index(std::string bytes, bool bounded) {
  Document document;
  document.bytes_ = std::make_shared<const std::string>(std::move(bytes));
  const std::string& input = *document.bytes_;
  document.nodes_.reserve(std::min(input.size() / kBytesPerNode, kMaxNodesReserved));
  const Result<std::size_t> length = index_item(input, bounded, document.nodes_);
  if (!length) return length.failure();
  if (*length != input.size()) return invalid("bytes follow the end of the message");
  return document;
}

Result<const Node*> ItemReader::next() {
  nodes_.clear();
  const Result<std::size_t> length = index_item(rest_, /*bounded=*/true, nodes_);
  if (!length) return length.failure();
  rest_.remove_prefix(*length);
  return nodes_.data();
}

}  // namespace tunemq
