#include "schemas/import/spec_draft.hpp"

#include "schemas/import/nni.hpp"
#include "schemas/spec/grammar/keys.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq::formats {

using grammar::SpecDraft;

Result<SpecDraft> read_spec_draft(std::string_view bytes, const std::string& file_name,
                                  const Variables& variables) {
  auto document = read_yaml_file(bytes, file_name);
  if (!document) return document;
  const grammar::Field root(document->root, document->source_map);
  if (root.value().is_null()) return root.fail("the file holds no spec");
  auto* keys = document->root.get_if<Map>();
  if (keys == nullptr) return root.expected("a spec, with lines such as `command: ./train {args}`");
  // The first is for editors, and the others hold anchors, as in a compose file.
  for (const auto& [key, value] : Map(*keys)) {
    if (key == "$schema" || key.starts_with("x-")) keys->erase(key);
  }
  if (is_nni_space(*keys)) {
    return root.fail("this is an NNI search space; pass it with --space, and a command after --");
  }
  return is_sweep(*keys) ? convert_sweep(*document, variables) : std::move(document);
}

Result<Spec> validate_draft(SpecDraft& document, const std::string& file_name) {
  // A sweep that is still without a command has no use for the format of its arguments.
  if (document.warnings_unless_set.contains("command"))
    document.root.get_if<Map>()->erase("arguments");
  for (const auto& [key, warning] : document.warnings_unless_set)
    document.warnings.push_back(warning);
  return grammar::read_spec({document.root, document.source_map},
                            is_pipe_name(file_name) ? "" : grammar::stem_of(file_name));
}

bool is_pipe_name(std::string_view file_name) {
  return file_name.starts_with("/dev/fd/") || file_name == "/dev/stdin";
}

}  // namespace tunemq::formats
