#include "schemas/spec/spec_codec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schemas/spec/grammar/keys.hpp"
#include "schemas/spec/grammar/needed_amounts.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/grammar/read_spec.hpp"
#include "schemas/spec/grammar/set_key.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq {
namespace {

using grammar::SourceMap;

/// Leaves out the keys that have their default values. Otherwise, changing a method would fail
/// because of the old method's options, which the user never wrote.
Map without_defaults(const Map& section, const Map& schema) {
  Map brief;
  for (const auto& [key, value] : section) {
    const Map& property = schema.at("properties").as<Map>().at(key).as<Map>();
    const Value* preset = property.find("default");
    if (property.contains("properties")) {
      Map inner = without_defaults(value.as<Map>(), property);
      if (!inner.empty() || key == "early_stopping") brief.append(key, std::move(inner));
    } else if (preset == nullptr || *preset != value) {
      brief.append(key, value);
    }
  }
  return brief;
}

/// The keys that give stored results their meaning, and so cannot change when an experiment
/// resumes.
Map keys_fixed_on_resume(const Spec& spec) {
  const Map written = write_spec(spec).as<Map>();
  Map meaning;
  for (const char* key :
       {"command", "script", "arguments", "minimize", "maximize", "params", "initial", "warm_start",
        "repeats", "constraints", "score", "pattern", "config", "metrics_file", "early_stopping"}) {
    if (const Value* value = written.find(key)) meaning.append(key, *value);
  }
  if (spec.function) meaning.append("function", spec.function->name);
  meaning.append("search", name_of(spec.search.method));
  return meaning;
}

/// Whether `after` lists the rungs of `before`, rounded down. Release 0.1.0 did not round the bands
/// of a W&B sweep, and an experiment that it stored must still resume from the same file.
bool lists_rounded_rungs(const EarlyStopping& before, const EarlyStopping& after) {
  if (!before.steps.empty() || after.steps.empty() || !before.min_step || !before.max_step)
    return false;
  constexpr double kSlack = 1 + 1e-9;
  std::vector<Step> rounded;
  for (double rung = before.min_step->value; rung * kSlack < before.max_step->value;
       rung *= before.reduction) {
    const Step whole{std::floor(rung * kSlack)};
    if (rounded.empty() || rounded.back() != whole) rounded.push_back(whole);
  }
  return rounded == after.steps;
}

std::string describe_difference(const std::string& path, const Value* before, const Value* after) {
  const auto side = [](const Value* value) {
    return value == nullptr ? "not set" : grammar::show(*value);
  };
  return fmt::format("{}: was {}, is now {}", grammar::displayable(path), side(before),
                     side(after));
}

void add_differences(const std::string& path, const Map& before, const Map& after,
                     std::vector<std::string>& lines) {
  for (const auto& [key, old] : before) {
    const Value* now = after.find(key);
    if (now != nullptr && *now == old) continue;
    if (path.empty() && now != nullptr && old.get_if<Map>() && now->get_if<Map>()) {
      add_differences(key, old.as<Map>(), now->as<Map>(), lines);
    } else {
      lines.push_back(describe_difference(grammar::child_path(path, key), &old, now));
    }
  }
  for (const auto& [key, now] : after) {
    if (before.contains(key)) continue;
    lines.push_back(describe_difference(grammar::child_path(path, key), nullptr, &now));
  }
}

/// The orders that cannot change on a resume: a grid runs its parameters in the order written, and
/// the first objective is the score.
Map orders_fixed_on_resume(const Spec& spec) {
  const grammar::Keywords names = grammar::parameter_names(spec.params);
  List metrics;
  for (const Objective& objective : spec.objectives) metrics.emplace_back(objective.metric);
  return {{"the order of params", List(names.begin(), names.end())},
          {"the order of objectives", metrics}};
}

}  // namespace

Result<Spec> parse_spec(const Value& document) {
  return grammar::read_spec({document, SourceMap()});
}

