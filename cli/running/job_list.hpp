/// The jobs that a batch's list holds now, which may be other jobs than those it has stored.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/running/submission.hpp"

namespace tunemq::cli {

/// Gives the identity of one job after another, once for each of its `repeats`, and then nothing.
using JobList = std::function<std::optional<std::string>()>;

/// Empty unless the jobs are items or whole rows of points. It refers to `submission`.
[[nodiscard]] JobList list_jobs(const Submission& submission);

/// What the list calls the job that this trial ran.
[[nodiscard]] std::string job_identity(const TrialRecord& trial);

}  // namespace tunemq::cli
