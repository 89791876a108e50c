#include "schemas/json.hpp"

#include <limits>
#include <nlohmann/json.hpp>

#include "schemas/tree_builder.hpp"

namespace tunemq {
namespace {

using Json = nlohmann::ordered_json;

Json convert(const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return *flag;
  if (const auto* integer = value.get_if<std::int64_t>()) return *integer;
  if (const auto* real = value.get_if<double>()) return *real;
  if (const auto* text = value.get_if<std::string>()) return *text;
  if (const auto* bytes = value.get_if<Bytes>()) return bytes->data;
  if (const auto* list = value.get_if<List>()) {
    Json array = Json::array();
    for (const Value& item : *list) array.push_back(convert(item));
    return array;
  }
  if (const auto* map = value.get_if<Map>()) {
    Json object = Json::object();
    for (const auto& [key, item] : *map) object[key] = convert(item);
    return object;
  }
  return nullptr;
}

/// nlohmann's SAX interface.
struct Reader {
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

std::string to_json(const Value& value, int indent) {
  return convert(value).dump(indent, ' ', false, Json::error_handler_t::replace);
}

Result<Value> parse_json(std::string_view text) {
  Reader reader;
  Json::sax_parse(text, &reader);
  return std::move(reader.tree).finish();
}

}  // namespace tunemq
