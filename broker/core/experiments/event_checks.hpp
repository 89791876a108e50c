/// Checks that an event fits its experiment before it is applied.
#pragma once

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Whether `entry` can follow the entries that made `experiment`. These checks stand between a
/// damaged or imported journal and `apply`, which relies on them.
Result<> check_event(const Experiment& experiment, const event::Entry& entry);

}  // namespace tunemq::broker
