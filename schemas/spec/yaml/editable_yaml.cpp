#include "schemas/spec/yaml/editable_yaml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/yaml/yaml_events.hpp"

namespace tunemq::formats {
namespace editing {

using Node = EditableYaml::Node;
using Kind = Node::Kind;

Result<Node> read_node(YamlParser& parser, const YamlEvent& first, std::size_t depth) {
  if (first.type == YAML_ALIAS_EVENT) return Node{Kind::alias, first.anchor};
  if (first.type == YAML_SCALAR_EVENT) {
    const bool empty = first.plain && first.text.empty() && first.tag.empty();
    return Node{first.plain ? Kind::plain : Kind::quoted, empty ? "null" : first.text, first.anchor,
                first.tag};
  }
  if (depth == limits::kNesting) return invalid("the config is " + limits::too_deep());
  Node node{first.type == YAML_MAPPING_START_EVENT ? Kind::map : Kind::list, "", first.anchor,
            first.tag};
  while (true) {
    const auto event = parser.next();
    if (!event) return event.failure();
    if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT) break;
    auto child = read_node(parser, *event, depth + 1);
    if (!child) return child;
    node.children.push_back(*std::move(child));
  }
  return node;
}

Node node_of(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return {Kind::quoted, *text};
  Node node;
  if (const auto* list = value.get_if<List>()) {
    node.kind = Kind::list;
    for (const Value& item : *list) node.children.push_back(node_of(item));
  } else if (const auto* map = value.get_if<Map>()) {
    for (const auto& [key, item] : *map) {
      node.children.insert(node.children.end(), {node_of(key), node_of(item)});
    }
  } else {
    node = {Kind::plain, tunemq::to_json(value)};
  }
  return node;
}

Node without_anchors(Node node) {
  node.anchor.clear();
  for (Node& child : node.children) child = without_anchors(std::move(child));
  return node;
}

const Node* find_anchor(const Node& node, const std::string& anchor) {
  if (node.anchor == anchor) return &node;
  for (const Node& child : node.children) {
    if (const Node* found = find_anchor(child, anchor)) return found;
  }
  return nullptr;
}

/// The value of a map's own key. Of two equal keys the last counts, as in PyYAML and JSON parsers.
template <class MapNode>
MapNode* own_value(MapNode& map, std::string_view key) {
  for (std::size_t end = map.children.size(); end >= 2; end -= 2) {
    const Node& found = map.children[end - 2];
    if (found.kind != Kind::alias && found.text == key) return &map.children[end - 1];
  }
  return nullptr;
}

/// Follows a dotted name. Aliases and merged values on the way are replaced by copies, so that a
/// change affects only this path.
class PathWalker {
 public:
  PathWalker(Node& root, std::string_view name) : root_(root), name_(name), rest_(name) {}

  Result<Node*> walk() {
    Node* node = &root_;
    while (!rest_.empty()) {
      if (node->kind == Kind::alias) *node = without_anchors(resolved(*node));
      if (node->kind == Kind::plain && (node->text == "null" || node->text == "~")) {
        *node = {.kind = Kind::map, .anchor = node->anchor};
      }
      const std::string_view above = name_.substr(0, name_.size() - rest_.size() - 1);
      if (node->kind != Kind::map && node->kind != Kind::list) {
        return invalid(fmt::format("cannot set {}, because {} is a single value", name_, above));
      }
      node = node->kind == Kind::map ? enter_map(*node) : enter_list(*node);
      if (node == nullptr) {
        return invalid(
            fmt::format("cannot set {}, because the list {} has no such item; items "
                        "are numbered from 0",
                        name_, above));
      }
    }
    return node;
  }

  [[nodiscard]] bool added_a_key() const { return added_a_key_; }

 private:
  [[nodiscard]] const Node& resolved(const Node& node) const {
    const Node* target = node.kind == Kind::alias ? find_anchor(root_, node.text) : nullptr;
    return target == nullptr ? node : *target;
  }

