#include "schemas/codec/tree_builder.hpp"

#include "schemas/base/limits.hpp"

namespace tunemq {

bool TreeBuilder::add(Value value) {
  if (++values_ > limits::kValues) return refuse(limits::too_many_values());
  if (levels_.empty()) {
    root_ = std::move(value);
    return true;
  }
  auto& [container, key] = levels_.back();
  if (auto* list = container.get_if<List>()) {
    list->push_back(std::move(value));
    return true;
  }
  if (!key) {
    auto* text = value.get_if<std::string>();
    if (text == nullptr) return refuse("a map has a key that is not text");
    key = std::move(*text);
    return true;
  }
  Map& map = *container.get_if<Map>();
  map.set(*key, std::move(value));
  key.reset();
  return map.size() <= limits::kMapEntries || refuse(limits::too_many_entries());
}

bool TreeBuilder::open(Value container) {
  if (levels_.size() == limits::kNesting) return refuse(limits::too_deep());
  levels_.push_back({std::move(container), std::nullopt});
  return true;
}

bool TreeBuilder::close() {
  Value container = std::move(levels_.back().container);
  levels_.pop_back();
  return add(std::move(container));
}

bool TreeBuilder::refuse(std::string reason) {
  if (refusal_.empty()) refusal_ = std::move(reason);
  return false;
}

Result<Value> TreeBuilder::finish() && {
  if (!refusal_.empty()) return invalid(refusal_);
  return std::move(root_);
}

}  // namespace tunemq
