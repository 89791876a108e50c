/// Specs as YAML or JSON text. Nothing here touches a file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "../base/result.hpp"
#include "../base/value.hpp"
#include "spec.hpp"

namespace tunemq {

/// Reads the bytes of a spec file or a W&B sweep file. The stem of `file_name` is the default
/// name, and a failure starts with `file:line: field:`. `encoding` is as for `--encoding`.
Result<Spec> parse_spec_text(std::string_view bytes, const std::string& file_name,
                             const std::string& encoding = "");

/// One YAML scalar or flow value, such as `10`, `2h` or `{max: 20}`.
Result<Value> parse_value_text(std::string_view text);

/// Turns the `key=value` words of `--set` into the changes that change_spec takes.
Result<Map> parse_changes(const std::vector<std::string>& assignments);

/// The spec as YAML, with every default written out. parse_spec_text gives the same spec back.
[[nodiscard]] std::string write_spec_text(const Spec& spec);

}  // namespace tunemq
