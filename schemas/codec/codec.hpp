/// Converts structs to and from MessagePack, and so a Value and JSON, by their one field list:
///
///     static void fields(auto& self, auto& field) {
///       field("step", self.step);             // an empty optional is left out
///       field.nullable("score", self.score);  // an empty optional is written as null
///     }
///
/// Reading ignores unknown keys and leaves absent ones at their defaults, so fields may be added.
/// A variant is its alternative's map plus `"type": T::kType`.
#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "../base/enums.hpp"
#include "../base/result.hpp"
#include "../base/units.hpp"
#include "../base/value.hpp"
#include "document.hpp"
#include "msgpack.hpp"
#include "packer.hpp"

namespace tunemq {

/// Specialised for each kind of type, with `void write(Packer&, const T&)` and
/// `bool read(const Node&, T&, codec::Mismatch&)`.
template <class T>
struct Codec;

namespace codec {

/// Why a read failed. Each method updates `message` and returns false, for the caller to return.
struct Mismatch {
  std::string message;

  bool expected(std::string_view what, const Node& found);
  bool unknown_name(const Node& found);
  bool inside(std::string_view key);
};

/// Writes the fields of one map. Its destructor closes the map.
class FieldWriter {
 public:
  explicit FieldWriter(Packer& packer) : packer_(packer), start_(packer.open_map()) {}
  FieldWriter(const FieldWriter&) = delete;
  FieldWriter& operator=(const FieldWriter&) = delete;
  ~FieldWriter() { packer_.close_map(start_, size_); }

  template <class T>
  void operator()(std::string_view key, const T& member) {
    Codec<T>::write(entry(key), member);
  }
  template <class T>
  void operator()(std::string_view key, const std::optional<T>& member) {
    if (member) (*this)(key, *member);
  }
  template <class T>
  void nullable(std::string_view key, const std::optional<T>& member) {
    Codec<std::optional<T>>::write(entry(key), member);
  }
  /// Writes a key. The caller writes its value.
  Packer& entry(std::string_view key);

 private:
  Packer& packer_;
  std::size_t start_;
  std::size_t size_ = 0;
};

/// Reads the fields of one map into a struct's members.
class FieldReader {
 public:
  FieldReader(const Node& map, Mismatch& mismatch);

  template <class T>
  void operator()(std::string_view key, T& member) {
    const Node* value = find(key);
    if (value != nullptr && !Codec<T>::read(*value, member, mismatch_)) ok_ = mismatch_.inside(key);
  }
  template <class T>
  void nullable(std::string_view key, T& member) {
    (*this)(key, member);
  }
  [[nodiscard]] bool ok() const { return ok_; }

 private:
  /// Finds nothing once a field has failed, so that the first failure is the one reported.
  const Node* find(std::string_view key);

