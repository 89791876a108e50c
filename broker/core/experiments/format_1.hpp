/// Journals of format 1 hold no plan. These functions give them the one that release 0.1.0 made
/// when it replayed them. Their results must never change; format_test.cpp pins them.
#pragma once

#include "schemas/spec/search_plan.hpp"

namespace tunemq::broker {

[[nodiscard]] SearchPlan plan_of_format_1(const Spec& spec);

/// Adds Hyperband's brackets to steps that were stored without them. Other steps stay as they are.
[[nodiscard]] StepPlan steps_of_format_1(const EarlyStopping& rules, StepPlan steps);

}  // namespace tunemq::broker
