/// The parts from which the table of a spec's keys is built. A rule reads a value, writes it
/// back and describes it in JSON Schema, so the three cannot drift apart.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schemas/base/enums.hpp"
#include "schemas/spec/grammar/field.hpp"

namespace tunemq::grammar {

template <class T>
struct Rule {
  std::function<Result<>(const Field&, T&)> read;
  std::function<Value(const T&)> write;  ///< Null leaves the key out.
  Map schema;
};

/// The condition under which a key has an effect. If it does not hold, the key is refused with the
/// message `otherwise` when it is read, and is left out when the spec is written.
template <class S>
struct AppliesWhen {
  bool (*holds)(const S&) = [](const S& /*owner*/) { return true; };
  std::string_view otherwise;
};

template <class S>
struct Key {
  std::string_view name;
  Rule<S> rule;
  std::string_view help;
  AppliesWhen<S> scope;
};

[[nodiscard]] inline Map any_of(List schemas) { return {{"anyOf", std::move(schemas)}}; }
[[nodiscard]] inline Map of_type(const char* type) { return {{"type", type}}; }
[[nodiscard]] inline Map list_of(Map items) {
  return {{"type", "array"}, {"items", std::move(items)}};
}
[[nodiscard]] inline Map map_of(Map values) {
  return {{"type", "object"}, {"additionalProperties", std::move(values)}};
}

template <class T, class U>
Result<> assign_result(Result<T> result, U& target) {
  if (!result) return result.failure();
  target = U(*std::move(result));
  return {};
}

/// Turns a rule for a member's type into a rule that reads and writes that member of its struct.
template <class S, class T>
Rule<S> member_rule(T S::* member, const Rule<T>& rule) {
  return {[member, read = rule.read](const Field& field, S& owner) {
            return read(field, owner.*member);
          },
          [member, write = rule.write](const S& owner) { return write(owner.*member); },
          rule.schema};
}

template <NamedEnum E>
Rule<E> keyword() {
  static constexpr auto kNames = enum_names(E{});
  return {[](const Field& field, E& target) -> Result<> {
            const auto index = field.keyword({kNames.begin(), kNames.end()});
            if (!index) return index.failure();
            target = static_cast<E>(*index);
            return {};
          },
          [](const E& value) { return Value(name_of(value)); },
          {{"enum", List(kNames.begin(), kNames.end())}}};
}

/// `absent` is the word that stands for no value, if there is one.
template <class T>
Rule<std::optional<T>> optional_rule(const Rule<T>& rule, std::string_view absent = "") {
  return {[absent, read = rule.read](const Field& field, std::optional<T>& target) -> Result<> {
            // A YAML 1.1 tool saves `off` as false.
            const bool off = absent == "off" && field.value() == Value(false);
            if (!off && (absent.empty() || !field.is_keyword(absent))) {
              return read(field, target.emplace());
            }
            target.reset();
            return {};
          },
          [absent, write = rule.write](const std::optional<T>& value) {
            if (value) return write(*value);
            return absent.empty() ? Value() : Value(absent);
          },
          absent.empty() ? rule.schema : any_of({rule.schema, Map{{"const", absent}}})};
}

/// A list, or one item alone.
template <class T>
Rule<std::vector<T>> one_or_list(const Rule<T>& rule) {
  return {[read = rule.read](const Field& field, std::vector<T>& target) -> Result<> {
            const auto items = field.items();
            if (!items) return items.failure();
            for (const Field& item : *items) {
              if (auto done = read(item, target.emplace_back()); !done) return done;
            }
            return {};
          },
          [write = rule.write](const std::vector<T>& values) {
            List list;
            for (const T& value : values) list.push_back(write(value));
            return list.empty() ? Value() : Value(std::move(list));
          },
          any_of({rule.schema, list_of(rule.schema)})};
}

/// A map whose keys are the user's own names.
template <class T>
Rule<std::map<std::string, T>> map_by_name(const Rule<T>& rule) {
  return {[read = rule.read](const Field& field, std::map<std::string, T>& target) -> Result<> {
            const auto entries = field.entries();
            if (!entries) return entries.failure();
            for (const auto& [name, entry] : *entries) {
              if (const auto problem = name_problem(name)) return entry.fail(*problem);
              if (entry.value().is_null()) continue;
              if (auto done = read(entry, target[name]); !done) return done;
            }
            return {};
          },
          [write = rule.write](const std::map<std::string, T>& values) {
            Map map;
            for (const auto& [name, value] : values) {
              if (Value written = write(value); !written.is_null())
                map.append(name, std::move(written));
            }
            return map.empty() ? Value() : Value(std::move(map));
          },
          map_of(rule.schema)};
}

/// Whether a section may be written as the value of its first key alone, as in `search: tpe`.
enum class Shorthand : std::uint8_t { none, first_key };

template <class S>
Result<> read_section(const std::vector<Key<S>>& keys, const Field& field, S& target) {
  Keywords names;
  for (const Key<S>& key : keys) names.push_back(key.name);
  auto entries = field.entries(names);
  if (!entries) return entries.failure();
  std::erase_if(*entries, [](const auto& entry) { return entry.second.value().is_null(); });
  for (const auto& [name, entry] : *entries) {
    const Key<S>& key = *std::ranges::find(keys, name, &Key<S>::name);
    if (auto done = key.rule.read(entry, target); !done) return done;
  }
  for (const Key<S>& key : keys) {
    const Field* given = find(*entries, key.name);
    if (given != nullptr && !key.scope.holds(target)) return given->fail(key.scope.otherwise);
  }
  return {};
}

template <class S>
Value write_section(const std::vector<Key<S>>& keys, const S& source) {
  Map map;
  for (const Key<S>& key : keys) {
    Value value = key.scope.holds(source) ? key.rule.write(source) : Value();
    if (!value.is_null()) map.append(std::string(key.name), std::move(value));
  }
  return map.empty() ? Value() : Value(std::move(map));
}

/// A map with fixed keys. Their defaults are whatever `S{}` holds.
template <class S>
Rule<S> section(const std::vector<Key<S>>& keys, Shorthand shorthand = Shorthand::none) {
  const S defaults{};
  Map properties;
  for (const Key<S>& key : keys) {
    Map property = key.rule.schema;
    property.set("description", key.help);
    const Value preset = key.rule.write(defaults);
    if (!preset.is_null() && preset != Value("") && !property.contains("properties")) {
      property.set("default", preset);
    }
    properties.append(std::string(key.name), std::move(property));
  }
  Map schema = of_type("object");
  if (shorthand == Shorthand::first_key) schema = any_of({keys.front().rule.schema, schema});
  schema.set("properties", std::move(properties));
  schema.set("additionalProperties", false);

  return {[keys, shorthand](const Field& field, S& target) {
            const bool alone = shorthand == Shorthand::first_key && !field.value().get_if<Map>();
            return alone ? keys.front().rule.read(field, target)
                         : read_section(keys, field, target);
          },
          [keys](const S& source) { return write_section(keys, source); }, std::move(schema)};
}

}  // namespace tunemq::grammar
