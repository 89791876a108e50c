#include "schemas/spec/spec_codec.hpp"

#include <cmath>

#include "schemas/spec/grammar/keys.hpp"
#include "schemas/spec/grammar/needed_amounts.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/grammar/read_spec.hpp"
#include "schemas/spec/grammar/set_key.hpp"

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
  // The method auto has another default for `min_step` than the schema's, so its value is kept.
  if (spec.early_stopping && spec.early_stopping->method == StoppingMethod::automatic &&
      spec.early_stopping->min_step) {
    Map& stopping = *document.get_if<Map>()->find("early_stopping")->get_if<Map>();
    stopping.set("min_step", spec.early_stopping->min_step->value);
  }
  for (const auto& [path, value] : changes) {
    if (auto done = grammar::set_key(document, path, value); !done) return done.failure();
  }
  return parse_spec(document);
}

Result<Params> check_params(const Space& space, const Params& params, bool partial) {
  return grammar::ParamsChecker(space).check({Value(params), SourceMap()}, partial);
}

Result<Params> check_added_params(const Space& space, const Params& params) {
  return grammar::ParamsChecker(space).check_added({Value(params), SourceMap()});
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
