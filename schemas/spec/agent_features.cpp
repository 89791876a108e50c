#include "schemas/spec/agent_features.hpp"

#include <algorithm>

#include "schemas/spec/command_line.hpp"
#include "schemas/spec/grammar/placeholders.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq {
namespace {

struct Feature {
  const char* name;
  bool (*is_needed_by)(const Spec&);
};

bool prefixes_overrides(const Spec& spec) {
  return std::ranges::any_of(spec.command, [&](const std::string& word) {
    const auto list = grammar::as_argument_list(grammar::split_placeholders(word, spec.params));
    return list && !list->prefix.empty();
  });
}

constexpr auto kFeatures = std::to_array<Feature>({
    {"capture",
     [](const Spec& spec) { return !spec.capture.automatic && !spec.capture.frameworks.empty(); }},
    {"config", [](const Spec& spec) { return spec.config.has_value(); }},
    {"metrics_file", [](const Spec& spec) { return spec.metrics_file.has_value(); }},
    {"keep_dir", [](const Spec& spec) { return spec.keep_dir; }},
    {"hydra",
     [](const Spec& spec) { return uses_placeholder(spec, "hydra") || prefixes_overrides(spec); }},
    // Only spellings that may be labels need this feature. An older agent does no harm by writing
    // `1e-3` as `0.001`, but does by writing `007` as `7`.
    {"spellings", [](const Spec& spec) { return !label_spellings(spec).empty(); }},
});

constexpr std::array kKeysAfterFirstRelease{"capture", "config", "metrics_file", "keep_dir",
                                            "spellings"};

/// Only the broker uses these keys. Agents are not sent them, so a later release can give them
/// values that an older agent would not understand.
constexpr std::array kBrokerKeys{"search", "trials",    "seed",    "initial",     "warm_start",
                                 "stop",   "fail_fast", "retries", "concurrency", "priority"};

Value without(Value spec, const auto& keys) {
  for (const char* key : keys) spec.get_if<Map>()->erase(key);
  return spec;
}

}  // namespace

std::vector<std::string> agent_features() {
  std::vector<std::string> names;
  names.reserve(kFeatures.size());
  for (const Feature& feature : kFeatures) names.emplace_back(feature.name);
  return names;
}

std::vector<std::string> required_features(const Spec& spec) {
  std::vector<std::string> names;
  for (const Feature& feature : kFeatures) {
    if (feature.is_needed_by(spec)) names.emplace_back(feature.name);
  }
  return names;
}

Value write_spec_for_first_release(const Spec& spec) {
  Value written = without(write_spec(spec), kKeysAfterFirstRelease);
  if (Value* stopping = written.get_if<Map>()->find("early_stopping"))
    stopping->get_if<Map>()->erase("steps");
  return written;
}

Value write_spec_for_agent(const Spec& spec, bool of_first_release) {
  return without(of_first_release ? write_spec_for_first_release(spec) : write_spec(spec),
                 kBrokerKeys);
}

}  // namespace tunemq
