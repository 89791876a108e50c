/// Converts structs to and from a Value, and so to MessagePack and JSON, by their one field list:
///
///     static void fields(auto& self, auto& field) {
///       field("step", self.step);             // an empty optional is left out
///       field.nullable("score", self.score);  // an empty optional is written as null
///     }
///
/// Reading ignores unknown keys and leaves absent ones at their defaults, so fields may be added.
/// A variant is its alternative's map plus `"type": T::kType`. Include this from .cpp files only.
#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "enums.hpp"
#include "result.hpp"
#include "units.hpp"
#include "value.hpp"

namespace tunemq {

/// Specialised for each kind of type, with `Value write(const T&)` and
/// `Result<> read(const Value&, T&)`.
template <class T>
struct Codec;

template <class T>
[[nodiscard]] Value to_value(const T& object) {
  return Codec<T>::write(object);
}

template <class T>
Result<T> from_value(const Value& value) {
  T object{};
  if (auto read = Codec<T>::read(value, object); !read) return read.failure();
  return object;
}

namespace codec {

[[nodiscard]] Failure mismatch(std::string_view expected, const Value& found);
[[nodiscard]] Failure inside(std::string_view key, const Failure& failure);
[[nodiscard]] Failure unknown_name(const Value& found);

class FieldWriter {
 public:
  explicit FieldWriter(Map& map) : map_(&map) {}

  template <class T>
  void operator()(const char* key, const T& member) {
    map_->append(key, to_value(member));
  }
  template <class T>
  void operator()(const char* key, const std::optional<T>& member) {
    if (member) (*this)(key, *member);
  }
  template <class T>
  void nullable(const char* key, const std::optional<T>& member) {
    map_->append(key, to_value(member));
  }

 private:
  Map* map_;
};

class FieldReader {
 public:
  explicit FieldReader(const Map& map) : map_(&map) {}

  template <class T>
  void operator()(const char* key, T& member) {
    if (const Value* value = map_->find(key)) keep(key, Codec<T>::read(*value, member));
  }
  template <class T>
  void nullable(const char* key, T& member) {
    (*this)(key, member);
  }
  /// The first failure, if any.
  Result<> finish() { return std::move(result_); }

 private:
  void keep(const char* key, const Result<>& result);

  const Map* map_;
  Result<> result_;
};

template <class T>
concept HasFields = requires(const T& object, FieldWriter& writer) { T::fields(object, writer); };

template <class T>
concept Leaf = std::same_as<T, bool> || std::same_as<T, std::int64_t> || std::same_as<T, double> ||
               std::same_as<T, std::string> || std::same_as<T, Bytes> || std::same_as<T, Map> ||
               std::same_as<T, Value> || std::same_as<T, Seconds> || std::same_as<T, Step> ||
               std::same_as<T, Amount>;

}  // namespace codec

/// Defined in codec.cpp.
template <codec::Leaf T>
struct Codec<T> {
  static Value write(const T& object);
  static Result<> read(const Value& value, T& object);
};

template <class Tag>
struct Codec<Id<Tag>> {
  static Value write(const Id<Tag>& id) { return id.text; }
  static Result<> read(const Value& value, Id<Tag>& id) {
    return Codec<std::string>::read(value, id.text);
  }
};

template <NamedEnum E>
struct Codec<E> {
  static Value write(E choice) { return name_of(choice); }
  static Result<> read(const Value& value, E& choice) {
    const auto* name = value.get_if<std::string>();
    const auto named = name != nullptr ? enum_named<E>(*name) : std::nullopt;
    if (!named) return codec::unknown_name(value);
    choice = *named;
    return {};
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static Value write(const std::optional<T>& maybe) { return maybe ? to_value(*maybe) : Value(); }
  static Result<> read(const Value& value, std::optional<T>& maybe) {
    maybe.reset();
    return value.is_null() ? Result<>() : Codec<T>::read(value, maybe.emplace());
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static Value write(const std::vector<T>& items) {
    List list;
    list.reserve(items.size());
    for (const T& item : items) list.push_back(to_value(item));
    return list;
  }
  static Result<> read(const Value& value, std::vector<T>& items) {
    const auto* list = value.get_if<List>();
    if (list == nullptr) return codec::mismatch("a list", value);
    items.clear();
    for (const Value& item : *list) {
      if (auto read = Codec<T>::read(item, items.emplace_back()); !read) return read;
    }
    return {};
  }
};

template <class T>
struct Codec<std::map<std::string, T>> {
  static Value write(const std::map<std::string, T>& items) {
    Map map;
    for (const auto& [key, item] : items) map.append(key, to_value(item));
    return map;
  }
  static Result<> read(const Value& value, std::map<std::string, T>& items) {
    const auto* map = value.get_if<Map>();
    if (map == nullptr) return codec::mismatch("a map", value);
    items.clear();
    for (const auto& [key, item] : *map) {
      if (auto read = Codec<T>::read(item, items[key]); !read) {
        return codec::inside(key, read.failure());
      }
    }
    return {};
  }
};

template <codec::HasFields T>
struct Codec<T> {
  /// Adds the fields to those already in `map`.
  static Value write(const T& object, Map map = {}) {
    codec::FieldWriter writer{map};
    T::fields(object, writer);
    return map;
  }
  static Result<> read(const Value& value, T& object) {
    const auto* map = value.get_if<Map>();
    if (map == nullptr) return codec::mismatch("a map", value);
    codec::FieldReader reader{*map};
    T::fields(object, reader);
    return reader.finish();
  }
};

template <class... Ts>
struct Codec<std::variant<Ts...>> {
  static Value write(const std::variant<Ts...>& any) {
    return std::visit(
        []<class T>(const T& one) { return Codec<T>::write(one, {{"type", T::kType}}); }, any);
  }
  static Result<> read(const Value& value, std::variant<Ts...>& any) {
    const auto* map = value.get_if<Map>();
    const Value* type = map != nullptr ? map->find("type") : nullptr;
    const auto* name = type != nullptr ? type->get_if<std::string>() : nullptr;
    if (name == nullptr) return codec::mismatch("a map with a type", value);
    Result<> result;
    const bool known = ((*name == Ts::kType &&
                         (result = Codec<Ts>::read(value, any.template emplace<Ts>()), true)) ||
                        ...);
    return known ? result : codec::inside("type", codec::unknown_name(*type));
  }
};

}  // namespace tunemq
