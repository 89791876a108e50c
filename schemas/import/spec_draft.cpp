#include "schemas/import/spec_draft.hpp"

#include "schemas/import/nni.hpp"
#include "schemas/spec/grammar/default_name.hpp"
#include "schemas/spec/grammar/keys.hpp"
#include "schemas/spec/grammar/read_spec.hpp"
#include "schemas/spec/grammar/unsampled_ranges.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq::formats {
namespace {

Result<grammar::SpecDraft> read_top_level_map(const InputFile& file, YamlVersion version) {
  auto draft = read_yaml_file(file, version);
  if (!draft) return draft;
  const grammar::Field root(draft->root, draft->source_map);
  if (root.value().is_null()) return root.fail("the file holds no spec");
  auto* keys = draft->root.get_if<Map>();
  if (keys == nullptr) return root.expected("a spec, with lines such as `command: ./train {args}`");
  // `$schema` is for editors, and `x-` keys hold YAML anchors, as in a Docker Compose file.
  for (const auto& [key, value] : Map(*keys)) {
    if (key == "$schema" || key.starts_with("x-")) keys->erase(key);
  }
  return draft;
}

/// Refuses a file of another tool that holds a sweep under one of its keys.
Result<> refuse_wrapped_sweep(const grammar::Field& root) {
  const Map& spec_keys = grammar::spec_rule().schema.at("properties").as<Map>();
  for (const auto& [key, entry] : *root.entries()) {
    const auto* inner = entry.value().get_if<Map>();
    if (inner != nullptr && is_sweep(*inner) && !spec_keys.contains(grammar::lowercase(key))) {
      return entry.fail(
          "this key holds a W&B sweep; move its keys to the top of a file of their own");
    }
  }
  return {};
}

}  // namespace

Result<grammar::SpecDraft> read_spec_draft(const InputFile& file, const VariableLookup& variables) {
  auto draft = read_top_level_map(file, YamlVersion::v1_2);
  if (!draft) return draft;
  const grammar::Field root(draft->root, draft->source_map);
  if (auto done = refuse_nni_file(root, file.name); !done) return done.failure();
  if (is_sweep(draft->root.as<Map>())) {
    const auto sweep = read_top_level_map(file, YamlVersion::v1_1);
    return sweep ? convert_sweep(*sweep, variables) : sweep;
  }
  if (auto done = refuse_wrapped_sweep(root); !done) return done.failure();
  return draft;
}

Result<Spec> validate_draft(grammar::SpecDraft& draft, const std::string& file_name) {
  // A converted sweep with no command must lose the keys that are valid only with one.
  if (draft.warnings_unless_set.contains("command")) {
    for (const char* key : {"arguments", "capture"}) draft.root.get_if<Map>()->erase(key);
  }
  for (const auto& [key, warning] : draft.warnings_unless_set) draft.warnings.push_back(warning);
  auto spec = grammar::read_spec({draft.root, draft.source_map},
                                 is_pipe_name(file_name) ? "" : grammar::stem_of(file_name));
  if (!spec) return spec;
  // A range inside a choice was refused above. One inside a constant only gets a warning, since the
  // program may be meant to receive it as data.
  for (const Parameter& parameter : spec->params) {
    if (const auto problem = grammar::find_unsampled_range(*spec, parameter)) {
      draft.warnings.push_back(
          draft.source_map.error_at("params." + parameter.name, *problem).message);
    }
  }
  return spec;
}

bool is_pipe_name(std::string_view file_name) {
  return file_name.starts_with("/dev/fd/") || file_name == "/dev/stdin";
}

}  // namespace tunemq::formats
