#include "schemas/spec/yaml/yaml_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
namespace {

constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";

constexpr const char* kMisplacedNoBreakSpace =
    "a no-break space stands where YAML needs a plain one";

bool has_misplaced_no_break_space(std::string_view text) {
  return text.starts_with("\u00A0") || text.find(":\u00A0") != std::string_view::npos;
}

std::string_view as_text(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

std::size_t indentation(std::string_view line) {
  return std::min(line.find_first_not_of(' '), line.size());
}

YamlEvent copy_of(const yaml_event_t& raw) {
  YamlEvent event{raw.type, raw.start_mark.line, raw.end_mark.line};
  const auto label = [&](const auto& node) {
    event.anchor = as_text(node.anchor);
    event.tag = as_text(node.tag);
    if (event.tag.starts_with(kStandardTag)) event.tag.replace(0, kStandardTag.size(), "!!");
  };
  if (raw.type == YAML_ALIAS_EVENT) event.anchor = as_text(raw.data.alias.anchor);
  if (raw.type == YAML_SEQUENCE_START_EVENT) label(raw.data.sequence_start);
  if (raw.type == YAML_MAPPING_START_EVENT) label(raw.data.mapping_start);
  if (raw.type == YAML_SCALAR_EVENT) {
    const auto& scalar = raw.data.scalar;
    label(scalar);
    event.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    event.plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    event.quoted = scalar.style == YAML_SINGLE_QUOTED_SCALAR_STYLE ||
                   scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
  }
  return event;
}

}  // namespace

YamlParser::YamlParser(std::string_view text, const std::string& file_name)
    : text_(text), file_name_(file_name) {
  ensure(yaml_parser_initialize(&parser_) != 0, "libyaml has memory");
  const char* start = text.empty() ? "" : text.data();
  yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(start), text.size());
  yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
}

Result<YamlEvent> YamlParser::next() {
  yaml_event_t raw;
  if (yaml_parser_parse(&parser_, &raw) == 0) return describe_error();
  YamlEvent event = copy_of(raw);
  yaml_event_delete(&raw);
  if (event.plain && has_misplaced_no_break_space(event.text))
    return error_at_line(file_name_, event.line, kMisplacedNoBreakSpace);
  if (event.quoted && swallows_a_key(event)) return unclosed_quote(event.line);
  return event;
}

std::string_view YamlParser::line_numbered(std::size_t number) {
  if (number < line_number_) line_number_ = line_start_ = 0;
  for (; line_number_ < number && line_start_ < text_.size(); ++line_number_) {
    line_start_ = std::min(text_.find('\n', line_start_), text_.size() - 1) + 1;
  }
  const std::string_view rest = text_.substr(line_start_);
  return rest.substr(0, rest.find('\n'));
}

/// Whether a quoted scalar has run on over a later key. An unclosed quote extends to the next
/// quote, and libyaml accepts that because it does not check the indentation.
bool YamlParser::swallows_a_key(const YamlEvent& scalar) {
  if (scalar.last_line == scalar.line) return false;
  const std::size_t own = indentation(line_numbered(scalar.line));
  for (std::size_t number = scalar.line + 1; number <= scalar.last_line; ++number) {
    const std::string_view line = line_numbered(number);
    if (indentation(line) <= own && line.find(':') != std::string_view::npos) return true;
  }
  return false;
}

Failure YamlParser::unclosed_quote(std::size_t line) const {
  return error_at_line(file_name_, line, "a quote on this line is not closed");
}

Failure YamlParser::describe_error() {
  const std::string problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
  const std::string_view context = parser_.context == nullptr ? "" : parser_.context;
  if (parser_.error == YAML_READER_ERROR) {
    const auto line = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n');
    return error_at_line(file_name_, line, problem);
  }
  const std::size_t opened = parser_.context_mark.line;
  const bool in_quotes = context.ends_with("quoted scalar");
  if (in_quotes && problem.starts_with("found unexpected")) return unclosed_quote(opened);
  const std::size_t number = context.ends_with("simple key") ? opened : parser_.problem_mark.line;
  const std::string_view line = line_numbered(number);
  // Check the line above too: a no-break space after its key makes libyaml fail on this line.
  for (const std::size_t suspect : {number - std::min<std::size_t>(number, 1), number}) {
    if (has_misplaced_no_break_space(grammar::trim(line_numbered(suspect))))
      return error_at_line(file_name_, suspect, kMisplacedNoBreakSpace);
  }
  if (line.substr(indentation(line)).starts_with('\t')) {
    return error_at_line(file_name_, number, "a tab is used for indentation; YAML needs spaces");
  }
  if (context.starts_with("while parsing a flow") && opened < number) {
    return error_at_line(
        file_name_, opened,
        fmt::format("a bracket on this line is not closed, or a comma is missing before line {}",
                    number + 1));
  }
  std::string advice;
  if (in_quotes) {
    advice = "; text with backslashes belongs in single quotes";
  } else if (problem.starts_with("mapping values") || problem.ends_with("expected key")) {
    advice = "; check the indentation, and quote text that starts with { or [ or holds ': '";
  }
  return error_at_line(file_name_, number, problem + advice);
}

}  // namespace tunemq::formats
