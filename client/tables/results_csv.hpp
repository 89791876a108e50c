/// Results as CSV, for spreadsheets, data frames and `--points`. Numbers are exact, and text that a
/// spreadsheet would take for a formula starts with an apostrophe.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/tables/trial_rows.hpp"
#include "tunemq/experiment.hpp"

namespace tunemq {

/// Is given the file's text, a whole line at a time.
using CsvSink = std::function<void(std::string_view)>;

/// A column for each parameter, metric and attribute. schemas/import/results_table.hpp reads the
/// file back, and depends on the order of the columns.
void write_results_csv(const TrialRows& trials, const CsvSink& write);
/// All the trials of an experiment, in bounded memory.
void write_results_csv(const Experiment& experiment, const CsvSink& write);

/// One cell, quoted as it needs.
[[nodiscard]] std::string csv_field(const Value& value);
/// The same for a parameter of a trial. A number is written as the user spelt it, so that `007` is
/// still `007` when the file is given to `--points`.
[[nodiscard]] std::string csv_parameter(const Spec& spec, const TrialRecord& trial,
                                        const std::string& name);

}  // namespace tunemq
