#include "schemas/base/value.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace tunemq {

Map::Map() = default;
Map::Map(std::initializer_list<Entry> entries) : entries_(entries) {}
Map::Map(const Map& other) = default;
Map::Map(Map&& other) noexcept = default;
Map& Map::operator=(const Map& other) = default;
Map& Map::operator=(Map&& other) noexcept = default;
Map::~Map() = default;

const Value* Map::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::first);
  return entry == entries_.end() ? nullptr : &entry->second;
}

Value* Map::find(std::string_view key) {
  const auto entry = std::ranges::find(entries_, key, &Entry::first);
  return entry == entries_.end() ? nullptr : &entry->second;
}

const Value& Map::at(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) throw std::out_of_range("no key '" + std::string(key) + "'");
  return *value;
}

void Map::set(std::string_view key, Value value) {
  if (Value* present = find(key)) {
    *present = std::move(value);
  } else {
    append(std::string(key), std::move(value));
  }
}

void Map::append(std::string key, Value value) {
  entries_.emplace_back(std::move(key), std::move(value));
}

void Map::erase(std::string_view key) {
  std::erase_if(entries_, [key](const Entry& entry) { return entry.first == key; });
}

void Map::reserve(std::size_t size) { entries_.reserve(size); }
std::size_t Map::size() const { return entries_.size(); }
const Map::Entry* Map::begin() const { return entries_.data(); }
const Map::Entry* Map::end() const { return entries_.data() + entries_.size(); }

bool Map::operator==(const Map& other) const {
  return size() == other.size() && std::ranges::all_of(entries_, [&](const Entry& entry) {
           const Value* theirs = other.find(entry.first);
           return theirs != nullptr && *theirs == entry.second;
         });
}

Value::Value() = default;
Value::Value(bool value) : content_(value) {}
Value::Value(std::int64_t value) : content_(Integer{value, static_cast<double>(value)}) {}
Value::Value(double value) : content_(value) {}
Value::Value(std::string value) : content_(std::move(value)) {}
Value::Value(std::string_view value) : content_(std::string(value)) {}
Value::Value(const char* value) : content_(std::string(value)) {}
Value::Value(Bytes value) : content_(std::move(value)) {}
Value::Value(List value) : content_(std::move(value)) {}
Value::Value(Map value) : content_(std::move(value)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

const double& Value::as_float() const {
  const auto* integer = std::get_if<Integer>(&content_);
  if (integer == nullptr) return std::get<double>(content_);
  // It differs only after a change through `get_if`, so threads that only read never write here.
  const auto nearest = static_cast<double>(integer->exact);
  if (integer->nearest_float != nearest) integer->nearest_float = nearest;
  return integer->nearest_float;
}

std::optional<double> Value::number() const {
  if (const auto* integer = get_if<std::int64_t>()) return static_cast<double>(*integer);
  if (const auto* real = get_if<double>()) return *real;
  return std::nullopt;
}

std::string_view Value::kind_name() const {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"null", "a boolean", "an integer", "a float", "text", "bytes", "a list", "a map"});
  return kNames.at(content_.index());
}

bool Value::operator==(const Value& other) const { return content_ == other.content_; }

}  // namespace tunemq
