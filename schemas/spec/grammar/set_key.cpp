/// Dotted paths, as in `--set stop.time=2h`. The names of parameters, metrics and labels may have
/// dots of their own, so the schema decides where a path divides.
#include <algorithm>

#include "schemas/spec/grammar/domains.hpp"
#include "schemas/spec/grammar/keys.hpp"

namespace tunemq::grammar {
namespace {

const Map* part_of(const Map* schema, std::string_view key) {
  const Value* part = schema == nullptr ? nullptr : schema->find(key);
  return part == nullptr ? nullptr : part->get_if<Map>();
}

Value& slot(Map& map, std::string_view key) {
  if (!map.contains(key)) map.append(std::string(key), {});
  return *map.find(key);
}

/// The value of a keyword, in whatever letter case the document has it.
Value& keyword_slot(Map& map, const std::string& keyword) {
  const auto* entry = std::ranges::find_if(
      map, [&](const Map::Entry& other) { return lowercase(other.first) == keyword; });
  return slot(map, entry == map.end() ? keyword : entry->first);
}

void set_parameter(Map& params, std::string_view path, Value value) {
  for (std::size_t dot = path.find('.'); dot != std::string_view::npos && !params.contains(path);
       dot = path.find('.', dot + 1)) {
    Value* outer = params.find(path.substr(0, dot));
    Map* form = outer == nullptr ? nullptr : outer->get_if<Map>();
    if (form == nullptr) continue;
    const std::string_view rest = path.substr(dot + 1);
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

/// Whether `path` leads anywhere below `target`.
bool set_below(Value& target, const Map* schema, std::string_view path, Value value) {
  const Map* keys = part_of(schema, "properties");
  const Map* entries = part_of(schema, "additionalProperties");
  if (keys == nullptr && entries == nullptr) return false;
  if (target.get_if<Map>() == nullptr) {
    const bool shorthand = keys != nullptr && !target.is_null();
    target = shorthand ? Map{{keys->begin()->first, target}} : Map{};
  }
  Map& map = *target.get_if<Map>();

  if (keys != nullptr) {
    const std::size_t dot = path.find('.');
    const std::string key = lowercase(path.substr(0, dot));
    // An unknown key is set all the same, for validation to name the nearest known one.
    if (dot != std::string_view::npos && keys->contains(key)) {
      return set_below(keyword_slot(map, key), part_of(keys, key), path.substr(dot + 1),
                       std::move(value));
    }
    keyword_slot(map, key) = dot == std::string_view::npos ? std::move(value) : Map{};
  } else if (entries->contains("$ref")) {
    set_parameter(map, path, std::move(value));
  } else if (const std::size_t dot = path.rfind('.');
             dot != std::string_view::npos &&
             part_of(part_of(entries, "properties"), path.substr(dot + 1)) != nullptr) {
    return set_below(slot(map, path.substr(0, dot)), entries, path.substr(dot + 1),
                     std::move(value));
  } else {
    map.set(path, std::move(value));
  }
  return true;
}

}  // namespace

Result<> set_key(Value& document, std::string_view path, Value value) {
  if (set_below(document, &spec_rule().schema, path, std::move(value))) return {};
  return SourceMap().error_at(path, "unknown key; the one above it takes a value, and has no keys");
}

Result<> override_key(SpecDraft& spec, const std::string& path, Value value,
                      const std::string& place) {
  spec.source_map.replace(path, place);
  spec.warnings_unless_set.erase(path);
  return set_key(spec.root, path, std::move(value));
}

void add_parameter(SpecDraft& spec, const std::string& name, Value parameter,
                   const std::string& place) {
  Value& params = keyword_slot(*spec.root.get_if<Map>(), "params");
  if (params.is_null()) params = Map{};
  // Validation refuses anything else that stands there.
  if (auto* map = params.get_if<Map>()) map->set(name, std::move(parameter));
  spec.source_map.replace("params." + name, place);
}

}  // namespace tunemq::grammar
