#include "cli/display/trial_table.hpp"

#include <algorithm>

#include "cli/display/table.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "client/tables/trial_columns.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kLongestNote = 70;

std::string note_of(const TrialRecord& trial) {
  const std::string note = trial.error ? describe_error(*trial.error) : trial.reason.value_or("");
  return shorten(printable_line(note.substr(0, note.find('\n'))), kLongestNote);
}

Value time_cell(const std::optional<Seconds>& time) { return time ? local_time(*time) : Value(); }

/// All but the last two, the run time and the note.
std::vector<TrialColumn> table_columns(const TrialRows& trials) {
  const Spec& spec = trials.spec();
  const TrialRows::Contents& contents = trials.contents();
  const std::string objective = spec.is_batch() ? "" : spec.objectives.front().metric;
  std::vector<TrialColumn> columns = leading_columns(spec, spec.is_batch() ? "score" : objective);
  for (const std::string& name : recorded_metrics(spec)) {
    if (name != objective) columns.push_back(metric_column(name));
  }
  for (const std::string& name : contents.parameters.varying()) {
    columns.push_back(parameter_column(name));
  }
  columns.push_back(step_column());
  if (contents.has_revisions) add_own_column(columns, revision_column());
  add_own_column(columns, origin_column());
  for (const std::string& name : contents.attrs) add_own_column(columns, attr_column(name));
  if (spec.is_batch()) {
    add_own_column(columns, exit_status_column());
    add_own_column(columns, {"started", [](const auto& one) { return time_cell(one.started); }});
    add_own_column(columns, {"ended", [](const auto& one) { return time_cell(one.ended); }});
  }
  return columns;
}

}  // namespace

void print_trial_table(const TrialRows& trials) {
  const std::vector<TrialColumn> columns = table_columns(trials);
  Row header;
  for (const TrialColumn& column : columns) header.push_back(column.name);
  header.insert(header.end(), {"time", "note"});
  print_table(header, [&](const auto& visit) {
    trials.for_each([&](TrialRecord trial) {
      trial.params = labelled_params(trials.spec(), trial);
      Row row;
      for (const TrialColumn& column : columns) row.push_back(table_cell(column.read(trial)));
      row.insert(row.end(), {format_duration(trial.seconds), note_of(trial)});
      visit(row);
    });
  });
}

}  // namespace tunemq::cli
