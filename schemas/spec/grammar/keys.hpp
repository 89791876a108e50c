/// The table of a spec's keys.
#pragma once

#include "schemas/spec/grammar/rule.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// Reads, writes and describes every key. Rules that involve several keys are in read_spec.cpp.
[[nodiscard]] const Rule<Spec>& spec_rule();

}  // namespace tunemq::grammar