  /// Looks in the map, and then in those that its `<<` merges into it.
  const Node* inherited_value(const Node& map, std::string_view key,
                              std::set<const Node*>& visited) const {
    if (map.kind != Kind::map || !visited.insert(&map).second) return nullptr;
    if (const Node* own = own_value(map, key)) return own;
    const Node* merged = own_value(map, "<<");
    if (merged == nullptr) return nullptr;
    if (merged->kind != Kind::list) return inherited_value(resolved(*merged), key, visited);
    for (const Node& item : merged->children) {
      if (const Node* found = inherited_value(resolved(item), key, visited)) return found;
    }
    return nullptr;
  }

  void skip(std::string_view key) { rest_.remove_prefix(std::min(key.size() + 1, rest_.size())); }

  Node* add_key(Node& map, std::string_view key, Node value) {
    map.children.push_back(node_of(key));
    skip(key);
    return &map.children.emplace_back(std::move(value));
  }

  /// A key may have dots itself, so the longest one that fits is taken.
  Node* enter_map(Node& map) {
    for (std::string_view key = rest_;; key = key.substr(0, key.rfind('.'))) {
      if (Node* own = own_value(map, key)) {
        skip(key);
        return own;
      }
      std::set<const Node*> visited;
      if (const Node* inherited = inherited_value(map, key, visited)) {
        return add_key(map, key, without_anchors(*inherited));
      }
      if (key.find('.') == std::string_view::npos) {
        added_a_key_ = true;
        return add_key(map, key, {});
      }
    }
  }

  Node* enter_list(Node& list) {
    const std::string_view key = rest_.substr(0, rest_.find('.'));
    const auto index = parse_integer(key);
    if (!index || *index < 0 || *index >= std::ssize(list.children)) return nullptr;
    skip(key);
    return &list.children[*index];
  }

