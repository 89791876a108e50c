#include "schemas/spec/grammar/unsampled_ranges.hpp"

#include <fmt/format.h>

#include <span>
#include <unordered_set>

#include "schemas/spec/grammar/domains.hpp"

namespace tunemq::grammar {
namespace {

struct InnerRange {
  std::string key;  ///< The nearest key above it, if there is one.
  const Value* form = nullptr;
};

/// Whether the value would be a range or a choice if it were a parameter of its own.
bool is_range_form(const Value& value) {
  if (value.get_if<Map>() == nullptr) return false;
  const SourceMap nowhere;
  const auto domain = read_domain(Field(value, nowhere));
  return domain && !std::holds_alternative<Constant>(*domain);
}

InnerRange find_inner_range(const Value& value, const std::string& key) {
  if (is_range_form(value)) return {key, &value};
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) {
      if (InnerRange found = find_inner_range(item, key); found.form != nullptr) return found;
    }
  } else if (const auto* map = value.get_if<Map>()) {
    for (const auto& [inner_key, item] : *map) {
      if (InnerRange found = find_inner_range(item, inner_key); found.form != nullptr) return found;
    }
  }
  return {};
}

/// What names one option of a choice: `sgd` in `{name: sgd, lr: ...}` and in `{sgd: {lr: ...}}`.
std::string option_label(const Value& option) {
  const auto* map = option.get_if<Map>();
  if (map == nullptr || is_range_form(option)) return "LABEL";
  for (const auto& [key, item] : *map) {
    if (const auto* text = item.get_if<std::string>()) return *text;
  }
  return map->size() == 1 && !is_range_form(map->begin()->second) ? map->begin()->first : "LABEL";
}

std::string advice_for(const Parameter& parameter, const Value& option, const InnerRange& range) {
  const std::string key = range.key.empty() ? "value" : range.key;
  if (std::holds_alternative<Constant>(parameter.domain)) {
    return fmt::format("write it as a parameter of its own: `{}.{}: {}`", parameter.name, key,
                       show(*range.form));
  }
  const std::string label = option_label(option);
  Map conditional = range.form->as<Map>();
  conditional.set("when", Map{{parameter.name, label}});
  return fmt::format("write a conditional space: `{0}: [{1}, ...]` and `{0}.{2}: {3}`",
                     parameter.name, label, key, show(conditional));
}

}  // namespace

std::optional<std::string> find_unsampled_range(const Spec& spec, const Parameter& parameter) {
  std::span<const Value> options;
  if (const auto* choice = std::get_if<Choice>(&parameter.domain)) options = choice->values;
  if (const auto* constant = std::get_if<Constant>(&parameter.domain))
    options = {&constant->value, 1};
  std::unordered_set<std::string> initial_values;
  for (const Params& set : spec.initial) {
    const Value* value = set.find(parameter.name);
    if (value != nullptr && !value->number()) initial_values.insert(equality_key(*value));
  }
  for (const Value& option : options) {
    const InnerRange range = find_inner_range(option, "");
    if (range.form == nullptr || initial_values.contains(equality_key(option))) continue;
    return fmt::format("{} lies inside a value, so the trial would get it unsampled; {}",
                       show(*range.form), advice_for(parameter, option, range));
  }
  return std::nullopt;
}

}  // namespace tunemq::grammar
