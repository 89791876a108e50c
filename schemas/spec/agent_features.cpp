#include "schemas/spec/agent_features.hpp"

#include <algorithm>

#include "schemas/spec/command_line.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq {
namespace {

struct Feature {
  const char* name;
  bool (*is_needed_by)(const Spec&);
};

constexpr auto kFeatures = std::to_array<Feature>({
    {"capture",
     [](const Spec& spec) { return !spec.capture.automatic && !spec.capture.frameworks.empty(); }},
    {"config", [](const Spec& spec) { return spec.config.has_value(); }},
    {"metrics_file", [](const Spec& spec) { return spec.metrics_file.has_value(); }},
    {"keep_dir", [](const Spec& spec) { return spec.keep_dir; }},
    {"hydra", [](const Spec& spec) { return uses_placeholder(spec, "hydra"); }},
});

constexpr std::array kKeysAfterFirstRelease{"capture", "config", "metrics_file", "keep_dir"};

/// The broker alone acts on these, so a later release may give them new values.
constexpr std::array kBrokerKeys{"search",  "trials",      "seed",    "initial",
                                 "repeats", "warm_start",  "stop",    "fail_fast",
                                 "retries", "concurrency", "priority"};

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
  return without(write_spec(spec), kKeysAfterFirstRelease);
}

Value write_spec_for_agent(const Spec& spec, bool of_first_release) {
  return without(of_first_release ? write_spec_for_first_release(spec) : write_spec(spec),
                 kBrokerKeys);
}

}  // namespace tunemq
