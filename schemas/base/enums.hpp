/// Converts enums to and from their names. An enum takes part by declaring, next to itself, a
/// function `enum_names(E)` that returns the names in the order of the values.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace tunemq {

template <class E>
concept NamedEnum = requires(E value) { enum_names(value); };

template <NamedEnum E>
[[nodiscard]] constexpr std::string_view name_of(E value) {
  return enum_names(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum E>
[[nodiscard]] constexpr std::optional<E> enum_named(std::string_view name) {
  constexpr auto kNames = enum_names(E{});
  for (std::size_t index = 0; index < kNames.size(); ++index) {
    if (kNames.at(index) == name) return static_cast<E>(index);
  }
  return std::nullopt;
}

}  // namespace tunemq
