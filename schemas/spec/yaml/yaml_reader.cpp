/// Builds a Value from libyaml's events, and records the line on which each part was written.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/import/encoding.hpp"
#include "schemas/spec/yaml/yaml.hpp"
#include "schemas/spec/yaml/yaml_1_1.hpp"
#include "schemas/spec/yaml/yaml_events.hpp"

namespace tunemq::formats {
namespace {

using grammar::show;
using grammar::SpecDraft;

/// Deeper paths get the line of their parent, which bounds the memory that the source map takes.
constexpr std::size_t kLongestLocatedPath = 120;

/// An alias is a copy, so each one counts toward the limits with the whole size of its anchor.
class YamlReader {
 public:
  YamlReader(YamlParser& parser, const std::string& file_name, YamlVersion version)
      : parser_(parser), file_name_(file_name), version_(version) {}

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
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };
  struct AnchoredValue {
    Value value;
    Size size;
    std::size_t height = 0;  ///< Its levels of lists and maps.
    std::optional<std::string> spelling;
  };

  [[nodiscard]] Failure fail(const YamlEvent& event, const std::string& cause) const {
    return error_at_line(file_name_, event.line, cause);
  }

  Result<> count_toward_limits(const YamlEvent& event, Size size, std::size_t height) {
    total_.values += size.values;
    total_.bytes += size.bytes;
    deepest_ = std::max(deepest_, depth_ + height);
    if (deepest_ > limits::kSpecNesting) {
      return fail(event, fmt::format("nested more than {} levels deep", limits::kSpecNesting));
    }
    if (total_.values > limits::kSpecValues || total_.bytes > limits::kSpecBytes) {
      return fail(
          event,
          fmt::format("with its aliases expanded, a spec may hold {} values and {} of text at most",
                      limits::kSpecValues, format_size(limits::kSpecBytes)));
    }
    return {};
  }

  void record_location(const std::string& path, std::size_t line, std::size_t parent_line) {
    const bool top = depth_ == 1;
    if ((top || line != parent_line) && path.size() <= kLongestLocatedPath) {
      document_.source_map.locations[path] = line_location(file_name_, line);
    }
  }

  void record_spelling(const std::string& path, const std::optional<std::string>& spelling) {
    if (spelling && path.size() <= kLongestLocatedPath)
      document_.source_map.spellings[path] = *spelling;
  }

  Result<Value> read_next(const std::string& path) {
    const auto event = parser_.next();
    if (!event) return event.failure();
    return read_node(*event, path);
  }

