#include "cli/display/trial_tables.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kLongestNote = 70;

struct Column {
  std::string name;
  std::function<Value(const TrialRecord&)> read;  ///< Null for an empty cell.
  std::string parameter;                          ///< Its name, if the column holds a parameter.
};

template <class T>
Value cell(const std::optional<T>& maybe) {
  return maybe ? Value(*maybe) : Value();
}

Value step_cell(const TrialRecord& trial) {
  if (!trial.step) return {};
  const double step = trial.step->value;
  return step == std::floor(step) ? Value(std::llround(step)) : Value(step);
}

/// Adds a column under `name`, or under `group.name` if that is taken.
void add_column(std::vector<Column>& columns, const std::string& group, Column column) {
  if (std::ranges::count(columns, column.name, &Column::name) > 0) {
    column.name.insert(0, group + ".");
  }
  columns.push_back(std::move(column));
}

Column param_column(const std::string& name) {
  return {name,
          [name](const TrialRecord& trial) {
            const Value* value = trial.params.find(name);
            if (value == nullptr) return Value();
            return value->is_null() ? Value("null") : *value;
          },
          name};
}

Column metric_column(const std::string& name) {
  return {name, [name](const TrialRecord& trial) {
            const auto found = trial.metrics.find(name);
            return found == trial.metrics.end() ? Value() : Value(found->second);
          }};
}

/// The first columns of both the table and the CSV.
std::vector<Column> leading_columns(const Spec& spec, const std::string& score_name) {
  std::vector<Column> columns{{"trial", [](const auto& trial) { return trial.trial; }}};
  if (spec.trial_name) columns.push_back({"name", [](const auto& one) { return cell(one.name); }});
  columns.push_back({"state", [](const auto& trial) { return name_of(trial.state); }});
  columns.push_back({score_name, [](const auto& trial) { return cell(trial.score); }});
  if (spec.repeats > 1) {
    columns.push_back({"set", [](const auto& trial) { return cell(trial.set); }});
    columns.push_back({"mean_score", [](const auto& trial) { return cell(trial.mean_score); }});
  }
  if (!spec.constraints.empty()) {
    columns.push_back({"feasible", [](const auto& trial) { return cell(trial.feasible); }});
  }
  return columns;
}

/// The other objectives, and the metrics that the spec names.
std::vector<std::string> named_metrics(const Spec& spec) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    const bool is_score = !spec.is_batch() && name == spec.objectives.front().metric;
    if (!is_score && std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const Objective& objective : spec.objectives) add(objective.metric);
  for (const auto& [name, bound] : spec.constraints) add(name);
  for (const std::string& name : spec.metrics) add(name);
  return names;
}

std::string note_of(const TrialRecord& trial) {
  const std::string note = trial.error ? describe_error(*trial.error) : trial.reason.value_or("");
  return shorten(printable_line(note.substr(0, note.find('\n'))), kLongestNote);
}

std::string csv_field(const Value& value) {
  if (value.is_null()) return "";
  if (const auto* real = value.get_if<double>(); real != nullptr && !std::isfinite(*real))
    return "";
  std::string text = printable(format_value(value));
  if (value.number()) return text;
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

}  // namespace

Lines table_lines(const Spec& spec, const std::vector<TrialRecord>& trials) {
  auto columns = leading_columns(spec, spec.is_batch() ? "score" : spec.objectives.front().metric);
  for (const std::string& name : named_metrics(spec)) columns.push_back(metric_column(name));
  for (const Parameter& parameter : spec.params) {
    if (!std::holds_alternative<Constant>(parameter.domain)) {
      columns.push_back(param_column(parameter.name));
    }
  }
  columns.push_back({"step", step_cell});

  std::vector<Row> rows(1);
  for (const Column& column : columns) rows.back().push_back(column.name);
  rows.back().insert(rows.back().end(), {"time", "note"});
  for (TrialRecord trial : trials) {
    trial.params = with_labels(spec, trial.params, trial.trial);
    Row& row = rows.emplace_back();
    for (const Column& column : columns) {
      const Value value = column.read(trial);
      row.push_back(value.is_null() ? "" : brief_value(value));
    }
    row.insert(row.end(), {format_duration(trial.seconds), note_of(trial)});
  }
  return align(std::move(rows), 1);
}

Lines csv_lines(const Spec& spec, const std::vector<TrialRecord>& trials) {
  auto columns = leading_columns(spec, "score");
  const auto fixed = static_cast<std::ptrdiff_t>(columns.size());
  const std::vector<Column> closing{
      {"step", step_cell},
      {"attempts", [](const auto& trial) { return trial.attempts; }},
      {"agent", [](const auto& trial) { return cell(trial.agent); }},
      {"seconds", [](const auto& trial) { return trial.seconds.count(); }},
      {"trial_seed", [](const auto& trial) { return trial.seed; }},
      {"error_kind",
       [](const auto& one) { return one.error ? name_of(one.error->kind) : Value(); }},
      {"error", [](const auto& one) { return one.error ? describe_error(*one.error) : Value(); }}};
  // The closing columns are added before parameters and metrics so that they keep their names in a
  // clash. The rotation below moves them to the end.
  columns.insert(columns.end(), closing.begin(), closing.end());
  for (const Parameter& parameter : spec.params) {
    add_column(columns, "params", param_column(parameter.name));
  }
  std::set<std::string> metrics;
  for (const TrialRecord& trial : trials) {
    for (const auto& [name, value] : trial.metrics) metrics.insert(name);
  }
  for (const std::string& name : metrics) add_column(columns, "metrics", metric_column(name));
  std::rotate(columns.begin() + fixed, columns.begin() + fixed + std::ssize(closing),
              columns.end());

  Row fields;
  for (const Column& column : columns) fields.push_back(csv_field(column.name));
  Lines lines{join(fields, ",")};
  for (const TrialRecord& trial : trials) {
    fields.clear();
    for (const Column& column : columns) {
      const Value value = column.read(trial);
      // A numeric parameter is written as the user spelt it, so that `007` is still `007` when the
      // file is given to --points.
      fields.push_back(value.number() && !column.parameter.empty()
                           ? parameter_text(spec, column.parameter, value, trial.trial)
                           : csv_field(value));
    }
    lines.push_back(join(fields, ","));
  }
  return lines;
}

}  // namespace tunemq::cli
