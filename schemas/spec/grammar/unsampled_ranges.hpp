/// Finds ranges that were written inside a value, as in `[{name: sgd, lr: {uniform: [0, 1]}}]`.
/// A value reaches the trial as it is, so such a range would never be sampled.
#pragma once

#include <optional>
#include <string>

#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// If the parameter's constant or one of its choices holds a range, returns a message that says how
/// to write it instead. Values that also occur in `initial`, such as rows of `--points`, are
/// assumed to be data and are skipped.
[[nodiscard]] std::optional<std::string> find_unsampled_range(const Spec& spec,
                                                              const Parameter& parameter);

}  // namespace tunemq::grammar
