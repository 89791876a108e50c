/// YAML, and with it JSON, through libyaml's events: its loader has no limits and keeps no lines.
#pragma once

#include <string>
#include <string_view>

#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

/// Reads one document from UTF-8 text, within the limits of a spec.
Result<grammar::SpecDraft> read_yaml(std::string_view text, const std::string& file_name);

/// Reads one document from a file's bytes, in any encoding that decode_text knows.
Result<grammar::SpecDraft> read_yaml_file(std::string_view bytes, const std::string& file_name);

/// A line for each key, and for each entry under the keys in `tall`.
[[nodiscard]] std::string write_yaml(const Map& map, const grammar::Keywords& tall);

/// As parse_unquoted, with YAML's `.inf` and `.nan`.
[[nodiscard]] Value parse_unquoted_yaml(std::string_view text);

}  // namespace tunemq::formats
