/// Trials as rows: a table to read, and CSV for spreadsheets and data frames.
#pragma once

#include <vector>

#include "cli/display/views.hpp"

namespace tunemq::cli {

/// Constants are left out, and floats have six digits.
[[nodiscard]] Lines table_lines(const Spec& spec, const std::vector<TrialRecord>& trials);

/// A column for each parameter and metric, with exact numbers. Text that a spreadsheet would take
/// for a formula starts with an apostrophe.
[[nodiscard]] Lines csv_lines(const Spec& spec, const std::vector<TrialRecord>& trials);

}  // namespace tunemq::cli
