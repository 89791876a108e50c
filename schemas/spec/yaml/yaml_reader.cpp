#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/import/encoding.hpp"
#include "schemas/spec/yaml/yaml.hpp"
#include "schemas/spec/yaml/yaml_events.hpp"

namespace tunemq::formats {
namespace {

using grammar::show;
using grammar::SpecDraft;

/// Deeper paths get the line of their parent, which bounds the memory that places take.
constexpr std::size_t kLongestPlacedPath = 120;

/// Builds the tree. An alias is a copy, so each one is charged what its anchor cost.
class Reader {
 public:
  Reader(YamlParser& parser, const std::string& file_name)
      : parser_(parser), file_name_(file_name) {}

  Result<SpecDraft> read() && {
    document_.source_map.locations[""] = file_name_;
    while (true) {
      const auto event = parser_.next();
      if (!event) return event.failure();
      if (event->type == YAML_STREAM_END_EVENT) return std::move(document_);
      if (event->type != YAML_DOCUMENT_START_EVENT) continue;
      auto root = read_next("");
      if (!root) return root.failure();
      if (root->is_null()) continue;
      if (!document_.root.is_null()) {
        return fail(*event, "a second document starts here; a file holds one");
      }
      document_.root = *std::move(root);
    }
  }

 private:
  struct Cost {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };
  struct Anchored {
    Value value;
    Cost cost;
    std::size_t height = 0;
    std::optional<std::string> spelling;
  };

  [[nodiscard]] Failure fail(const YamlEvent& event, const std::string& cause) const {
    return error_at_line(file_name_, event.line, cause);
  }

  Result<> charge(const YamlEvent& event, Cost cost, std::size_t height) {
    spent_.values += cost.values;
    spent_.bytes += cost.bytes;
    deepest_ = std::max(deepest_, depth_ + height);
    if (deepest_ > limits::kSpecNesting) {
      return fail(event, "nested more than " + counted(limits::kSpecNesting, "level") + " deep");
    }
    if (spent_.values > limits::kSpecValues || spent_.bytes > limits::kSpecBytes) {
      return fail(event, "with its aliases expanded, a spec may hold " +
                             counted(limits::kSpecValues, "value") + " and " +
                             format_size(limits::kSpecBytes) + " of text at most");
    }
    return {};
  }

  void note_place(const std::string& path, std::size_t line, std::size_t parent_line) {
    const bool top = depth_ == 1;
    if ((top || line != parent_line) && path.size() <= kLongestPlacedPath) {
      document_.source_map.locations[path] = line_location(file_name_, line);
    }
  }

  void note_spelling(const std::string& path, const std::optional<std::string>& spelling) {
    if (spelling && path.size() <= kLongestPlacedPath)
      document_.source_map.spellings[path] = *spelling;
  }

  Result<Value> read_next(const std::string& path) {
    const auto event = parser_.next();
    if (!event) return event.failure();
    return read_node(*event, path);
  }

