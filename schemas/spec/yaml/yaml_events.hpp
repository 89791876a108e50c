/// Wraps libyaml's parser: copies its events, and rewords its errors to name the likely mistake.
#pragma once

#include <yaml.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "schemas/base/result.hpp"

namespace tunemq::formats {

/// A copy of one of libyaml's events. Lines count from 0.
struct YamlEvent {
  yaml_event_type_t type = YAML_NO_EVENT;
  std::size_t line = 0;
  std::size_t last_line = 0;
  std::string anchor;
  std::string tag;
  std::string text;
  bool plain = false;
  bool quoted = false;
};

/// Refers to text and a file name that outlive it.
class YamlParser {
 public:
  YamlParser(std::string_view text, const std::string& file_name);
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() { yaml_parser_delete(&parser_); }

  Result<YamlEvent> next();
  /// Whether libyaml itself has refused the text.
  [[nodiscard]] bool failed() const { return parser_.error != YAML_NO_ERROR; }

 private:
  /// Searches on from the previous call's line, so calls with rising numbers take linear time in
  /// all.
  std::string_view line_numbered(std::size_t number);
  bool swallows_a_key(const YamlEvent& scalar);
  [[nodiscard]] Failure unclosed_quote(std::size_t line) const;
  Failure describe_error();

  std::string_view text_;
  const std::string& file_name_;
  std::size_t line_number_ = 0;
  std::size_t line_start_ = 0;
  yaml_parser_t parser_{};
};

}  // namespace tunemq::formats
