/// Sweep files of Weights & Biases, with the meanings that its `sweeps` package gives them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

/// The value of an environment variable, for `${envvar:NAME}`.
using Variables = std::function<std::optional<std::string>(const std::string& name)>;

[[nodiscard]] bool is_sweep(const Map& keys);

/// The equivalent spec, whose places are the sweep's. Warnings name what has no counterpart.
Result<grammar::SpecDraft> convert_sweep(const grammar::SpecDraft& sweep,
                                         const Variables& variables);

/// One entry of `parameters` that is no group.
Result<Value> convert_sweep_parameter(const grammar::Field& field,
                                      std::vector<std::string>& warnings);

}  // namespace tunemq::formats
