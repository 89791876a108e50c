#include "schemas/msgpack.hpp"

#include <bit>
#include <limits>
#include <msgpack/null_visitor.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include "schemas/tree_builder.hpp"

namespace tunemq {
namespace {

class Writer {
 public:
  void add(const Value& value) {
    if (const auto* text = value.get_if<std::string>()) {
      add_text(*text);
    } else if (const auto* integer = value.get_if<std::int64_t>()) {
      packer_.pack_int64(*integer);
    } else if (const auto* real = value.get_if<double>()) {
      add_float(*real);
    } else if (const auto* map = value.get_if<Map>()) {
      packer_.pack_map(length(*map));
      for (const auto& [key, item] : *map) {
        add_text(key);
        add(item);
      }
    } else if (const auto* list = value.get_if<List>()) {
      packer_.pack_array(length(*list));
      for (const Value& item : *list) add(item);
    } else if (const auto* bytes = value.get_if<Bytes>()) {
      packer_.pack_bin(length(bytes->data));
      output_ += bytes->data;
    } else if (const auto* flag = value.get_if<bool>()) {
      *flag ? packer_.pack_true() : packer_.pack_false();
    } else {
      packer_.pack_nil();
    }
  }

  /// The stream interface that the packer writes to.
  void write(const char* data, std::size_t size) { output_.append(data, size); }
  std::string finish() && { return std::move(output_); }

 private:
  static std::uint32_t length(const auto& items) {
    return static_cast<std::uint32_t>(items.size());
  }

  void add_text(const std::string& text) {
    packer_.pack_str(length(text));
    output_ += text;
  }

  /// The library's pack_double writes a whole number as an integer.
  void add_float(double number) {
    output_ += '\xcb';
    const auto bits = std::bit_cast<std::uint64_t>(number);
    for (int shift = 56; shift >= 0; shift -= 8) output_ += static_cast<char>(bits >> shift);
  }

  std::string output_;
  msgpack::packer<Writer> packer_{*this};
};

struct Reader : msgpack::null_visitor {
  TreeBuilder tree;

  bool visit_nil() { return tree.add({}); }
  bool visit_boolean(bool value) { return tree.add(value); }
  bool visit_positive_integer(std::uint64_t value) {
    if (value <= std::numeric_limits<std::int64_t>::max()) return tree.add(value);
    return tree.refuse("an integer is above 2^63 - 1");
  }
  bool visit_negative_integer(std::int64_t value) { return tree.add(value); }
  bool visit_float32(float value) { return tree.add(static_cast<double>(value)); }
  bool visit_float64(double value) { return tree.add(value); }
  bool visit_str(const char* data, std::uint32_t size) {
    return tree.add(std::string_view(data, size));
  }
  bool visit_bin(const char* data, std::uint32_t size) {
    return tree.add(Bytes{std::string(std::string_view(data, size))});
  }
  bool visit_ext(const char* /*data*/, std::uint32_t /*size*/) {
    return tree.refuse("extension types are not used");
  }
  bool start_array(std::uint32_t /*size*/) { return tree.open(List{}); }
  bool end_array() { return tree.close(); }
  bool start_map(std::uint32_t /*size*/) { return tree.open(Map{}); }
  bool end_map() { return tree.close(); }
};

}  // namespace

std::string pack(const Value& value) {
  Writer writer;
  writer.add(value);
  return std::move(writer).finish();
}

Result<Value> unpack(std::string_view bytes) {
  Reader reader;
  std::size_t offset = 0;
  if (!msgpack::parse(bytes.data(), bytes.size(), offset, reader)) {
    reader.tree.refuse("not MessagePack, or cut short");
  } else if (offset != bytes.size()) {
    reader.tree.refuse("bytes follow the end of the message");
  }
  return std::move(reader.tree).finish();
}

}  // namespace tunemq
