/// Experiments side by side, as Client::compare gives them.
#pragma once

#include <string>
#include <vector>

#include "schemas/messages/records.hpp"

namespace tunemq {

/// A key in which the specs are not all alike.
struct SpecDifference {
  std::string key;  ///< A dotted path, such as `params.lr`.
  List values;  ///< One for each experiment; null where it is not set. Those of `env` are hidden.

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("values", self.values);
  }
};

struct Comparison {
  /// In the order asked for. Each has its best and recommended, and what it spent.
  std::vector<ExperimentStatus> experiments;
  std::vector<SpecDifference> differences;

  static void fields(auto& self, auto& field) {
    field("experiments", self.experiments);
    field("differences", self.differences);
  }
};

}  // namespace tunemq
