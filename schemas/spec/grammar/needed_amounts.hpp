/// Lists the keys of a spec that say how much a trial needs: `resources` and `workers`.
#pragma once

#include <string>
#include <vector>

#include "schemas/spec/grammar/scalars.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

struct NeededAmount {
  std::string path;          ///< Such as `resources.gpus`.
  const Quantity* quantity;  ///< Points into the spec.
  Measure measure;
};

[[nodiscard]] std::vector<NeededAmount> needed_amounts(const Spec& spec);

}  // namespace tunemq::grammar
