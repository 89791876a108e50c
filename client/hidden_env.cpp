#include "client/hidden_env.hpp"

namespace tunemq {
namespace {

constexpr const char* kHiddenValue = "(hidden)";

/// The map under `key`, or null if `parent` is null or has none there.
Map* map_under(Map* parent, std::string_view key) {
  Value* value = parent != nullptr ? parent->find(key) : nullptr;
  return value != nullptr ? value->get_if<Map>() : nullptr;
}

}  // namespace

Spec with_hidden_env(Spec spec) {
  for (auto& [name, value] : spec.env) value = kHiddenValue;
  return spec;
}

Event with_hidden_env(Event event) {
  if (Map* env = map_under(map_under(&event.data, "spec"), "env")) {
    Map hidden;
    for (const auto& [name, value] : *env) hidden.append(name, kHiddenValue);
    *env = std::move(hidden);
  }
  return event;
}

}  // namespace tunemq
