/// Writes a Value as YAML that reads back the same, through libyaml's emitter.
#include <yaml.h>

#include <algorithm>

#include "schemas/base/text.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq::formats {
namespace {

enum class Layout : std::uint8_t { flow, block };

class YamlWriter {
 public:
  YamlWriter() {
    ensure(yaml_emitter_initialize(&emitter_) != 0, "libyaml has memory");
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_output(&emitter_, append, &text_);
  }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;
  ~YamlWriter() { yaml_emitter_delete(&emitter_); }

  std::string write(const Map& map, const grammar::Keywords& multiline_keys) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    add_map(map, Layout::block, multiline_keys);
    emit(yaml_document_end_event_initialize(&event_, 1));
    emit(yaml_stream_end_event_initialize(&event_));
    return text_;
  }

 private:
  static int append(void* text, unsigned char* bytes, std::size_t size) {
    static_cast<std::string*>(text)->append(bytes, bytes + size);
    return 1;
  }

  void emit(int initialised) {
    ensure(initialised != 0 && yaml_emitter_emit(&emitter_, &event_) != 0,
           "libyaml writes any tree whose text is UTF-8");
  }

  void add_scalar(const std::string& text, yaml_scalar_style_t style) {
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr,
                                      reinterpret_cast<const yaml_char_t*>(text.data()),
                                      static_cast<int>(text.size()), 1, 1, style));
  }

  /// libyaml adds the quotes that syntax needs, but not those that keep text from being a number.
  void add_text(const std::string& text) {
    const bool ambiguous = text == "<<" || text.find("\u00A0") != std::string::npos ||
                           parse_unquoted_yaml(text) != Value(text);
    std::string one_line = text;
    std::ranges::replace(one_line, '\n', ' ');
    if (ambiguous || grammar::displayable(one_line) != one_line) {
      add_scalar(text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    } else {
      add_scalar(text, one_line == text ? YAML_ANY_SCALAR_STYLE : YAML_LITERAL_SCALAR_STYLE);
    }
  }

  void add_map(const Map& map, Layout layout, const grammar::Keywords& multiline_keys) {
    const auto style = layout == Layout::block ? YAML_BLOCK_MAPPING_STYLE : YAML_FLOW_MAPPING_STYLE;
    emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, style));
    for (const auto& [key, value] : map) {
      add_text(key);
      add(value, std::ranges::count(multiline_keys, key) > 0 ? Layout::block : Layout::flow);
    }
    emit(yaml_mapping_end_event_initialize(&event_));
  }

  void add(const Value& value, Layout layout) {
    if (const auto* text = value.get_if<std::string>()) {
      add_text(*text);
    } else if (const auto* map = value.get_if<Map>()) {
      add_map(*map, layout, {});
    } else if (const auto* list = value.get_if<List>()) {
      const auto style =
          layout == Layout::block ? YAML_BLOCK_SEQUENCE_STYLE : YAML_FLOW_SEQUENCE_STYLE;
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, style));
      for (const Value& item : *list) add(item, Layout::flow);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else {
      add_scalar(format_value(value), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  std::string text_;
  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
};

}  // namespace

std::string write_yaml(const Map& map, const grammar::Keywords& multiline_keys) {
  return YamlWriter().write(map, multiline_keys);
}

}  // namespace tunemq::formats
