/// `Value`, a JSON-like tree. Specs, parameters and messages are held in it, whether they came as
/// YAML, JSON or MessagePack.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tunemq {

class Value;
using List = std::vector<Value>;

/// Raw bytes, as opposed to UTF-8 text.
struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

/// A map with string keys that keeps the order of insertion, since a grid runs in the order
/// written. Lookup is linear: maps here are small.
class Map {
 public:
  using Entry = std::pair<std::string, Value>;

  Map();
  Map(std::initializer_list<Entry> entries);
  Map(const Map& other);
  Map(Map&& other) noexcept;
  Map& operator=(const Map& other);
  Map& operator=(Map&& other) noexcept;
  ~Map();

  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] Value* find(std::string_view key);
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// For a key that is absent, throws a std::out_of_range that names it.
  [[nodiscard]] const Value& at(std::string_view key) const;
  /// Replaces the key's value, or adds it at the end.
  void set(std::string_view key, Value value);
  /// Adds a key that the caller knows to be new, without searching for it.
  void append(std::string key, Value value);
  void erase(std::string_view key);
  void reserve(std::size_t size);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const Entry* begin() const;
  [[nodiscard]] const Entry* end() const;

  /// Equal keys and values, in any order.
  bool operator==(const Map& other) const;

 private:
  std::vector<Entry> entries_;
};

/// Null, a boolean, an integer, a float, text, bytes, a list or a map. `1` and `1.0` differ. The
/// special members are defined in value.cpp, so that std::variant's code is compiled only once.
class Value {
 public:
  Value();
  Value(bool value);
  Value(std::int64_t value);
  template <std::integral T>
  Value(T value) : Value(static_cast<std::int64_t>(value)) {}
  Value(double value);
  Value(std::string value);
  Value(std::string_view value);
  Value(const char* value);
  Value(Bytes value);
  Value(List value);
  Value(Map value);
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  /// The content if it is a T (bool, std::int64_t, double, std::string, Bytes, List or Map).
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return find<T>(content_);
  }
  template <class T>
  [[nodiscard]] T* get_if() {
    return find<T>(content_);
  }
  /// Throws std::bad_variant_access unless the content is a T. An integer is a double too.
  template <class T>
  [[nodiscard]] const T& as() const {
    if constexpr (std::same_as<T, double>) {
      return as_float();
    } else if constexpr (std::same_as<T, std::int64_t>) {
      return std::get<Integer>(content_).exact;
    } else {
      return std::get<T>(content_);
    }
  }
  [[nodiscard]] bool is_null() const { return content_.index() == 0; }
  /// An integer or a float, as a float.
  [[nodiscard]] std::optional<double> number() const;
  /// For messages: "a list", "text".
  [[nodiscard]] std::string_view kind_name() const;

  bool operator==(const Value& other) const;

 private:
  /// It holds its float too, since `as<double>` returns a reference.
  struct Integer {
    std::int64_t exact;
    mutable double nearest_float;

    bool operator==(const Integer& other) const { return exact == other.exact; }
  };

  template <class T>
  static auto* find(auto& content) {
    if constexpr (std::same_as<T, std::int64_t>) {
      auto* integer = std::get_if<Integer>(&content);
      return integer == nullptr ? nullptr : &integer->exact;
    } else {
      return std::get_if<T>(&content);
    }
  }
  [[nodiscard]] const double& as_float() const;

  std::variant<std::monostate, bool, Integer, double, std::string, Bytes, List, Map> content_;
};

/// The active parameters of one trial, by dotted name.
using Params = Map;

}  // namespace tunemq
