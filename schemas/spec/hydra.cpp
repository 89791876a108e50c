#include "schemas/spec/hydra.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq {
namespace {

/// Whether Hydra reads it as text with no quotes, and not as a number, a keyword or a sweep.
bool is_bare_word(std::string_view text) {
  const auto plain = [](char next) {
    return grammar::is_word_character(next) || next == '.' || next == '/' || next == '-';
  };
  const grammar::Keywords keywords{"true", "false", "null", "inf", "nan"};
  return !text.empty() && std::ranges::all_of(text, plain) && !grammar::is_digit(text.front()) &&
         text.front() != '.' && text.front() != '-' &&
         std::ranges::count(keywords, grammar::lowercase(text)) == 0;
}

/// Between quotes, backslashes are doubled only where a quote follows them.
std::string hydra_quoted(std::string_view text) {
  std::string quoted = "'";
  std::size_t backslashes = 0;
  for (const char next : text) {
    if (next == '\'') quoted.append(backslashes + 1, '\\');
    backslashes = next == '\\' ? backslashes + 1 : 0;
    quoted += next;
  }
  return quoted.append(backslashes, '\\') + '\'';
}

/// A key cannot be quoted, so what the grammar would act on gets a backslash.
std::string hydra_key(std::string_view key) {
  std::string escaped;
  for (const char next : key) {
    if (std::string_view("\\()[]{}:=, \t").find(next) != std::string_view::npos) escaped += '\\';
    escaped += next;
  }
  return escaped;
}

}  // namespace

std::string hydra_literal(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) {
    return is_bare_word(*text) ? *text : hydra_quoted(*text);
  }
  std::vector<std::string> parts;
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) parts.push_back(hydra_literal(item));
    return fmt::format("[{}]", join(parts, ","));
  }
  if (const auto* map = value.get_if<Map>()) {
    for (const auto& [key, item] : *map) {
      parts.push_back(fmt::format("{}:{}", hydra_key(key), hydra_literal(item)));
    }
    return fmt::format("{{{}}}", join(parts, ","));
  }
  return format_value(value);
}

}  // namespace tunemq
