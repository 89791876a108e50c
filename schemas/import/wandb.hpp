/// Converts a sweep file of Weights & Biases, with the meanings that its `sweeps` package gives it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

/// The value of an environment variable, for `${envvar:NAME}`.
using VariableLookup = std::function<std::optional<std::string>(const std::string& name)>;

[[nodiscard]] bool is_sweep(const Map& keys);

/// Returns the equivalent spec, whose errors point at the sweep's lines. Warnings name what has no
/// counterpart.
Result<grammar::SpecDraft> convert_sweep(const grammar::SpecDraft& sweep,
                                         const VariableLookup& variables);

/// Converts one entry of `parameters` that is not a group.
Result<Value> convert_sweep_parameter(const grammar::Field& field,
                                      std::vector<std::string>& warnings);

}  // namespace tunemq::formats
