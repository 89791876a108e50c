/// Implements Client::compare.

#include <algorithm>

#include "client/hidden_env.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "tunemq/client.hpp"

namespace tunemq {
namespace {

constexpr std::size_t kInitialSetsToShow = 10;

/// A spec's keys but its name, with the keys of its sections as dotted paths.
Map flat_keys(const Spec& spec) {
  const Value written = write_spec(spec);
  Map flat;
  for (const auto& [key, value] : written.as<Map>()) {
    if (const auto* section = value.get_if<Map>()) {
      for (const auto& [name, entry] : *section) flat.append(key + "." + name, entry);
    } else if (key != "name") {
      flat.append(key, value);
    }
  }
  return flat;
}

Map keys_to_show(const Spec& spec) {
  Map keys = flat_keys(with_hidden_env(spec));
  if (spec.initial.size() > kInitialSetsToShow)
    keys.set("initial", counted(std::ssize(spec.initial), "set"));
  return keys;
}

List values_under(const std::string& key, const std::vector<Map>& specs) {
  List values;
  for (const Map& spec : specs) values.push_back(spec.contains(key) ? spec.at(key) : Value());
  return values;
}

}  // namespace

Comparison Client::compare(const std::vector<std::string>& names) const {
  Comparison comparison;
  std::vector<Map> specs;
  std::vector<Map> shown;
  Map all_keys;
  for (const std::string& name : names) {
    const Experiment found = experiment(name);
    comparison.experiments.push_back(found.status());
    const Spec spec = found.spec();
    shown.push_back(keys_to_show(spec));
    for (const auto& [key, value] : specs.emplace_back(flat_keys(spec))) all_keys.set(key, {});
  }
  for (const auto& [key, unused] : all_keys) {
    const List values = values_under(key, specs);
    if (std::ranges::count(values, values.front()) == std::ssize(values)) continue;
    comparison.differences.push_back({key, values_under(key, shown)});
  }
  return comparison;
}

}  // namespace tunemq
