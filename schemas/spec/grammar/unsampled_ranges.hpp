/// Finds ranges that were written inside a value, as in `[{name: sgd, lr: {uniform: [0, 1]}}]`.
/// A value reaches the trial as it is, so such a range would never be sampled.
#pragma once

#include <optional>
#include <string>

#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// If the parameter's constant or one of its choices holds a range, says so and shows how to write
/// it. A value that `initial` spells out is data, such as a row of `--points`, and is passed over.
[[nodiscard]] std::optional<std::string> find_unsampled_range(const Spec& spec,
                                                              const Parameter& parameter);

}  // namespace tunemq::grammar
