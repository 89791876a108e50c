/// Reads flags whose values are the names of an enum, such as `--state failed`.
#pragma once

#include <string>
#include <vector>

#include "schemas/base/enums.hpp"
#include "schemas/base/text.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {

template <NamedEnum E>
[[nodiscard]] E read_choice(const std::string& flag, std::string_view word) {
  if (const auto named = enum_named<E>(word)) return *named;
  constexpr auto kNames = enum_names(E{});
  throw InvalidError(flag + " is one of " + join({kNames.begin(), kNames.end()}, ", ") + "; got '" +
                     std::string(word) + "'");
}

/// For a flag that may be repeated, and may list several names with commas between.
template <NamedEnum E>
[[nodiscard]] std::vector<E> read_choices(const std::string& flag,
                                          const std::vector<std::string>& words) {
  std::vector<E> choices;
  for (const std::string& word : words) {
    for (const std::string_view name : split_text(word, ',')) {
      choices.push_back(read_choice<E>(flag, name));
    }
  }
  return choices;
}

}  // namespace tunemq::cli
