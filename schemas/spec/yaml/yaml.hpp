/// Reads and writes YAML, and with it JSON. It uses libyaml's events, because libyaml's loader has
/// no limits on size and keeps no line numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

/// Decides what unquoted text means: `no` is text in YAML 1.2, and false in YAML 1.1.
enum class YamlVersion : std::uint8_t { v1_1, v1_2 };

/// Reads one document from UTF-8 text, within the limits of a spec.
Result<grammar::SpecDraft> read_yaml(std::string_view text, const std::string& file_name,
                                     YamlVersion version = YamlVersion::v1_2);

/// Turns the `//` comment lines that editors allow in JSON into YAML comments. That is safe because
/// a JSON string cannot span lines.
void allow_json_comments(std::string& text);

/// Reads one document from a file's bytes, in any encoding that decode_text knows.
Result<grammar::SpecDraft> read_yaml_file(const InputFile& file,
                                          YamlVersion version = YamlVersion::v1_2);

/// Writes a line for each key, and for each entry under the keys in `multiline_keys`.
[[nodiscard]] std::string write_yaml(const Map& map, const grammar::Keywords& multiline_keys);

/// As parse_unquoted, with YAML's `.inf` and `.nan`.
[[nodiscard]] Value parse_unquoted_yaml(std::string_view text);

}  // namespace tunemq::formats
