#include "schemas/spec/grammar/domains.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/grammar/scalars.hpp"

namespace tunemq::grammar {
namespace {

/// Searchers hold integers as floats, which are exact up to here.
constexpr std::int64_t kLargestInteger = std::int64_t{1} << 53U;
/// A logarithm beyond this overflows a float.
constexpr double kLargestExponent = 700;

enum class Family : std::uint8_t { real, integer, normal, choice, constant };

struct DomainKind {
  std::string_view name;
  Family family;
  bool log;
  std::string_view help;
};

constexpr auto kDomainKinds = std::to_array<DomainKind>({
    {"uniform", Family::real, false, "Floats from low to high."},
    {"loguniform", Family::real, true, "Floats from low to high, on a logarithmic scale."},
    {"int", Family::integer, false, "Integers from low to high, both included."},
    {"logint", Family::integer, true, "Integers from low to high, on a logarithmic scale."},
    {"normal", Family::normal, false, "Floats with this mean and standard deviation."},
    {"lognormal", Family::normal, true, "Floats whose logarithm has this mean and deviation."},
    {"choice", Family::choice, false, "One of these values."},
    {"value", Family::constant, false, "A constant of any type."},
});

const DomainKind* kind_named(std::string_view name) {
  const auto* kind = std::ranges::find(kDomainKinds, name, &DomainKind::name);
  return kind == kDomainKinds.end() ? nullptr : kind;
}

Keywords kind_names() {
  Keywords names;
  for (const DomainKind& kind : kDomainKinds) names.push_back(kind.name);
  return names;
}

/// `uniform(0, 1)`, or `uniform:[0, 1]` with no space after its colon.
bool is_mistaken_domain(std::string_view text) {
  const std::size_t colon = text.find(":[");
  return is_call(text) || (colon != std::string_view::npos &&
                           kind_named(lowercase(text.substr(0, colon))) != nullptr);
}

/// The keys of a map such as `{int: [0, 100], step: 10}`.
struct LongForm {
  Field whole;
  const DomainKind* kind = nullptr;
  const Field* argument = nullptr;
  const Field* step = nullptr;
  const Field* weights = nullptr;

