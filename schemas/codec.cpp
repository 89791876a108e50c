#include "schemas/codec.hpp"

#include <cmath>
#include <limits>

#include "schemas/text.hpp"

namespace tunemq {
namespace {

/// Steps, amounts and times beyond this are nonsense, and would overflow as integers.
constexpr double kLargestQuantity = 1e14;

Value integer_if_whole(double number) {
  const bool whole = number == std::floor(number) && std::abs(number) <= kLargestQuantity;
  return whole ? Value(static_cast<std::int64_t>(number)) : Value(number);
}

template <class T>
Result<> read_quantity(const Value& value, T& quantity) {
  const auto number = value.number();
  if (!number || !(std::abs(*number) <= kLargestQuantity)) {
    return codec::mismatch("a finite number", value);
  }
  if constexpr (std::same_as<T, Amount>) {
    // Rounds to the nearest unit: the writer has already rounded down.
    quantity = Amount{std::llround(*number * Amount::kUnitsPerWhole)};
  } else {
    quantity = T{*number};
  }
  return {};
}

}  // namespace

Failure codec::mismatch(std::string_view expected, const Value& found) {
  return invalid("expected " + std::string(expected) + ", got " + std::string(found.kind_name()));
}

Failure codec::inside(std::string_view key, const Failure& failure) {
  return invalid(std::string(key) + ": " + failure.message);
}

Failure codec::unknown_name(const Value& found) {
  return invalid("unknown name '" + format_value(found).substr(0, 80) + "'");
}

void codec::FieldReader::keep(const char* key, const Result<>& result) {
  if (result_ && !result) result_ = inside(key, result.failure());
}

template <codec::Leaf T>
Value Codec<T>::write(const T& object) {
  if constexpr (std::same_as<T, Seconds>) {
    return object.count();
  } else if constexpr (std::same_as<T, Step>) {
    return integer_if_whole(object.value);
  } else if constexpr (std::same_as<T, Amount>) {
    return integer_if_whole(object.number());
  } else {
    return object;
  }
}

template <codec::Leaf T>
Result<> Codec<T>::read(const Value& value, T& object) {
  if constexpr (std::same_as<T, Value>) {
    object = value;
  } else if constexpr (std::same_as<T, double>) {
    // JSON writes a number that is not finite as null.
    if (!value.number() && !value.is_null()) return codec::mismatch("a number", value);
    object = value.number().value_or(std::numeric_limits<double>::quiet_NaN());
  } else if constexpr (std::same_as<T, Seconds> || std::same_as<T, Step> ||
                       std::same_as<T, Amount>) {
    return read_quantity(value, object);
  } else {
    const T* content = value.get_if<T>();
    if (content == nullptr) return codec::mismatch(Value(T{}).kind_name(), value);
    object = *content;
  }
  return {};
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
