/// Lets GoogleTest print our values, and unwrap results.
#pragma once

#include <ostream>
#include <stdexcept>

#include "schemas/base/enums.hpp"
#include "schemas/base/result.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq {

inline void PrintTo(const Value& value, std::ostream* out) { *out << to_json(value); }
inline void PrintTo(const Map& map, std::ostream* out) { *out << to_json(map); }
template <NamedEnum E>
std::ostream& operator<<(std::ostream& out, E value) {
  return out << name_of(value);
}

/// The value of a result that must succeed; otherwise the test fails with the message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.failure().message);
  return *std::move(result);
}

inline void must(const Result<>& result) {
  if (!result) throw std::runtime_error(result.failure().message);
}

}  // namespace tunemq