  [[nodiscard]] Failure needs(const std::string& what, const std::string& advice = "") const {
    return whole.fail(fmt::format("{} needs {}, got {}{}{}", kind->name, what,
                                  show(argument->value()), advice.empty() ? "" : "; ", advice));
  }
};

template <class T>
Result<std::pair<T, T>> read_pair(const LongForm& form, const Rule<T>& rule) {
  const auto items = form.argument->items();
  if (!items) return items.failure();
  if (items->size() != 2) {
    const bool normal = form.kind->family == Family::normal;
    return form.needs(
        normal ? "[mean, deviation]" : "[low, high]",
        items->size() > 2 ? "write decimals with a point, not a comma, and a step as `step`" : "");
  }
  std::pair<T, T> pair;
  if (auto done = rule.read(items->front(), pair.first); !done) return done.failure();
  if (auto done = rule.read(items->back(), pair.second); !done) return done.failure();
  return pair;
}

Result<> read_real_step(const LongForm& form, std::optional<double>& step) {
  return form.step == nullptr ? Result<>() : number_above(0).read(*form.step, step.emplace());
}

Result<Domain> read_real(const LongForm& form) {
  const auto bounds = read_pair(form, number());
  if (!bounds) return bounds.failure();
  RealRange range{bounds->first, bounds->second, form.kind->log};
  const double width = range.high - range.low;
  if (width <= 0) return form.needs("a low bound below its high bound");
  if (!std::isfinite(width)) return form.needs("bounds whose difference is finite");
  if (range.log && range.low <= 0) {
    const std::string high = format_number(range.high);
    return form.needs("bounds above 0", range.high > 1e-6
                                            ? fmt::format("try [1e-6, {}] or uniform", high)
                                            : "try uniform");
  }
  if (auto done = read_real_step(form, range.step); !done) return done.failure();
  if (range.step && *range.step > width * (1 + 1e-9)) {
    return form.step->expected("a step no wider than the range");
  }
  if (range.step && width / *range.step > 1e15) {
    return form.step->fail("the step is too fine to tell values apart; leave it out");
  }
  return Domain(range);
}

Result<Domain> read_integers(const LongForm& form) {
  const auto bounds = read_pair(form, integer(-kLargestInteger, kLargestInteger));
  if (!bounds) return bounds.failure();
  IntRange range{bounds->first, bounds->second, form.kind->log};
  if (range.low > range.high) return form.needs("its low bound first");
  if (range.log && range.low < 1) return form.needs("bounds above 0", "start at 1, or try int");
  if (form.step != nullptr) {
    const std::int64_t widest = std::max<std::int64_t>(range.high - range.low, 1);
    if (auto done = assign_result(form.step->integer(1, widest), range.step); !done)
      return done.failure();
  }
  return Domain(range);
}

Result<Domain> read_normal(const LongForm& form) {
  const auto moments = read_pair(form, number());
  if (!moments) return moments.failure();
  Normal normal{moments->first, moments->second, form.kind->log};
  if (normal.deviation <= 0) return form.needs("a deviation above 0");
  const double reach = std::abs(normal.mean) + (10 * normal.deviation);
  if (!std::isfinite(reach)) return form.needs("values that are finite");
  if (normal.log && reach > kLargestExponent) {
    return form.needs("the mean and deviation of the logarithm");
  }
  if (auto done = read_real_step(form, normal.step); !done) return done.failure();
  return Domain(normal);
}

Result<Domain> read_choice(const Field& values, const Field* weights) {
  if (values.value().get_if<List>() == nullptr) return values.expected("a list");
  const auto items = values.items();
  if (!items) return items.failure();
  if (items->empty()) {
    return values.fail("a choice needs a value; an empty list as a constant is {value: []}");
  }
  Choice choice{values.value().as<List>()};
  std::unordered_set<std::string> seen;
  for (const Field& item : *items) {
    if (seen.insert(equality_key(item.value())).second) continue;
    // `[0,1, 0,5]`, written with decimal commas, lists 0 twice.
    const char* advice = item.value() == Value(0) ? "write decimals with a point, not a comma"
                                                  : "to draw it more often, give `weights`";
    return item.fail(fmt::format("{} is listed twice; {}", show(item.value()), advice));
  }
  if (weights == nullptr) return Domain(std::move(choice));
  if (auto done = one_or_list(number_above(0)).read(*weights, choice.weights); !done) {
    return done.failure();
  }
  if (choice.weights.size() != choice.values.size()) {
    return weights->expected("one weight for each of " + counted(std::ssize(*items), "value"));
  }
  if (std::ranges::max(choice.weights) > 1e300) return weights->expected("smaller weights");
  return Domain(std::move(choice));
}

Result<Domain> read_long_form(const Field& field) {
  const auto entries = field.entries(parameter_keys());
  if (!entries) return entries.failure();
  LongForm form{field};
  for (const auto& [key, entry] : *entries) {
    if (key == "step" && !entry.value().is_null()) form.step = &entry;
    if (key == "weights" && !entry.value().is_null()) form.weights = &entry;
    const DomainKind* kind = kind_named(key);
    if (kind == nullptr) continue;
    if (form.kind != nullptr) {
      return entry.fail(fmt::format("the parameter has {} already", form.kind->name));
    }
    form.kind = kind;
    form.argument = &entry;
  }
  if (form.kind == nullptr) return field.expected("a map with " + alternatives(kind_names()));

  const Family family = form.kind->family;
  if (form.weights != nullptr && family != Family::choice) {
    return form.weights->fail("only a choice has weights");
  }
  if (family == Family::real) return read_real(form);
  if (family == Family::integer) return read_integers(form);
  if (family == Family::normal) return read_normal(form);
  if (form.step != nullptr) return form.step->fail("only a range has a step");
  if (family == Family::choice) return read_choice(*form.argument, form.weights);
  return Domain(Constant{form.argument->value()});
}

Map write_range(Family family, bool log, List pair, const std::optional<Value>& step) {
  const DomainKind& kind = *std::ranges::find_if(kDomainKinds, [&](const DomainKind& other) {
    return other.family == family && other.log == log;
  });
  Map form{{std::string(kind.name), std::move(pair)}};
  if (step) form.set("step", *step);
  return form;
}

/// The other ways in which a file or a program may have written the same value.
List equivalent_values(const Field& field) {
  List values;
  if (const auto* text = field.value().get_if<std::string>()) {
    values.push_back(parse_unquoted(*text));
  } else if (const auto spelling = field.text()) {
    values.emplace_back(*spelling);
  }
  if (const auto number = field.number())
    values.insert(values.end(), {*number, integer_if_whole(*number)});
  return values;
}

bool is_multiple(double distance, std::optional<double> step) {
  if (!step) return true;
  const double steps = distance / *step;
  return std::abs(steps - std::round(steps)) <= 1e-6 + (std::abs(steps) * 1e-12);
}

std::optional<Value> match_number(const Domain& domain, const Field& field) {
  if (const auto* range = std::get_if<IntRange>(&domain)) {
    const auto whole = field.integer(range->low, range->high);
    if (!whole || (*whole - range->low) % range->step != 0) return std::nullopt;
    return *whole;
  }
  const auto number = field.number();
  if (!number) return std::nullopt;
  if (const auto* range = std::get_if<RealRange>(&domain)) {
    const bool within = range->low <= *number && *number <= range->high;
    if (within && is_multiple(*number - range->low, range->step)) return *number;
  } else if (const auto* normal = std::get_if<Normal>(&domain)) {
    const bool possible = !normal->log || *number > 0 || (normal->step && *number == 0);
    if (possible && is_multiple(*number, normal->step)) return *number;
  }
  return std::nullopt;
}

}  // namespace

Keywords parameter_keys() {
  Keywords keys = kind_names();
  keys.insert(keys.end(), {"step", "weights", "when", "was", "params"});
  return keys;
}

Map parameter_schema() {
  Map properties;
  List exactly_one;
  const auto add = [&](std::string_view key, Map schema, std::string_view help) {
    schema.set("description", help);
    properties.set(key, std::move(schema));
  };
  for (const DomainKind& kind : kDomainKinds) {
    Map schema;
    if (kind.family == Family::choice) {
      schema = {{"type", "array"}, {"minItems", 1}};
    } else if (kind.family != Family::constant) {
      schema = list_of(of_type(kind.family == Family::integer ? "integer" : "number"));
      schema.set("minItems", 2);
      schema.set("maxItems", 2);
    }
    add(kind.name, schema, kind.help);
    exactly_one.emplace_back(Map{{"required", List{kind.name}}});
  }
  exactly_one.emplace_back(Map{{"required", List{"params"}}});
  add("step", number_above(0).schema, "The distance between two values of a range.");
  add("weights", list_of(number_above(0).schema), "How often each value of a choice is drawn.");
  add("when", of_type("object"), "The values that other parameters must have for this to exist.");
  add("was", {}, "The value that trials had before this parameter was added.");
  add("params", map_of({{"$ref", "#/$defs/parameter"}}), "A group, whose names get a prefix.");
  return {{"description", "A list is a choice, a scalar is a constant, and a map is a long form."},
          {"properties", std::move(properties)},
          {"additionalProperties", false},
          {"minItems", 1},
          {"if", of_type("object")},
          {"then", Map{{"oneOf", std::move(exactly_one)}}}};
}

Result<Domain> read_domain(const Field& field) {
  if (field.value().get_if<Map>() != nullptr) return read_long_form(field);
  if (field.value().get_if<List>() != nullptr) return read_choice(field, nullptr);
  const auto* text = field.value().get_if<std::string>();
  if (text != nullptr && is_mistaken_domain(*text)) {
    return field.fail(
        fmt::format("{} would be constant text; write a range as {{uniform: [0, 1]}}, or such text "
                    "as {{value: ...}}",
                    show(*text)));
  }
  return Domain(Constant{field.value()});
}

Map long_form_of(const Domain& domain) {
  if (const auto* range = std::get_if<RealRange>(&domain)) {
    return write_range(Family::real, range->log, {range->low, range->high}, range->step);
  }
  if (const auto* range = std::get_if<IntRange>(&domain)) {
    const auto step = range->step == 1 ? std::nullopt : std::optional<Value>(range->step);
    return write_range(Family::integer, range->log, {range->low, range->high}, step);
  }
  if (const auto* normal = std::get_if<Normal>(&domain)) {
    return write_range(Family::normal, normal->log, {normal->mean, normal->deviation},
                       normal->step);
  }
  if (const auto* choice = std::get_if<Choice>(&domain)) {
    Map form{{"choice", choice->values}};
    const auto& weights = choice->weights;
    if (!weights.empty()) form.set("weights", List(weights.begin(), weights.end()));
    return form;
  }
  return {{"value", std::get<Constant>(domain).value}};
}

Value abbreviate_domain(const Domain& domain) {
  const auto* choice = std::get_if<Choice>(&domain);
  if (choice != nullptr && choice->weights.empty()) return choice->values;
  if (const auto* constant = std::get_if<Constant>(&domain)) {
    const Value& value = constant->value;
    const auto* text = value.get_if<std::string>();
    const bool scalar = value.get_if<List>() == nullptr && value.get_if<Map>() == nullptr;
    if (scalar && (text == nullptr || !is_mistaken_domain(*text))) return value;
  }
  return long_form_of(domain);
}

bool is_call(std::string_view text) {
  const std::size_t open = text.find('(');
  return open != std::string_view::npos && text.ends_with(')') &&
         kind_named(lowercase(trim(text.substr(0, open)))) != nullptr;
}

std::string equality_key(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return '"' + *text;
  if (const auto* whole = value.get_if<std::int64_t>()) return std::to_string(*whole);
  std::vector<std::string> parts;
  const auto add = [&](const std::string& part) {
    parts.push_back(fmt::format("{}:{}", part.size(), part));
  };
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) add(equality_key(item));
    return "[" + join(parts, "");
  }
  if (const auto* map = value.get_if<Map>()) {
    for (const auto& [key, item] : *map) add(to_json(key) + equality_key(item));
    std::ranges::sort(parts);
    return "{" + join(parts, "");
  }
  return value == Value(0.0) ? "0.0" : format_value(value);
}

