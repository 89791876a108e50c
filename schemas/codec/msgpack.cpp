#include "schemas/codec/msgpack.hpp"

#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include "schemas/codec/document.hpp"
#include "schemas/codec/packer.hpp"

namespace tunemq {

std::string pack(const Value& value) {
  Packer packer;
  packer.tree(value);
  return std::move(packer).finish();
}

Result<Value> unpack(std::string_view bytes) {
  const auto document = Document::parse(std::string(bytes));
  if (!document) return document.failure();
  return document->root().tree();
}

std::vector<std::string_view> split_packed(std::string_view bytes) {
  std::vector<std::string_view> pieces;
  while (!bytes.empty()) {
    std::size_t length = 0;
    msgpack::null_visitor skipper;
    if (!msgpack::parse(bytes.begin(), bytes.size(), length, skipper)) length = bytes.size();
    pieces.push_back(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
  return pieces;
}

}  // namespace tunemq