  Result<Value> read_node(const YamlEvent& event, const std::string& path) {
    if (event.type == YAML_ALIAS_EVENT) return read_alias(event, path);
    const Size before = total_;
    const std::size_t deepest_before = std::exchange(deepest_, depth_);
    const bool scalar = event.type == YAML_SCALAR_EVENT;
    if (auto within = count_toward_limits(event, {1, event.text.size()}, scalar ? 0 : 1); !within) {
      return within.failure();
    }
    auto value = scalar ? read_scalar(event) : read_container(event, path);
    if (!value) return value;
    std::optional<std::string> spelling;
    if (!event.text.empty() && format_value(*value) != event.text) spelling = event.text;
    record_spelling(path, spelling);
    if (!event.anchor.empty()) {
      const Size size{total_.values - before.values, total_.bytes - before.bytes};
      if (auto within = count_toward_limits(event, size, 0); !within) return within.failure();
      anchors_[event.anchor] = {*value, size, deepest_ - depth_, spelling};
    }
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  Result<Value> read_alias(const YamlEvent& event, const std::string& path) {
    const auto anchored = anchors_.find(event.anchor);
    if (anchored == anchors_.end()) {
      return fail(event, fmt::format("the alias {} has no anchor that ends before it; text that "
                                     "starts with * needs quotes",
                                     show("*" + event.anchor)));
    }
    const auto& [value, size, height, spelling] = anchored->second;
    if (auto within = count_toward_limits(event, size, height); !within) return within.failure();
    record_spelling(path, spelling);
    return value;
  }

  [[nodiscard]] Failure unknown_tag(const YamlEvent& event) const {
    return fail(event,
                fmt::format("the tag {} has no meaning here; text that starts with ! needs quotes",
                            show(event.tag)));
  }

  [[nodiscard]] Value parse_plain(std::string_view text) const {
    auto value = version_ == YamlVersion::v1_1 ? parse_yaml_1_1_scalar(text) : std::nullopt;
    return value ? *std::move(value) : parse_unquoted_yaml(text);
  }

  Result<Value> read_scalar(const YamlEvent& event) const {
    if (event.tag.empty() && event.plain) return parse_plain(event.text);
    if (event.tag.empty() || event.tag == "!" || event.tag == "!!str") return Value(event.text);
    const Value value = parse_plain(event.text);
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
      const std::string inner_path = grammar::item_path(path, list.size());
      record_location(inner_path, event->line, list.empty() ? kNoLine : start.line);
      auto item = read_node(*event, inner_path);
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
      const std::string inner_path = grammar::child_path(path, key->text);
      const bool merges = key->plain && key->text == "<<";
      if (const auto [first, is_new] = own_lines.emplace(key->text, key->line);
          !is_new && !merges) {
        return fail(*key, fmt::format("{}: the key is given twice, first on line {}", inner_path,
                                      first->second + 1));
      }
      record_location(inner_path, key->line, map.empty() ? kNoLine : start.line);
      auto value = read_next(inner_path);
      if (!value) return value;
      if (merges) {
        if (auto done = merge(*key, *value, own_lines, merged, map); !done) return done.failure();
      } else if (merged.contains(key->text)) {
        map.set(key->text, *std::move(value));
      } else {
        map.append(key->text, *std::move(value));
      }
      if (map.size() > limits::kMapEntries) {
        return fail(*key, fmt::format("a map may have {} keys at most", limits::kMapEntries));
      }
    }
  }

  Result<> check_key(const YamlEvent& key) {
    if (key.type != YAML_SCALAR_EVENT) {
      return fail(key, "a key must be text; text that starts with { or [ needs quotes");
    }
    if (key.text.size() > limits::kNameBytes) {
      return fail(key, fmt::format("a key may have {} bytes at most", limits::kNameBytes));
    }
    return count_toward_limits(key, {0, key.text.size()}, 0);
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

  /// Passed as the parent's line for a container's first item, so that its line is always recorded.
  /// It may be a line below its key.
  static constexpr std::size_t kNoLine = std::numeric_limits<std::size_t>::max();

  YamlParser& parser_;
  const std::string& file_name_;
  YamlVersion version_;
  SpecDraft document_;
  std::map<std::string, AnchoredValue> anchors_;
  Size total_;
  std::size_t depth_ = 0;
  std::size_t deepest_ = 0;
};

/// libyaml takes quadratic time over %TAG directives, so a file with very many is refused.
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

Result<SpecDraft> read_yaml(std::string_view text, const std::string& file_name,
                            YamlVersion version) {
  if (has_many_directives(text)) return error_at_line(file_name, 0, "too many %TAG directives");
  YamlParser parser(text, file_name);
  auto document = YamlReader(parser, file_name, version).read();
  if (document || !parser.failed()) return document;
  // libyaml refuses some valid JSON, such as the surrogate pairs that Python writes for emoji.
  auto json = parse_json(text);
  if (!json) return document;
  return SpecDraft{*std::move(json), {.locations = {{"", file_name}}}};
}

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

Result<SpecDraft> read_yaml_file(const InputFile& file, YamlVersion version) {
  std::vector<std::string> warnings;
  auto text = decode_text(file, warnings);
  if (!text) return text.failure();
  allow_json_comments(*text);
  auto document = read_yaml(*text, file.name, version);
  if (document) document->warnings = std::move(warnings);
  return document;
}

}  // namespace tunemq::formats
