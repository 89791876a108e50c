#include "schemas/spec/spec_text.hpp"

#include "schemas/import/inline_values.hpp"
#include "schemas/import/spec_draft.hpp"
#include "schemas/spec/grammar/domains.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq {

Result<Spec> parse_spec_text(std::string_view bytes, const std::string& file_name,
                             const std::string& encoding) {
  auto document = formats::read_spec_draft({bytes, file_name, encoding});
  if (!document) return document.failure();
  return formats::validate_draft(*document, file_name);
}

Result<Value> parse_value_text(std::string_view text) { return formats::read_inline_value(text); }

Result<Map> parse_changes(const std::vector<std::string>& assignments) {
  Map changes;
  for (const std::string& word : assignments) {
    const auto assignment = formats::split_assignment(word);
    if (!assignment) return assignment.failure();
    const auto& [path, text] = *assignment;
    // A variable or a label is text, and `3.10` must not become `3.1`.
    const bool is_text = path.starts_with("env.") || path.starts_with("resources.labels.");
    Result<Value> value = Value(text);
    if (path.starts_with("params.") && grammar::is_call(grammar::trim(text))) {
      value = formats::read_inline_parameter(text);
    } else if (!is_text || text == "null") {
      value = parse_value_text(text);
    }
    if (!value) return grammar::SourceMap().error_at(path, value.failure().message);
    changes.erase(path);
    changes.append(path, *std::move(value));
  }
  return changes;
}

std::string write_spec_text(const Spec& spec) {
  return formats::write_yaml(write_spec(spec).as<Map>(), {"params", "initial"});
}

}  // namespace tunemq
