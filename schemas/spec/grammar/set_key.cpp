/// The names of parameters, metrics and labels may have dots of their own, so the spec's JSON
/// Schema decides at which dots a path divides.
#include "schemas/spec/grammar/set_key.hpp"

#include <algorithm>

#include "schemas/spec/grammar/domains.hpp"
#include "schemas/spec/grammar/keys.hpp"

namespace tunemq::grammar {
namespace {

constexpr std::string_view kParamsPrefix = "params.";

const Map* schema_part(const Map* schema, std::string_view key) {
  const Value* part = schema == nullptr ? nullptr : schema->find(key);
  return part == nullptr ? nullptr : part->get_if<Map>();
}

Value& find_or_add(Map& map, std::string_view key) {
  if (!map.contains(key)) map.append(std::string(key), {});
  return *map.find(key);
}

/// As find_or_add, but the document may have the key in any letter case.
Value& find_or_add_keyword(Map& map, const std::string& keyword) {
  const auto* entry = std::ranges::find_if(
      map, [&](const Map::Entry& other) { return lowercase(other.first) == keyword; });
  return find_or_add(map, entry == map.end() ? keyword : entry->first);
}

/// `path` is a parameter, a member of a group, or one key of a parameter, such as `lr.step`.
void set_parameter(Map& params, std::string_view path, Value value) {
  for (std::size_t dot = path.find('.'); dot != std::string_view::npos && !params.contains(path);
       dot = path.find('.', dot + 1)) {
    Value* outer = params.find(path.substr(0, dot));
    if (outer == nullptr) continue;
    const std::string_view rest = path.substr(dot + 1);
    if (rest == "was" && outer->get_if<Map>() == nullptr) {
      *outer = Map{{outer->get_if<List>() == nullptr ? "value" : "choice", *outer}};
    }
    Map* form = outer->get_if<Map>();
    if (form == nullptr) continue;
    Value* group = form->find("params");
    if (group != nullptr && group->get_if<Map>() != nullptr) {
      set_parameter(*group->get_if<Map>(), rest, std::move(value));
      return;
    }
    if (std::ranges::count(parameter_keys(), rest) > 0) {
      form->set(rest, std::move(value));
      return;
    }
  }
  params.set(path, std::move(value));
}

/// Sets `path` within `target`, which `schema` describes. Returns false if `target` has no keys.
bool set_below(Value& target, const Map* schema, std::string_view path, Value value) {
  const Map* keys = schema_part(schema, "properties");
  const Map* entries = schema_part(schema, "additionalProperties");
  if (keys == nullptr && entries == nullptr) return false;
  if (target.get_if<Map>() == nullptr) {
    const bool shorthand = keys != nullptr && !target.is_null();
    target = shorthand ? Map{{keys->begin()->first, target}} : Map{};
  }
  Map& map = *target.get_if<Map>();

  if (keys != nullptr) {
    const std::size_t dot = path.find('.');
    const std::string key = lowercase(path.substr(0, dot));
    // An unknown key is set anyway, so that validation refuses it and suggests a known one.
    if (dot != std::string_view::npos && keys->contains(key)) {
      return set_below(find_or_add_keyword(map, key), schema_part(keys, key), path.substr(dot + 1),
                       std::move(value));
    }
    find_or_add_keyword(map, key) = dot == std::string_view::npos ? std::move(value) : Map{};
  } else if (entries->contains("$ref")) {
    set_parameter(map, path, std::move(value));
  } else if (const std::size_t dot = path.rfind('.');
             dot != std::string_view::npos &&
             schema_part(schema_part(entries, "properties"), path.substr(dot + 1)) != nullptr) {
    return set_below(find_or_add(map, path.substr(0, dot)), entries, path.substr(dot + 1),
                     std::move(value));
  } else {
    map.set(path, std::move(value));
  }
  return true;
}

/// The map under a keyword, which is made if it is absent. Null if something else stands there,
/// which validation will refuse.
Map* map_under(Map& keys, const std::string& keyword) {
  Value& value = find_or_add_keyword(keys, keyword);
  if (value.is_null()) value = Map{};
  return value.get_if<Map>();
}

void remove_spellings(SpecDraft& draft, std::string_view parameter) {
  Value* all = draft.root.get_if<Map>()->find("spellings");
  if (all != nullptr && all->get_if<Map>() != nullptr) all->get_if<Map>()->erase(parameter);
}

}  // namespace

Result<> set_key(Value& document, std::string_view path, Value value) {
  if (set_below(document, &spec_rule().schema, path, std::move(value))) return {};
  return SourceMap().error_at(path, "unknown key; the one above it takes a value, and has no keys");
}

Result<> override_key(SpecDraft& draft, const std::string& path, Value value,
                      const std::string& location) {
  draft.source_map.replace(path, location);
  draft.warnings_unless_set.erase(path);
  if (path.starts_with(kParamsPrefix)) remove_spellings(draft, path.substr(kParamsPrefix.size()));
  if (path == "params") draft.root.get_if<Map>()->erase("spellings");
  return set_key(draft.root, path, std::move(value));
}

void add_parameter(SpecDraft& draft, const std::string& name, Value parameter,
                   const std::string& location) {
  if (Map* params = map_under(*draft.root.get_if<Map>(), "params"))
    params->set(name, std::move(parameter));
  draft.source_map.replace("params." + name, location);
  remove_spellings(draft, name);
}

void add_spellings(SpecDraft& draft, const std::string& name, const Spellings& spellings) {
  if (spellings.values.empty() && spellings.rows.empty()) return;
  Map* all = map_under(*draft.root.get_if<Map>(), "spellings");
  if (all == nullptr) return;
  List values(spellings.values.begin(), spellings.values.end());
  const auto* before = find_or_add(*all, name).get_if<Map>();
  if (const Value* earlier = before == nullptr ? nullptr : before->find("values")) {
    if (const auto* list = earlier->get_if<List>())
      values.insert(values.end(), list->begin(), list->end());
  }
  all->set(name, Map{{"values", std::move(values)},
                     {"rows", List(spellings.rows.begin(), spellings.rows.end())}});
}

}  // namespace tunemq::grammar
