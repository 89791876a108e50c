#include "schemas/import/inline_values.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/domains.hpp"
#include "schemas/spec/spellings.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq::formats {
namespace {

using grammar::trim;

bool is_quote(char character) { return character == '"' || character == '\''; }

/// Splits at the commas that lie outside brackets and quotes.
std::vector<std::string_view> split_items(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char next = text[index];
    if (quote != 0) {
      if (next == '\\' && quote == '"') ++index;
      if (next == quote) quote = 0;
    } else if (is_quote(next) && (index == 0 || !grammar::is_word_character(text[index - 1]))) {
      quote = next;
    } else if (next == '(' || next == '[' || next == '{') {
      ++depth;
    } else if (next == ')' || next == ']' || next == '}') {
      depth = std::max(depth - 1, 0);
    } else if (next == ',' && depth == 0) {
      items.push_back(trim(text.substr(start, index - start)));
      start = index + 1;
    }
  }
  items.push_back(trim(text.substr(std::min(start, text.size()))));
  return items;
}

/// The items that are kept as text because they would otherwise equal another item, such as the
/// version `3.10` beside `3.1`.
std::set<std::string_view> clashing_labels(const std::vector<std::string_view>& items) {
  std::map<std::string, std::set<std::string_view>> by_number;
  for (const std::string_view item : items) {
    if (const auto number = grammar::parse_decimal(item))
      by_number[grammar::equality_key(*number)].insert(item);
  }
  std::set<std::string_view> labels;
  for (const auto& [number, texts] : by_number) {
    if (texts.size() > 1)
      std::ranges::copy_if(texts, std::inserter(labels, labels.end()), may_be_label);
  }
  return labels;
}

Result<Value> read_items(const std::vector<std::string_view>& items) {
  const auto labels = clashing_labels(items);
  List values;
  for (const std::string_view item : items) {
    if (item.empty()) return invalid("a value is missing; empty text is written \"\"");
    auto value = labels.contains(item) ? Value(item) : read_inline_value(item);
    if (!value) return value;
    values.push_back(*std::move(value));
  }
  return Value(std::move(values));
}

/// Whether text is like `uniform(0,1)`. A misspelt or unclosed call counts too, so that it gets an
/// error and does not become constant text.
bool is_meant_as_call(std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == 0 || open == std::string_view::npos) return false;
  const std::string_view first = split_items(text.substr(open + 1)).front();
  return grammar::is_call(text) ||
         (std::ranges::all_of(text.substr(0, open), grammar::is_word_character) &&
          grammar::parse_decimal(first));
}

Result<Value> read_call(std::string_view text) {
  if (!text.ends_with(')')) return invalid("the bracket ( is not closed");
  const std::size_t open = text.find('(');
  const std::string kind = grammar::lowercase(trim(text.substr(0, open)));
  const grammar::Keywords keys = grammar::parameter_keys();
  Map options;
  std::vector<std::string_view> positional;
  for (const std::string_view item : split_items(text.substr(open + 1, text.size() - open - 2))) {
    const auto option = split_assignment(item);
    if (!option || std::ranges::count(keys, option->first) == 0) {
      positional.push_back(item);
      continue;
    }
    auto value = read_inline_value(option->second);
    if (!value) return value;
    options.set(option->first, *std::move(value));
  }
  auto values = read_items(positional);
  if (!values) return values;
  const bool constant = kind == "value" && positional.size() == 1;
  options.set(kind, constant ? values->as<List>().front() : *values);
  return Value(std::move(options));
}

}  // namespace

Result<std::pair<std::string, std::string>> split_assignment(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos || trim(word.substr(0, equals)).empty()) {
    return invalid("expected NAME=VALUE, got " + grammar::show(word));
  }
  return std::pair<std::string, std::string>{trim(word.substr(0, equals)), word.substr(equals + 1)};
}

Result<Value> read_inline_value(std::string_view text) {
  text = trim(text);
  // `{lr}` and `{lr}-{trial}` are templates, though they start as a map does.
  const bool is_map = text.starts_with('{') && (text == "{}" || text.find(':') < text.find('}'));
  if (!is_map && !text.starts_with('[') && (text.empty() || !is_quote(text.front()))) {
    return grammar::parse_unquoted(text);
  }
  auto document = read_yaml(text, "");
  if (!document) return document.failure();
  return std::move(document->root);
}

Result<Value> read_inline_parameter(std::string_view text) {
  text = trim(text);
  const auto items = split_items(text);
  if (items.size() == 1 && is_meant_as_call(text)) return read_call(text);
  auto values = read_items(items);
  if (!values || items.size() > 1) return values;
  return values->as<List>().front();
}

std::vector<std::string> inline_spellings(std::string_view text) {
  text = trim(text);
  auto items = split_items(text);
  const std::size_t open = text.find_first_of("([");
  if (items.size() == 1 && open != std::string_view::npos) {
    const std::string kind = grammar::lowercase(trim(text.substr(0, open)));
    // Only choices and constants keep their spelling. The bounds of a range do not.
    if (!kind.empty() && kind != "choice" && kind != "value") return {};
    items = split_items(text.substr(open + 1, text.size() - open - 2));
  }
  const auto labels = clashing_labels(items);
  std::vector<std::string> spellings;
  for (const std::string_view item : items) {
    const auto number = grammar::parse_decimal(item);
    if (number && format_value(*number) != item && !labels.contains(item))
      spellings.emplace_back(item);
  }
  return spellings;
}

}  // namespace tunemq::formats
