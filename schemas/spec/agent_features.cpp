#include "schemas/spec/agent_features.hpp"

#include <algorithm>

#include "schemas/spec/command_line.hpp"
#include "schemas/spec/grammar/placeholders.hpp"
#include "schemas/spec/items.hpp"
#include "schemas/spec/metrics.hpp"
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
    const auto list = grammar::as_argument_list(grammar::split_placeholders(word, spec));
    return list && !list->prefix.empty();
  });
}

bool needed_by_no_spec(const Spec& /*spec*/) { return false; }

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
    {"items", [](const Spec& spec) { return spec.has_items(); }},
    {"inputs", [](const Spec& spec) { return !spec.after.empty(); }},
    {"keep_stdout", [](const Spec& spec) { return spec.keep_stdout; }},
    // The broker asks for these as the need arises.
    {"suggest", needed_by_no_spec},
    {"preempt", needed_by_no_spec},
    {"undrain", needed_by_no_spec},
});

constexpr std::array kKeysAfterFirstRelease{"capture", "config", "metrics_file", "keep_dir",
                                            "spellings"};
constexpr std::array kKeysAfterSecondRelease{"each", "glob",    "columns", "confirm",
                                             "cost", "preempt", "after",   "keep_stdout"};

/// Only the broker uses these keys. Agents are not sent them, so a later release can give them
/// values that an older agent would not understand.
constexpr std::array kBrokerKeys{"search",      "trials",   "seed",      "initial",
                                 "warm_start",  "stop",     "fail_fast", "retries",
                                 "concurrency", "priority", "preempt",   "confirm"};

Value without(Value spec, const auto& keys) {
  for (const char* key : keys) spec.get_if<Map>()->erase(key);
  return spec;
}

/// The nearest spec whose values all releases can read. It records the same metrics, and its trials
/// are judged at the same steps.
Spec with_older_values(Spec spec) {
  if (spec.cost && std::ranges::count(recorded_metrics(spec), *spec.cost) > 0 &&
      std::ranges::count(spec.metrics, *spec.cost) == 0) {
    spec.metrics.push_back(*spec.cost);
  }
  for (Parameter& parameter : spec.params) parameter.was.reset();
  if (spec.early_stopping) {
    EarlyStopping& stopping = *spec.early_stopping;
    if (stopping.method == StoppingMethod::automatic) stopping.method = StoppingMethod::asha;
    stopping.mutate.clear();
  }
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

Value write_spec_for_second_release(const Spec& spec) {
  Spec older = with_older_values(spec);
  if (older.params.empty()) older.initial.clear();
  // An item's name stands as a parameter, so that its placeholder is known and its column is shown.
  for (std::string& name : item_names(spec)) older.params.push_back({std::move(name), Constant{}});
  return without(write_spec(older), kKeysAfterSecondRelease);
}

Value write_spec_for_first_release(const Spec& spec) {
  Value written = without(write_spec_for_second_release(spec), kKeysAfterFirstRelease);
  if (Value* stopping = written.get_if<Map>()->find("early_stopping"))
    stopping->get_if<Map>()->erase("steps");
  return written;
}

Value write_spec_for_agent(const Spec& spec, bool of_first_release) {
  return without(
      of_first_release ? write_spec_for_first_release(spec) : write_spec(with_older_values(spec)),
      kBrokerKeys);
}

}  // namespace tunemq