Value write_spec(const Spec& spec) {
  const Value written = grammar::spec_rule().write(spec);
  const auto& keys = written.as<Map>();
  // The key that comes first holds the first objective.
  const bool maximize_first = !spec.is_batch() && spec.objectives.front().maximize;
  Map ordered;
  for (const auto& [key, value] : keys) {
    if (key == "minimize" && maximize_first) ordered.set("maximize", keys.at("maximize"));
    if (key != "workdir" || !spec.workdir.empty()) ordered.set(key, value);
  }
  return ordered;
}

Result<Spec> change_spec(const Spec& spec, const Map& changes) {
  Value document = without_defaults(write_spec(spec).as<Map>(), grammar::spec_rule().schema);
  // With pbt, `trials` only repeats the population, and follows it when that changes.
  if (spec.early_stopping && spec.early_stopping->method == StoppingMethod::pbt) {
    document.get_if<Map>()->erase("trials");
  }
  for (const auto& [path, value] : changes) {
    if (auto done = grammar::set_key(document, path, value); !done) return done.failure();
  }
  return parse_spec(document);
}

std::vector<std::string> breaking_changes(const Spec& before, const Spec& after) {
  std::vector<std::string> lines;
  Map fixed = keys_fixed_on_resume(before);
  if (before.early_stopping && after.early_stopping &&
      lists_rounded_rungs(*before.early_stopping, *after.early_stopping)) {
    Spec rounded = before;
    rounded.early_stopping->steps = after.early_stopping->steps;
    fixed = keys_fixed_on_resume(rounded);
  }
  add_differences("", fixed, keys_fixed_on_resume(after), lines);
  if (lines.empty())
    add_differences("", orders_fixed_on_resume(before), orders_fixed_on_resume(after), lines);
  // Release 0.1.0 stored no spellings, so an experiment that has none may gain them.
  if (const Map labels = label_spellings(before); lines.empty() && !labels.empty()) {
    add_differences("spellings", labels, label_spellings(after), lines);
  }
  if (before.seed && after.seed) {
    add_differences("", {{"seed", *before.seed}}, {{"seed", *after.seed}}, lines);
  }
  return lines;
}

Result<Params> check_params(const Space& space, const Params& params, bool partial) {
  return grammar::ParamsChecker(space).check({Value(params), SourceMap()}, partial);
}

Result<Needs> resolve_needs(const Spec& spec, const Params& params) {
  std::map<const Quantity*, double> numbers;
  for (const auto& [path, quantity, measure] : grammar::needed_amounts(spec)) {
    if (quantity->parameter.empty()) {
      numbers[quantity] = quantity->number;
    } else if (const Value* value = params.find(quantity->parameter)) {
      const auto amount = grammar::read_amount({*value, SourceMap(), path}, measure);
      if (!amount) return amount.failure();
      numbers[quantity] = *amount;
    }
  }
  // Where its parameter is inactive, an amount has its default.
  const auto number = [&](const Quantity& quantity, const Quantity& preset = {}) {
    const auto found = numbers.find(&quantity);
    return found == numbers.end() ? preset.number : found->second;
  };
  const Spec defaults;
  const Resources& resources = spec.resources;
  Needs needs{.demand = {.cpus = Amount::of(number(resources.cpus, defaults.resources.cpus)),
                         .gpus = Amount::of(number(resources.gpus)),
                         .xpus = Amount::of(number(resources.xpus)),
                         .memory = std::llround(number(resources.memory))},
              .workers = std::llround(number(spec.workers, defaults.workers))};
  for (const auto& [name, quantity] : resources.custom) {
    if (number(quantity) > 0) needs.demand.custom[name] = Amount::of(number(quantity));
  }
  return needs;
}

Value spec_schema() {
  Map schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
             {"title", "tunemq spec"},
             {"description", "An experiment: a program, its parameters, and how to search them."}};
  for (const auto& [key, value] : grammar::spec_rule().schema) schema.set(key, value);
  schema.set("patternProperties", Map{{R"(^(x-|\$schema$))", true}});
  schema.set("$defs", Map{{"parameter", grammar::parameter_schema()}});
  return schema;
}

}  // namespace tunemq
