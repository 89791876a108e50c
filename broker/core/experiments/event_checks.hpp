/// Checks that an event fits its experiment before it is applied.
#pragma once

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Whether `entry` can follow the entries that made `experiment`. These checks stand between a
/// damaged or imported journal and `apply`, which relies on them.
Result<> check_event(const Experiment& experiment, const event::Entry& entry);

/// Whether a stored spec and plan hold what the broker divides by or indexes with. This is no
/// validation: whatever any release has accepted passes, and only damage fails.
Result<> check_submission(const Experiment& experiment, const Spec& spec,
                          const event::Submission& submission);

}  // namespace tunemq::broker
