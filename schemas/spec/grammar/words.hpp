/// Reads keywords and numbers as people type them, and shows values and suggestions in errors.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/value.hpp"

namespace tunemq::grammar {

using Keywords = std::vector<std::string_view>;

[[nodiscard]] std::string lowercase(std::string_view text);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] bool is_digit(char character);
/// An ASCII letter, a digit or `_`.
[[nodiscard]] bool is_word_character(char character);

/// A decimal integer or float: `010`, `+.5`, `1e-5`. Nothing for one that does not fit its type.
[[nodiscard]] std::optional<Value> parse_decimal(std::string_view text);
/// What unquoted text stands for: null, a boolean, a number, or else itself. `no` is text.
[[nodiscard]] Value parse_unquoted(std::string_view text);

/// Replaces control characters and malformed UTF-8 with `?`, so that the text is safe to print.
[[nodiscard]] std::string displayable(std::string_view text);

/// A value for a message: on one line, with text in quotes, and cut if it is long.
[[nodiscard]] std::string show(const Value& value);
/// `a, b or c`, cut if it is long.
[[nodiscard]] std::string alternatives(const Keywords& words);
/// `did you mean 'trials'?` where a known word is near, else a list of them all.
[[nodiscard]] std::string suggest(std::string_view word, const Keywords& known);

}  // namespace tunemq::grammar
