/// Collects the events of the streaming JSON parser into a Value.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "../base/result.hpp"
#include "../base/value.hpp"

namespace tunemq {

/// Builds a Value from a streaming parser's events, within the bounds of limits.hpp. Each method
/// returns whether parsing should go on.
class TreeBuilder {
 public:
  /// Adds an item to the open list, or a key or then its value to the open map.
  bool add(Value value);
  /// Starts a container: pass an empty List or Map.
  bool open(Value container);
  bool close();
  bool refuse(std::string reason);

  /// The tree, or the first refusal.
  Result<Value> finish() &&;

 private:
  struct Level {
    Value container;
    std::optional<std::string> key;
  };

  std::vector<Level> levels_;
  std::size_t values_ = 0;
  Value root_;
  std::string refusal_;
};

}  // namespace tunemq