  Node& root_;
  std::string_view name_;
  std::string_view rest_;
  bool added_a_key_ = false;
};

/// Writes nodes through libyaml's emitter, which knows when a scalar needs quotes or escapes.
class Emitter {
 public:
  Emitter() {
    ensure(yaml_emitter_initialize(&emitter_) != 0, "libyaml has memory");
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    const auto append = [](void* text, unsigned char* bytes, std::size_t size) {
      static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &text_);
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { yaml_emitter_delete(&emitter_); }

  std::string write(const Node& root) {
    emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
    add(root);
    emit(yaml_document_end_event_initialize, 1);
    emit(yaml_stream_end_event_initialize);
    return text_;
  }

 private:
  void emit(auto initialize, auto... arguments) {
    yaml_event_t event;
    ensure(initialize(&event, arguments...) != 0 && yaml_emitter_emit(&emitter_, &event) != 0,
           "libyaml writes what it has read");
  }

  static yaml_char_t* bytes_of(std::string& text) {
    return reinterpret_cast<yaml_char_t*>(text.data());
  }

  void add(const Node& node) {
    std::string text = node.text;
    std::string anchor_name = node.anchor;
    std::string full_tag = node.tag;
    if (full_tag.starts_with("!!")) full_tag.replace(0, 2, "tag:yaml.org,2002:");
    yaml_char_t* const anchor = anchor_name.empty() ? nullptr : bytes_of(anchor_name);
    yaml_char_t* const tag = full_tag.empty() ? nullptr : bytes_of(full_tag);
    const int untagged = tag == nullptr ? 1 : 0;
    if (node.kind == Kind::alias) {
      emit(yaml_alias_event_initialize, bytes_of(text));
    } else if (node.kind == Kind::list) {
      emit(yaml_sequence_start_event_initialize, anchor, tag, untagged, YAML_ANY_SEQUENCE_STYLE);
      for (const Node& child : node.children) add(child);
      emit(yaml_sequence_end_event_initialize);
    } else if (node.kind == Kind::map) {
      emit(yaml_mapping_start_event_initialize, anchor, tag, untagged, YAML_ANY_MAPPING_STYLE);
      for (const Node& child : node.children) add(child);
      emit(yaml_mapping_end_event_initialize);
    } else {
      emit(yaml_scalar_event_initialize, anchor, tag, bytes_of(text), static_cast<int>(text.size()),
           untagged, untagged,
           node.kind == Kind::plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  std::string text_;
};

/// The first unquoted text that is more than one word or number.
const Node* find_stray_text(const Node& node) {
  const auto is_word = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_$.+-").find(letter) != std::string_view::npos;
  };
  if (node.kind == Kind::alias ||
      (node.kind == Kind::plain && !std::ranges::all_of(node.text, is_word)))
    return &node;
  for (const Node& child : node.children) {
    if (const Node* found = find_stray_text(child)) return found;
  }
  return nullptr;
}

std::string json_of(const Node& node, std::size_t depth) {
  if (node.kind == Kind::quoted) return tunemq::to_json(node.text);
  if (node.kind != Kind::map && node.kind != Kind::list) return node.text;
  const bool is_map = node.kind == Kind::map;
  const std::string margin(2 * depth, ' ');
  std::string text;
  for (std::size_t index = 0; index < node.children.size(); ++index) {
    const bool after_key = is_map && index % 2 == 1;
    text += after_key ? ": " : fmt::format("{}\n  {}", index == 0 ? "" : ",", margin);
    text += json_of(node.children[index], depth + 1);
  }
  if (!text.empty()) text += "\n" + margin;
  return is_map ? "{" + text + "}" : "[" + text + "]";
}

std::string opening_comments(std::string_view text) {
  std::size_t end = 0;
  while (text.substr(end).starts_with('#') && text.find('\n', end) != std::string_view::npos) {
    end = text.find('\n', end) + 1;
  }
  return std::string(text.substr(0, end));
}

}  // namespace editing

Result<EditableYaml> EditableYaml::read(std::string_view text, const std::string& file_name) {
  constexpr std::string_view kMarkOfUtf8 = "\uFEFF";
  if (text.starts_with(kMarkOfUtf8)) text.remove_prefix(kMarkOfUtf8.size());
  EditableYaml document;
  document.opening_comments_ = editing::opening_comments(text);
  YamlParser parser(text, file_name);
  int documents = 0;
  while (true) {
    const auto event = parser.next();
    if (!event) return event.failure();
    if (event->type == YAML_STREAM_END_EVENT) return document;
    if (event->type == YAML_STREAM_START_EVENT || event->type == YAML_DOCUMENT_END_EVENT) continue;
    if (event->type == YAML_DOCUMENT_START_EVENT && ++documents == 1) continue;
    if (event->type != YAML_MAPPING_START_EVENT) {
      return invalid(
          fmt::format("{}:{}: a config is one YAML or JSON map; for any other file, write "
                      "`config: {{template: {}}}` and put placeholders such as {{lr}} in it",
                      file_name, event->line + 1, file_name));
    }
    auto root = editing::read_node(parser, *event, 0);
    if (!root) return root.failure();
    document.root_ = *std::move(root);
  }
}

Result<bool> EditableYaml::set(std::string_view name, const Value& value) {
  editing::PathWalker walker(root_, name);
  const auto place = walker.walk();
  if (!place) return place.failure();
  Node fresh = editing::node_of(value);
  fresh.anchor = (*place)->anchor;
  // A tag such as `!!python/tuple` says what the program wants a list or a map to become.
  if (!fresh.children.empty() && fresh.kind == (*place)->kind) fresh.tag = (*place)->tag;
  **place = std::move(fresh);
  return !walker.added_a_key();
}

bool EditableYaml::is_quoted(std::string_view name) const {
  Node copy = root_;  // Walking adds the keys that are missing.
  const auto place = editing::PathWalker(copy, name).walk();
  return place && (*place)->kind == Node::Kind::quoted;
}

std::string EditableYaml::to_yaml() const {
  return opening_comments_ + editing::Emitter().write(root_);
}

Result<std::string> EditableYaml::to_json() const {
  if (const Node* stray = editing::find_stray_text(root_))
    return invalid(fmt::format("'{:.60}' is not JSON", stray->text));
  return editing::json_of(root_, 0) + "\n";
}

}  // namespace tunemq::formats
