#include "schemas/codec/codec.hpp"

#include <cmath>
#include <limits>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq {
namespace {

/// Amounts and times beyond this are nonsense, and would overflow as integers.
constexpr double kLargestQuantity = 1e14;

void write_integer_if_whole(Packer& packer, double number) {
  const bool whole = number == std::floor(number) && std::abs(number) <= kLargestQuantity;
  whole ? packer.integer(static_cast<std::int64_t>(number)) : packer.real(number);
}

std::optional<double> number_in(const Node& node) {
  if (node.kind == Node::Kind::integer) return static_cast<double>(node.integer);
  return node.kind == Node::Kind::real ? std::optional(node.real) : std::nullopt;
}

std::uint64_t bit_of(std::string_view key) {
  if (key.empty()) return 1;
  const auto letter = [&](char one) { return static_cast<std::size_t>(one); };
  return std::uint64_t{1} << (((key.size() * 11) + (letter(key.front()) * 3) + letter(key.back())) %
                              64);
}

template <class T>
bool read_quantity(const Node& node, T& quantity, codec::Mismatch& mismatch) {
  const auto number = number_in(node);
  const double largest = std::same_as<T, Step> ? limits::kStep : kLargestQuantity;
  if (!number || !(std::abs(*number) <= largest)) {
    return mismatch.expected("a finite number", node);
  }
  if constexpr (std::same_as<T, Amount>) {
    // Rounds to the nearest unit: the writer has already rounded down.
    quantity = Amount{std::llround(*number * Amount::kUnitsPerWhole)};
  } else {
    quantity = T{*number};
  }
  return true;
}

}  // namespace

bool codec::Mismatch::expected(std::string_view what, const Node& found) {
  message = "expected " + std::string(what) + ", got " + std::string(found.tree().kind_name());
  return false;
}

bool codec::Mismatch::unknown_name(const Node& found) {
  message = "unknown name '" + format_value(found.tree()).substr(0, 80) + "'";
  return false;
}

bool codec::Mismatch::inside(std::string_view key) {
  message = std::string(key) + ": " + message;
  return false;
}

Packer& codec::FieldWriter::entry(std::string_view key) {
  ++size_;
  packer_.text(key);
  return packer_;
}

codec::FieldReader::FieldReader(const Node& map, Mismatch& mismatch)
    : map_(map),
      mismatch_(mismatch),
      cursor_(map.first()),
      ok_(map.kind == Node::Kind::map || mismatch.expected("a map", map)) {}

const Node* codec::FieldReader::find(std::string_view key) {
  if (!ok_) return nullptr;
  const bool next = cursor_ != map_.next() && cursor_->content() == key;
  if (!next && key_bits_ == 0) {
    for (const Node* name = map_.first(); name != map_.next(); name = name->next()->next())
      key_bits_ |= bit_of(name->content());
  }
  if (!next && (key_bits_ & bit_of(key)) == 0) return nullptr;
  const Node* value = next ? cursor_->next() : map_.find(key);
  if (value != nullptr) cursor_ = value->next();
  return value;
}

template <codec::Leaf T>
void Codec<T>::write(Packer& packer, const T& object) {
  if constexpr (std::same_as<T, bool>) {
    packer.flag(object);
  } else if constexpr (std::same_as<T, std::int64_t>) {
    packer.integer(object);
  } else if constexpr (std::same_as<T, double>) {
    packer.real(object);
  } else if constexpr (std::same_as<T, std::string>) {
    packer.text(object);
  } else if constexpr (std::same_as<T, Bytes>) {
    packer.bytes(object.data);
  } else if constexpr (std::same_as<T, Seconds>) {
    packer.real(object.count());
  } else if constexpr (std::same_as<T, Step>) {
    write_integer_if_whole(packer, object.value);
  } else if constexpr (std::same_as<T, Amount>) {
    write_integer_if_whole(packer, object.number());
  } else {
    packer.tree(object);
  }
}

template <codec::Leaf T>
bool Codec<T>::read(const Node& node, T& object, codec::Mismatch& mismatch) {
  using Kind = Node::Kind;
  if constexpr (std::same_as<T, bool>) {
    if (node.kind != Kind::flag) return mismatch.expected("a boolean", node);
    object = node.integer != 0;
  } else if constexpr (std::same_as<T, std::int64_t>) {
    if (node.kind != Kind::integer) return mismatch.expected("an integer", node);
    object = node.integer;
  } else if constexpr (std::same_as<T, double>) {
    // JSON writes a number that is not finite as null.
    if (!number_in(node) && node.kind != Kind::null) return mismatch.expected("a number", node);
    object = number_in(node).value_or(std::numeric_limits<double>::quiet_NaN());
  } else if constexpr (std::same_as<T, std::string>) {
    if (node.kind != Kind::text) return mismatch.expected("text", node);
    object = std::string(node.content());
  } else if constexpr (std::same_as<T, Bytes>) {
    if (node.kind != Kind::bytes) return mismatch.expected("bytes", node);
    object.data = node.content();
  } else if constexpr (std::same_as<T, Map>) {
    if (node.kind != Kind::map) return mismatch.expected("a map", node);
    Value tree = node.tree();
    object = std::move(*tree.get_if<Map>());
  } else if constexpr (std::same_as<T, Value>) {
    object = node.tree();
  } else {
    return read_quantity(node, object, mismatch);
  }
  return true;
}

template struct Codec<bool>;
template struct Codec<std::int64_t>;
template struct Codec<double>;
template struct Codec<std::string>;
template struct Codec<Bytes>;
template struct Codec<Map>;
template struct Codec<Value>;
template struct Codec<Seconds>;
template struct Codec<Step>;
template struct Codec<Amount>;

}  // namespace tunemq
