#include "schemas/codec/json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "schemas/base/text.hpp"
#include "schemas/codec/document.hpp"
#include "schemas/codec/packer.hpp"
#include "schemas/codec/tree_builder.hpp"

namespace tunemq {
namespace {

using Json = nlohmann::json;

/// Writes JSON straight from the nodes. Building nlohmann's tree first takes several times as long.
class JsonWriter {
 public:
  explicit JsonWriter(int indent) : indent_(indent) {}

  void add(const Node& node) {
    switch (node.kind) {
      case Node::Kind::null:
        text_ += "null";
        break;
      case Node::Kind::flag:
        text_ += node.integer != 0 ? "true" : "false";
        break;
      case Node::Kind::integer:
        text_ += std::to_string(node.integer);
        break;
      case Node::Kind::real:
        add_float(node.real);
        break;
      case Node::Kind::text:
      case Node::Kind::bytes:
        add_string(node.content());
        break;
      case Node::Kind::list:
      case Node::Kind::map:
        add_container(node);
        break;
    }
  }

  std::string finish() && { return std::move(text_); }

 private:
  /// Programs often read JSON with a YAML 1.1 parser, to which `1e-05` is text and `1.0e-05` a
  /// float.
  void add_float(double number) {
    std::string digits = std::isfinite(number) ? format_float(number) : "null";
    const std::size_t exponent = digits.find('e');
    if (exponent < digits.find('.')) digits.insert(exponent, ".0");
    text_ += digits;
  }

  void add_string(std::string_view content) {
    const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(content, plain)) {
      ((text_ += '"') += content) += '"';
    } else {
      text_ += Json(content).dump(-1, ' ', false, Json::error_handler_t::replace);
    }
  }

  void add_container(const Node& node) {
    const bool is_map = node.kind == Node::Kind::map;
    text_ += is_map ? '{' : '[';
    ++depth_;
    for (const Node* item = node.first(); item != node.next(); item = item->next()) {
      if (item != node.first()) text_ += ',';
      break_line();
      if (is_map) {
        add_string(std::exchange(item, item->next())->content());
        text_ += indent_ < 0 ? ":" : ": ";
      }
      add(*item);
    }
    --depth_;
    if (node.size > 0) break_line();
    text_ += is_map ? '}' : ']';
  }

  void break_line() {
    if (indent_ >= 0) (text_ += '\n').append(depth_ * static_cast<std::size_t>(indent_), ' ');
  }

  int indent_;
  std::size_t depth_ = 0;
  std::string text_;
};

/// Passes the events of nlohmann's streaming parser to a TreeBuilder.
struct JsonEventHandler {
  TreeBuilder tree;

  bool null() { return tree.add({}); }
  bool boolean(bool value) { return tree.add(value); }
  bool number_integer(std::int64_t value) { return tree.add(value); }
  bool number_unsigned(std::uint64_t value) {
    const bool fits = value <= std::numeric_limits<std::int64_t>::max();
    return tree.add(fits ? Value(value) : Value(static_cast<double>(value)));
  }
  bool number_float(double value, const std::string& /*text*/) { return tree.add(value); }
  bool string(std::string& value) { return tree.add(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) { return tree.refuse("JSON has no binary values"); }
  bool start_object(std::size_t /*size*/) { return tree.open(Map{}); }
  bool key(std::string& name) { return tree.add(std::move(name)); }
  bool end_object() { return tree.close(); }
  bool start_array(std::size_t /*size*/) { return tree.open(List{}); }
  bool end_array() { return tree.close(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) {
    const std::string_view what = error.what();  // "[json.exception.parse_error.101] parse ..."
    return tree.refuse(std::string(what.substr(what.find(' ') + 1)));
  }
};

}  // namespace

std::string to_json(const Node& node, int indent) {
  JsonWriter writer{indent};
  writer.add(node);
  return std::move(writer).finish();
}

std::string to_json(const Value& value, int indent) {
  Packer packer;
  packer.tree(value);
  return to_json(Document::parse_trusted(std::move(packer).finish()).root(), indent);
}

Result<Value> parse_json(std::string_view text) {
  JsonEventHandler handler;
  Json::sax_parse(text, &handler);
  return std::move(handler.tree).finish();
}

}  // namespace tunemq
