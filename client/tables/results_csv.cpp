#include "client/tables/results_csv.hpp"

#include <algorithm>
#include <cmath>

#include "client/tables/escaped_text.hpp"
#include "client/tables/trial_columns.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq {
namespace {

Value unix_time_cell(const std::optional<Seconds>& time) {
  return time ? Value(time->count()) : Value();
}

/// These keep their names in a clash with a parameter or a metric, as those of release 0.1.0 did.
std::vector<TrialColumn> closing_columns() {
  return {
      step_column(),
      {"attempts", [](const auto& trial) { return trial.attempts; }},
      {"agent", [](const auto& trial) { return value_or_null(trial.agent); }},
      {"seconds", [](const auto& trial) { return trial.seconds.count(); }},
      {"trial_seed", [](const auto& trial) { return trial.seed; }},
      {"error_kind",
       [](const auto& one) { return one.error ? name_of(one.error->kind) : Value(); }},
      {"error", [](const auto& one) { return one.error ? describe_error(*one.error) : Value(); }}};
}

/// Adds a column under its name, or under `group.name` if that is taken.
void add_users_column(std::vector<TrialColumn>& columns, const std::string& group,
                      TrialColumn column) {
  if (std::ranges::count(columns, column.name, &TrialColumn::name) > 0) {
    column.name.insert(0, group + ".");
  }
  columns.push_back(std::move(column));
}

std::vector<TrialColumn> csv_columns(const TrialRows& trials) {
  const TrialRows::Contents& contents = trials.contents();
  std::vector<TrialColumn> columns = leading_columns(trials.spec(), "score");
  const std::ptrdiff_t leading = std::ssize(columns);
  // The closing columns are added first to claim their names, and then rotated to the end.
  const std::vector<TrialColumn> closing = closing_columns();
  columns.insert(columns.end(), closing.begin(), closing.end());
  for (const std::string& name : contents.parameters.all()) {
    add_users_column(columns, "params", parameter_column(name));
  }
  for (const std::string& name : contents.metrics) {
    add_users_column(columns, "metrics", metric_column(name));
  }
  std::rotate(columns.begin() + leading, columns.begin() + leading + std::ssize(closing),
              columns.end());

  add_own_column(columns, revision_column());
  add_own_column(columns, {"started", [](const auto& one) { return unix_time_cell(one.started); }});
  add_own_column(columns, {"ended", [](const auto& one) { return unix_time_cell(one.ended); }});
  add_own_column(columns, exit_status_column());
  if (contents.has_origins) add_own_column(columns, origin_column());
  if (contents.has_sets && trials.spec().repeats == 1) {
    add_own_column(columns, {"set", [](const auto& trial) { return value_or_null(trial.set); }});
  }
  for (const std::string& name : contents.attrs) add_own_column(columns, attr_column(name));
  if (contents.has_reasons) {
    add_own_column(columns, {"reason", [](const auto& one) { return value_or_null(one.reason); }});
  }
  return columns;
}

}  // namespace

void write_results_csv(const TrialRows& trials, const CsvSink& write) {
  const std::vector<TrialColumn> columns = csv_columns(trials);
  std::vector<std::string> fields;
  fields.reserve(columns.size());
  for (const TrialColumn& column : columns) fields.push_back(csv_field(column.name));
  write(join(fields, ",") + "\n");
  trials.for_each([&](const TrialRecord& trial) {
    fields.clear();
    for (const TrialColumn& column : columns) {
      fields.push_back(column.parameter.empty()
                           ? csv_field(column.read(trial))
                           : csv_parameter(trials.spec(), trial, column.parameter));
    }
    write(join(fields, ",") + "\n");
  });
}

void write_results_csv(const Experiment& experiment, const CsvSink& write) {
  TrialRows trials{experiment.spec()};
  for (const TrialRecord& trial : experiment.trials()) trials.add(trial);
  write_results_csv(trials, write);
}

std::string csv_field(const Value& value) {
  if (value.is_null()) return "";
  if (const auto* real = value.get_if<double>(); real != nullptr && !std::isfinite(*real))
    return "";
  if (value.number()) return format_value(value);
  std::string text = escape_controls(format_value(value), "\n\t");
  // Spreadsheets skip leading blanks before they look for a formula.
  const std::size_t first = text.find_first_not_of(" \t\n");
  if (first != std::string::npos && std::string_view{"=+-@"}.find(text[first]) != text.npos) {
    text.insert(0, "'");
  }
  // Some locales split cells at semicolons or tabs, which would let a formula start in mid-text.
  const bool is_padded = text.starts_with(' ') || text.ends_with(' ');
  if (text.find_first_of(",;\t\n\"") == std::string::npos && !is_padded) return text;
  std::string quoted = "\"";
  for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string csv_parameter(const Spec& spec, const TrialRecord& trial, const std::string& name) {
  const Value value = parameter_cell(trial.params, name);
  return value.number() ? parameter_text(spec, name, value, trial.trial, trial.spelled)
                        : csv_field(value);
}

}  // namespace tunemq