  const Node& map_;
  Mismatch& mismatch_;
  /// The key after the last one found. Keys usually come in the field list's order.
  const Node* cursor_;
  /// Once a key was not in its place: one bit for each key of the map, by a hash. Most keys that
  /// are out of place are absent, and this says so with no search.
  std::uint64_t key_bits_ = 0;
  bool ok_;
};

template <class T>
concept HasFields = requires(const T& object, FieldWriter& writer) { T::fields(object, writer); };

template <class T>
concept Leaf = std::same_as<T, bool> || std::same_as<T, std::int64_t> || std::same_as<T, double> ||
               std::same_as<T, std::string> || std::same_as<T, Bytes> || std::same_as<T, Map> ||
               std::same_as<T, Value> || std::same_as<T, Seconds> || std::same_as<T, Step> ||
               std::same_as<T, Amount>;

}  // namespace codec

template <class T>
[[nodiscard]] std::string encode(const T& object) {
  Packer packer;
  Codec<T>::write(packer, object);
  return std::move(packer).finish();
}

/// Encodes a map that has no struct. `write` is called with a FieldWriter, and adds the fields.
[[nodiscard]] std::string encode_map(const auto& write) {
  Packer packer;
  {
    codec::FieldWriter field{packer};
    write(field);
  }
  return std::move(packer).finish();
}

template <class T>
Result<T> decode(const Node& node) {
  T object{};
  codec::Mismatch mismatch;
  if (!Codec<T>::read(node, object, mismatch)) return invalid(std::move(mismatch.message));
  return object;
}

template <class T>
Result<T> decode(const Result<Document>& document) {
  return document ? decode<T>(document->root()) : document.failure();
}

template <class T>
[[nodiscard]] Value to_value(const T& object) {
  return Document::parse_trusted(encode(object)).root().tree();
}

template <class T>
Result<T> from_value(const Value& value) {
  return decode<T>(Document::parse_trusted(pack(value)).root());
}

/// Defined in codec.cpp.
template <codec::Leaf T>
struct Codec<T> {
  static void write(Packer& packer, const T& object);
  static bool read(const Node& node, T& object, codec::Mismatch& mismatch);
};

template <class Tag>
struct Codec<Id<Tag>> {
  static void write(Packer& packer, const Id<Tag>& id) { packer.text(id.text); }
  static bool read(const Node& node, Id<Tag>& id, codec::Mismatch& mismatch) {
    return Codec<std::string>::read(node, id.text, mismatch);
  }
};

template <NamedEnum E>
struct Codec<E> {
  static void write(Packer& packer, E choice) { packer.text(name_of(choice)); }
  static bool read(const Node& node, E& choice, codec::Mismatch& mismatch) {
    const auto named = node.kind == Node::Kind::text ? enum_named<E>(node.content()) : std::nullopt;
    if (!named) return mismatch.unknown_name(node);
    choice = *named;
    return true;
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static void write(Packer& packer, const std::optional<T>& maybe) {
    maybe ? Codec<T>::write(packer, *maybe) : packer.null();
  }
  static bool read(const Node& node, std::optional<T>& maybe, codec::Mismatch& mismatch) {
    maybe.reset();
    return node.kind == Node::Kind::null || Codec<T>::read(node, maybe.emplace(), mismatch);
  }
};

template <class T>
struct Codec<std::vector<T>> {
  /// A list's stated size is not trusted, so room for more items is made only as they are read.
  static constexpr std::uint32_t kMaxReserved = 1024;

  static void write(Packer& packer, const std::vector<T>& items) {
    packer.list(items.size());
    for (const T& item : items) Codec<T>::write(packer, item);
  }
  static bool read(const Node& node, std::vector<T>& items, codec::Mismatch& mismatch) {
    if (node.kind != Node::Kind::list) return mismatch.expected("a list", node);
    items.clear();
    items.reserve(std::min(node.size, kMaxReserved));
    for (const Node* item = node.first(); item != node.next(); item = item->next()) {
      if (!Codec<T>::read(*item, items.emplace_back(), mismatch)) return false;
    }
    return true;
  }
};

template <class T>
struct Codec<std::map<std::string, T>> {
  static void write(Packer& packer, const std::map<std::string, T>& items) {
    codec::FieldWriter field{packer};
    for (const auto& [key, item] : items) field(key, item);
  }
  static bool read(const Node& node, std::map<std::string, T>& items, codec::Mismatch& mismatch) {
    if (node.kind != Node::Kind::map) return mismatch.expected("a map", node);
    items.clear();
    for (const Node* key = node.first(); key != node.next(); key = key->next()->next()) {
      if (!Codec<T>::read(*key->next(), items[std::string(key->content())], mismatch)) {
        return mismatch.inside(key->content());
      }
    }
    return true;
  }
};

template <codec::HasFields T>
struct Codec<T> {
  static void write(Packer& packer, const T& object) {
    codec::FieldWriter field{packer};
    T::fields(object, field);
  }
  static bool read(const Node& node, T& object, codec::Mismatch& mismatch) {
    codec::FieldReader field{node, mismatch};
    T::fields(object, field);
    return field.ok();
  }
};

template <class... Ts>
struct Codec<std::variant<Ts...>> {
  static void write(Packer& packer, const std::variant<Ts...>& any) {
    codec::FieldWriter field{packer};
    std::visit(
        [&field]<class T>(const T& one) {
          field.entry("type").text(T::kType);
          T::fields(one, field);
        },
        any);
  }
  static bool read(const Node& node, std::variant<Ts...>& any, codec::Mismatch& mismatch) {
    const Node* type = node.find("type");
    if (type == nullptr || type->kind != Node::Kind::text) {
      return mismatch.expected("a map with a type", node);
    }
    bool ok = false;
    const bool known =
        ((type->content() == Ts::kType &&
          (ok = Codec<Ts>::read(node, any.template emplace<Ts>(), mismatch), true)) ||
         ...);
    return known ? ok : mismatch.unknown_name(*type) || mismatch.inside("type");
  }
};

}  // namespace tunemq
