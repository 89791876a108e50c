#include "agent/core/output/scan/python_json.hpp"

#include <fmt/format.h>

#include <string>

#include "agent/core/output/scan/number.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::agent {

Result<Value> parse_python_json(std::string_view text) {
  if (!contains(text, "NaN") && !contains(text, "Infinity")) return parse_json(text);
  std::string strict;
  bool in_string = false;
  while (!text.empty()) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && consume(text, word)) strict += fmt::format("\"{}\"", word);
    }
    if (text.starts_with('"')) in_string = !in_string;
    const std::string_view taken = text.substr(0, text.starts_with('\\') ? 2 : 1);
    strict += taken;
    text.remove_prefix(taken.size());
  }
  return parse_json(strict);
}

std::optional<double> number_in(const Value& value) {
  const auto* text = value.get_if<std::string>();
  if (text == nullptr) return value.number();
  // In quotes, text that only starts with a number is not read.
  const std::string quoted = fmt::format("\"{}\"", *text);
  const std::optional<PrintedNumber> number = read_number(quoted);
  return number ? std::optional(number->value) : std::nullopt;
}

}  // namespace tunemq::agent
