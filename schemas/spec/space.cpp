#include "schemas/spec/space.hpp"

#include <algorithm>

namespace tunemq {

bool Choice::ordered() const {
  return std::ranges::all_of(values, [](const Value& value) { return value.number().has_value(); });
}

bool Parameter::is_active(const Params& drawn) const {
  return std::ranges::all_of(when, [&](const Condition& condition) {
    const Value* value = drawn.find(condition.parameter);
    return value != nullptr && std::ranges::count(condition.values, *value) > 0;
  });
}

}  // namespace tunemq