DomainMatcher::DomainMatcher(const Domain& domain) : domain_(&domain) {
  if (const auto* choice = std::get_if<Choice>(&domain)) {
    for (const Value& value : choice->values) listed_.emplace(equality_key(value), &value);
  } else if (const auto* constant = std::get_if<Constant>(&domain)) {
    listed_.emplace(equality_key(constant->value), &constant->value);
  }
}

Result<Value> DomainMatcher::match(const Field& field) const {
  if (auto number = match_number(*domain_, field)) return *std::move(number);
  if (const auto found = listed_.find(equality_key(field.value())); found != listed_.end()) {
    return *found->second;
  }
  for (const Value& alike : equivalent_values(field)) {
    if (const auto found = listed_.find(equality_key(alike)); found != listed_.end()) {
      return *found->second;
    }
  }
  const bool constant = std::holds_alternative<Constant>(*domain_);
  return field.expected((constant ? "the constant " : "a value of ") +
                        show(abbreviate_domain(*domain_)));
}

Result<Value> DomainMatcher::match_type(const Field& field) const {
  if (auto within = match(field)) return within;
  Value value;
  if (listed_.empty()) {
    const auto done = std::holds_alternative<IntRange>(*domain_)
                          ? assign_result(field.integer(-kLargestInteger, kLargestInteger), value)
                          : assign_result(field.number(), value);
    if (!done) return done.failure();
    return value;
  }
  value = field.value();
  const auto lists_kind_of = [this](const Value& other) {
    return std::ranges::any_of(
        listed_, [&](const auto& entry) { return entry.second->kind_name() == other.kind_name(); });
  };
  // A parameter that has only ever been null has no type yet.
  if (lists_kind_of(value) || (listed_.size() == 1 && lists_kind_of({}))) return value;
  if (const auto number = field.number()) {
    if (lists_kind_of(0.5)) return Value(*number);
    if (lists_kind_of(1)) return integer_if_whole(*number);
  }
  return field.expected("a value like those of " + show(abbreviate_domain(*domain_)));
}

}  // namespace tunemq::grammar
