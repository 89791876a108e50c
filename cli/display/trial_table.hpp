/// Trials as a table to read. Constants are left out, and floats have six digits.
#pragma once

#include "client/tables/trial_rows.hpp"

namespace tunemq::cli {

/// For a batch this is the job log, with each job's times and exit status.
void print_trial_table(const TrialRows& trials);

}  // namespace tunemq::cli