  Result<Value> read_node(const YamlEvent& event, const std::string& path) {
    if (event.type == YAML_ALIAS_EVENT) return read_alias(event, path);
    const Cost before = spent_;
    const std::size_t deepest_before = std::exchange(deepest_, depth_);
    const bool scalar = event.type == YAML_SCALAR_EVENT;
    if (auto paid = charge(event, {1, event.text.size()}, scalar ? 0 : 1); !paid) {
      return paid.failure();
    }
    auto value = scalar ? read_scalar(event) : read_container(event, path);
    if (!value) return value;
    std::optional<std::string> spelling;
    if (!event.text.empty() && format_value(*value) != event.text) spelling = event.text;
    note_spelling(path, spelling);
    if (!event.anchor.empty()) {
      const Cost cost{spent_.values - before.values, spent_.bytes - before.bytes};
      if (auto paid = charge(event, cost, 0); !paid) return paid.failure();
      anchors_[event.anchor] = {*value, cost, deepest_ - depth_, spelling};
    }
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  Result<Value> read_alias(const YamlEvent& event, const std::string& path) {
    const auto anchored = anchors_.find(event.anchor);
    if (anchored == anchors_.end()) {
      return fail(event, "the alias " + show("*" + event.anchor) + " has no anchor that ends " +
                             "before it; text that starts with * needs quotes");
    }
    const auto& [value, cost, height, spelling] = anchored->second;
    if (auto paid = charge(event, cost, height); !paid) return paid.failure();
    note_spelling(path, spelling);
    return value;
  }

  [[nodiscard]] Failure unknown_tag(const YamlEvent& event) const {
    return fail(event, "the tag " + show(event.tag) + " has no meaning here; " +
                           "text that starts with ! needs quotes");
  }

  Result<Value> read_scalar(const YamlEvent& event) const {
    if (event.tag.empty() && event.plain) return parse_unquoted_yaml(event.text);
    if (event.tag.empty() || event.tag == "!" || event.tag == "!!str") return Value(event.text);
    const Value value = parse_unquoted_yaml(event.text);
    if (event.tag == "!!float" && value.number()) return Value(*value.number());
    const bool agrees = (event.tag == "!!int" && value.get_if<std::int64_t>() != nullptr) ||
                        (event.tag == "!!bool" && value.get_if<bool>() != nullptr) ||
                        (event.tag == "!!null" && value.is_null());
    if (!agrees) return unknown_tag(event);
    return value;
  }

  Result<Value> read_container(const YamlEvent& start, const std::string& path) {
    const grammar::Keywords harmless{"", "!", "!!seq", "!!map", "!!python/tuple"};
    if (std::ranges::count(harmless, start.tag) == 0) return unknown_tag(start);
    ++depth_;
    auto value =
        start.type == YAML_SEQUENCE_START_EVENT ? read_list(start, path) : read_map(start, path);
    --depth_;
    return value;
  }

  Result<Value> read_list(const YamlEvent& start, const std::string& path) {
    List list;
    while (true) {
      const auto event = parser_.next();
      if (!event) return event.failure();
      if (event->type == YAML_SEQUENCE_END_EVENT) return Value(std::move(list));
      const std::string place = grammar::item_path(path, list.size());
      note_place(place, event->line, list.empty() ? kNoLine : start.line);
      auto item = read_node(*event, place);
      if (!item) return item;
      list.push_back(*std::move(item));
    }
  }

  Result<Value> read_map(const YamlEvent& start, const std::string& path) {
    Map map;
    std::map<std::string, std::size_t> own_lines;
    std::set<std::string> merged;
    while (true) {
      const auto key = parser_.next();
      if (!key) return key.failure();
      if (key->type == YAML_MAPPING_END_EVENT) return Value(std::move(map));
      if (auto valid = check_key(*key); !valid) return valid.failure();
      const std::string place = grammar::child_path(path, key->text);
      const bool merges = key->plain && key->text == "<<";
      if (const auto [first, fresh] = own_lines.emplace(key->text, key->line); !fresh && !merges) {
        return fail(*key, place + ": the key is given twice, first on line " +
                              std::to_string(first->second + 1));
      }
      note_place(place, key->line, map.empty() ? kNoLine : start.line);
      auto value = read_next(place);
      if (!value) return value;
      if (merges) {
        if (auto done = merge(*key, *value, own_lines, merged, map); !done) return done.failure();
      } else if (merged.contains(key->text)) {
        map.set(key->text, *std::move(value));
      } else {
        map.append(key->text, *std::move(value));
      }
      if (map.size() > limits::kMapEntries) {
        return fail(*key, "a map may have " + counted(limits::kMapEntries, "key") + " at most");
      }
    }
  }

  Result<> check_key(const YamlEvent& key) {
    if (key.type != YAML_SCALAR_EVENT) {
      return fail(key, "a key must be text; text that starts with { or [ needs quotes");
    }
    if (key.text.size() > limits::kNameBytes) {
      return fail(key, "a key may have " + counted(limits::kNameBytes, "byte") + " at most");
    }
    return charge(key, {0, key.text.size()}, 0);
  }

  /// A map's own keys win over merged ones, and earlier merged ones over later.
  Result<> merge(const YamlEvent& key, const Value& sources,
                 const std::map<std::string, std::size_t>& own, std::set<std::string>& merged,
                 Map& map) const {
    const auto* list = sources.get_if<List>();
    for (const Value& source : list != nullptr ? *list : List{sources}) {
      if (source.get_if<Map>() == nullptr) return fail(key, "<< merges a map or a list of maps");
      for (const auto& [name, value] : source.as<Map>()) {
        if (!own.contains(name) && merged.insert(name).second) map.append(name, value);
      }
    }
    return {};
  }

  /// A block's first item may lie a line below its key, so it is always placed.
  static constexpr std::size_t kNoLine = std::numeric_limits<std::size_t>::max();

  YamlParser& parser_;
  const std::string& file_name_;
  SpecDraft document_;
  std::map<std::string, Anchored> anchors_;
  Cost spent_;
  std::size_t depth_ = 0;
  std::size_t deepest_ = 0;
};

/// Turns the `//` comment lines that editors allow in JSON into YAML's. No JSON text spans lines.
void allow_json_comments(std::string& text) {
  const std::string_view start = grammar::trim(text);
  if (!start.starts_with('{') && !start.starts_with("//")) return;
  bool at_line_start = true;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (at_line_start && text.compare(index, 2, "//") == 0) text[index] = '#';
    at_line_start =
        text[index] == '\n' || (at_line_start && (text[index] == ' ' || text[index] == '\t'));
  }
}

/// libyaml compares each %TAG directive with all before it.
bool has_many_directives(std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find("%TAG"); at != std::string_view::npos; at = text.find("%TAG", at + 1)) {
    ++count;
  }
  return count > limits::kParameters;
}

}  // namespace

Value parse_unquoted_yaml(std::string_view text) {
  const std::string word = grammar::lowercase(text.substr(0, 6));
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (word == ".inf" || word == "+.inf") return kInfinity;
  if (word == "-.inf") return -kInfinity;
  if (word == ".nan") return std::numeric_limits<double>::quiet_NaN();
  return grammar::parse_unquoted(text);
}

Result<SpecDraft> read_yaml(std::string_view text, const std::string& file_name) {
  if (has_many_directives(text)) return error_at_line(file_name, 0, "too many %TAG directives");
  YamlParser parser(text, file_name);
  auto document = Reader(parser, file_name).read();
  if (document || !parser.failed()) return document;
  // libyaml refuses some valid JSON, such as the surrogate pairs that Python writes for emoji.
  auto json = parse_json(text);
  if (!json) return document;
  return SpecDraft{*std::move(json), {.locations = {{"", file_name}}}};
}

Result<SpecDraft> read_yaml_file(std::string_view bytes, const std::string& file_name) {
  std::vector<std::string> warnings;
  auto text = decode_text(bytes, file_name, warnings);
  if (!text) return text.failure();
  allow_json_comments(*text);
  auto document = read_yaml(*text, file_name);
  if (document) document->warnings = std::move(warnings);
  return document;
}

}  // namespace tunemq::formats
