#include "schemas/spec/grammar/field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"

namespace tunemq::grammar {
namespace {

constexpr std::string_view kDecimalComma = "; write decimals with a point, not a comma";

bool has_decimal_comma(const Value& value) {
  const auto* text = value.get_if<std::string>();
  if (text == nullptr || std::ranges::count(*text, ',') != 1) return false;
  std::string pointed = *text;
  std::ranges::replace(pointed, ',', '.');
  return parse_decimal(pointed).has_value();
}

Value as_number(const Value& value) {
  const auto* text = value.get_if<std::string>();
  return text == nullptr ? value : parse_decimal(trim(*text)).value_or(Value{});
}

/// Walks a document once. To keep that quick, the path is built only after a problem is found.
class ContentChecker {
 public:
  std::optional<std::string> problem(const Value& value, std::size_t depth) {
    if (++values_ > limits::kSpecValues) {
      return fmt::format("a spec may hold {} values at most", limits::kSpecValues);
    }
    if (const auto* text = value.get_if<std::string>()) return text_problem(*text);
    if (value.get_if<Bytes>() != nullptr) return "expected text, got bytes";
    if (!std::isfinite(value.number().value_or(0))) {
      return "JSON cannot carry this number; write it as text, such as \"inf\"";
    }
    const auto* list = value.get_if<List>();
    const auto* map = value.get_if<Map>();
    if (list == nullptr && map == nullptr) return std::nullopt;
    if (depth == limits::kSpecNesting) {
      return fmt::format("nested more than {} levels deep", limits::kSpecNesting);
    }
    return list != nullptr ? list_problem(*list, depth) : map_problem(*map, depth);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::optional<std::string> text_problem(std::string_view text) {
    bytes_ += text.size();
    if (bytes_ > limits::kSpecBytes) {
      return fmt::format("a spec may hold {} of text at most", format_size(limits::kSpecBytes));
    }
    if (text.find('\0') != std::string_view::npos) return "text cannot hold a NUL character";
    if (!utf8::is_valid(text)) return "the text is not valid UTF-8";
    return std::nullopt;
  }

  std::optional<std::string> list_problem(const List& list, std::size_t depth) {
    for (std::size_t index = 0; index < list.size(); ++index) {
      if (auto found = problem(list[index], depth + 1)) {
        path_.insert(0, item_path("", index));
        return found;
      }
    }
    return std::nullopt;
  }

  std::optional<std::string> map_problem(const Map& map, std::size_t depth) {
    for (const auto& [key, item] : map) {
      if (key.size() > limits::kNameBytes) {
        return fmt::format("the key {} is longer than {} bytes", show(key), limits::kNameBytes);
      }
      if (auto found = text_problem(key)) return found;
      if (auto found = problem(item, depth + 1)) {
        path_.insert(0, "." + key);
        return found;
      }
    }
    return std::nullopt;
  }

  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  std::string path_;
};

}  // namespace

std::string SourceMap::location_of(std::string_view path) const {
  while (true) {
    if (const auto found = locations.find(path); found != locations.end()) return found->second;
    if (path.empty()) return "";
    const std::size_t parent = path.find_last_of(".[");
    path = path.substr(0, parent == std::string_view::npos ? 0 : parent);
  }
}

Failure SourceMap::error_at(std::string_view path, std::string_view cause) const {
  std::string message = location_of(path);
  if (!message.empty()) message += ": ";
  if (!path.empty()) message += std::string(path) + ": ";
  return invalid(displayable(message.append(cause)));
}

void SourceMap::replace(const std::string& path, const std::string& location) {
  for (auto* records : {&locations, &spellings}) {
    records->erase(path);
    // Erase all paths below `path`. In ASCII, `/` follows `.` and `\` follows `[`.
    records->erase(records->lower_bound(path + '.'), records->lower_bound(path + '/'));
    records->erase(records->lower_bound(path + '['), records->lower_bound(path + '\\'));
  }
  locations[path] = location;
}

std::string child_path(std::string_view path, std::string_view key) {
  return path.empty() ? std::string(key) : fmt::format("{}.{}", path, key);
}

std::string item_path(std::string_view path, std::size_t index) {
  return fmt::format("{}[{}]", path, index);
}

Failure Field::expected(std::string_view what) const {
  return fail(fmt::format("expected {}, got {}{}", what, show(*value_),
                          has_decimal_comma(*value_) ? kDecimalComma : ""));
}

Result<std::string> Field::text() const {
  if (const auto* text = value_->get_if<std::string>()) return *text;
  if (const auto* map = value_->get_if<Map>()) {
    if (map->size() != 1 || !map->begin()->second.is_null()) return expected("text");
    return fmt::format("{{{}}}", map->begin()->first);
  }
  if (value_->get_if<List>() != nullptr) return expected("text");
  const auto spelling = source_map_->spellings.find(path_);
  if (spelling != source_map_->spellings.end()) return spelling->second;
  if (value_->is_null()) return expected("text");
  return format_value(*value_);
}

Result<std::string> Field::name() const {
  auto written = text();
  if (!written) return written;
  if (const auto problem = name_problem(*written)) return fail(*problem);
  return written;
}

Result<double> Field::number() const {
  const auto number = as_number(*value_).number();
  if (!number || !std::isfinite(*number)) return expected("a number");
  return *number;
}

Result<std::int64_t> Field::integer(std::int64_t least, std::int64_t most) const {
  Value number = as_number(*value_);
  const auto* real = number.get_if<double>();
  if (real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p63) {
    number = static_cast<std::int64_t>(*real);
  }
  const auto* whole = number.get_if<std::int64_t>();
  if (whole == nullptr) return expected("a whole number");
  if (*whole < least) return expected(fmt::format("at least {}", least));
  if (*whole > most) return expected(fmt::format("at most {}", most));
  return *whole;
}

Result<bool> Field::boolean() const {
  if (const auto* flag = value_->get_if<bool>()) return *flag;
  if (is_keyword("true") || is_keyword("yes") || is_keyword("on")) return true;
  if (is_keyword("false") || is_keyword("no") || is_keyword("off")) return false;
  return expected("true or false");
}

Result<std::size_t> Field::keyword(const Keywords& known) const {
  for (std::size_t index = 0; index < known.size(); ++index) {
    if (is_keyword(known[index])) return index;
  }
  const auto* text = value_->get_if<std::string>();
  if (text == nullptr) return expected(alternatives(known));
  return fail(fmt::format("unknown value {}; {}", show(*text), suggest(*text, known)));
}

bool Field::is_keyword(std::string_view word) const {
  const auto* text = value_->get_if<std::string>();
  return text != nullptr && lowercase(trim(*text)) == word;
}

Result<std::vector<Field>> Field::items() const {
  const auto* list = value_->get_if<List>();
  if (list == nullptr) return std::vector{*this};
  if (list->size() > limits::kListItems) {
    return fail(
        fmt::format("a list may have {} items at most, not {}", limits::kListItems, list->size()));
  }
  std::vector<Field> fields;
  for (const Value& item : *list) {
    fields.emplace_back(item, *source_map_, item_path(path_, fields.size()));
  }
  return fields;
}

Result<Field::Entries> Field::entries() const {
  const auto* map = value_->get_if<Map>();
  if (map == nullptr) return expected("a map of keys and values");
  Entries fields;
  for (const auto& [key, item] : *map) {
    fields.emplace_back(key, Field(item, *source_map_, child_path(path_, key)));
  }
  return fields;
}

Result<Field::Entries> Field::entries(const Keywords& known) const {
  const auto written = entries();
  if (!written) return written.failure();
  Entries fields;
  for (const auto& [typed, field] : *written) {
    const std::string key = lowercase(trim(typed));
    if (std::ranges::count(known, key) == 0) {
      // In `{step: 0,5}` the 5 is a key with no value, and so is all of `{step:5}`.
      const bool bare = field.value().is_null();
      if (bare && parse_decimal(key)) return field.fail("unknown key" + std::string(kDecimalComma));
      if (bare && key.find(':') != std::string::npos) {
        return field.fail("unknown key; put a space after the colon");
      }
      return field.fail("unknown key; " + suggest(key, known));
    }
    if (find(fields, key) != nullptr) return field.fail("the key is given twice");
    fields.emplace_back(key, field);
  }
  return fields;
}

const Field* find(const Field::Entries& entries, std::string_view key) {
  const auto entry = std::ranges::find(entries, key, &Field::Entries::value_type::first);
  return entry == entries.end() ? nullptr : &entry->second;
}

std::optional<std::string> name_problem(std::string_view text) {
  if (trim(text).empty()) return "a name cannot be empty";
  if (text.size() > limits::kNameBytes) {
    return fmt::format("a name may have {} bytes at most", limits::kNameBytes);
  }
  if (displayable(text) != text) return "a name cannot hold control characters";
  return std::nullopt;
}

Result<> check_contents(const Field& field) {
  ContentChecker check;
  const auto problem = check.problem(field.value(), 0);
  if (!problem) return {};
  const std::string path = field.path() + check.path();
  return field.source_map().error_at(path.substr(path.starts_with('.') ? 1 : 0), *problem);
}

}  // namespace tunemq::grammar
