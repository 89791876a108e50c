#include "schemas/spec/grammar/item_keys.hpp"

#include <fmt/format.h>

#include "schemas/base/limits.hpp"
#include "schemas/spec/grammar/params.hpp"

namespace tunemq::grammar {
namespace {

Result<> check_item_names(const Spec& spec, const SourceMap& source_map) {
  std::map<std::string, std::string> keys_by_name;
  for (const Parameter& parameter : spec.params) keys_by_name.emplace(parameter.name, "params");
  std::vector<std::pair<std::string, std::string>> named;
  named.reserve(spec.columns.size() + spec.each.size() + spec.glob.size());
  for (const std::string& name : spec.columns) named.emplace_back(name, "columns");
  for (const ItemSource& source : spec.each) named.emplace_back(source.name, "each");
  for (const ItemSource& source : spec.glob) named.emplace_back(source.name, "glob");
  for (const auto& [name, key] : named) {
    const std::string path = child_path(key, name);
    if (const auto problem = parameter_name_problem(name))
      return source_map.error_at(path, *problem);
    const auto [earlier, is_new] = keys_by_name.emplace(name, key);
    if (!is_new) {
      return source_map.error_at(
          path, fmt::format("`{}` has this name already; rename one of the two", earlier->second));
    }
    if (keys_by_name.size() > limits::kParameters) {
      return source_map.error_at(
          key, fmt::format("a job may have {} parameters at most", limits::kParameters));
    }
  }
  return {};
}

bool has_countless_values(const Domain& domain) {
  const auto* range = std::get_if<RealRange>(&domain);
  return (range != nullptr && !range->step) || std::holds_alternative<Normal>(domain);
}

}  // namespace

Rule<std::vector<ItemSource>> item_sources() {
  return {[](const Field& field, std::vector<ItemSource>& target) -> Result<> {
            const auto entries = field.entries();
            if (!entries) return field.expected("a map such as {f: files.txt}");
            for (const auto& [name, entry] : *entries) {
              if (entry.value().get_if<List>() != nullptr) {
                return entry.fail("expected a file or a pattern; a list belongs under `params`");
              }
              const auto source = entry.text();
              if (!source || source->empty()) return entry.expected("a file or a pattern");
              target.push_back({name, *source});
            }
            return {};
          },
          [](const std::vector<ItemSource>& sources) {
            Map map;
            for (const auto& [name, source] : sources) map.append(name, source);
            return map.empty() ? Value() : Value(std::move(map));
          },
          map_of(of_type("string"))};
}

Result<> check_item_keys(const Spec& spec, const SourceMap& source_map) {
  if (!spec.has_items()) return {};
  if (auto done = check_item_names(spec, source_map); !done) return done;
  const auto refuse = [&](std::string_view path, std::string_view advice) {
    return source_map.error_at(
        path, fmt::format("each item runs with the whole grid of `params`, so {}", advice));
  };
  for (const Parameter& parameter : spec.params) {
    if (!has_countless_values(parameter.domain)) continue;
    return refuse("params." + parameter.name,
                  "this needs a list of values, or a range with a `step`");
  }
  if (spec.search.method != SearchMethod::automatic && spec.search.method != SearchMethod::grid) {
    return refuse("search", "the method can only be grid");
  }
  if (!spec.initial.empty()) return refuse("initial", "no set can go first; leave this out");
  if (spec.warm_start) return refuse("warm_start", "nothing would learn from it; leave this out");
  const StoppingMethod stopping = spec.early_stopping.value_or(EarlyStopping{}).method;
  if (stopping == StoppingMethod::hyperband || stopping == StoppingMethod::pbt) {
    return refuse("early_stopping", "the method can be auto, asha or median");
  }
  return {};
}

}  // namespace tunemq::grammar
