#include "client/tables/trial_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tunemq {

std::vector<TrialColumn> leading_columns(const Spec& spec, const std::string& score_name) {
  std::vector<TrialColumn> columns{{"trial", [](const auto& trial) { return trial.trial; }}};
  if (spec.trial_name) {
    columns.push_back({"name", [](const auto& trial) { return value_or_null(trial.name); }});
  }
  columns.push_back({"state", [](const auto& trial) { return name_of(trial.state); }});
  columns.push_back({score_name, [](const auto& trial) { return value_or_null(trial.score); }});
  if (spec.repeats > 1) {
    columns.push_back({"set", [](const auto& trial) { return value_or_null(trial.set); }});
    columns.push_back(
        {"mean_score", [](const auto& trial) { return value_or_null(trial.mean_score); }});
  }
  if (!spec.constraints.empty()) {
    columns.push_back(
        {"feasible", [](const auto& trial) { return value_or_null(trial.feasible); }});
  }
  return columns;
}

TrialColumn parameter_column(const std::string& name) {
  return {name, [name](const auto& trial) { return parameter_cell(trial.params, name); }, name};
}

TrialColumn metric_column(const std::string& name) {
  return {name, [name](const TrialRecord& trial) {
            const auto found = trial.metrics.find(name);
            return found == trial.metrics.end() ? Value() : Value(found->second);
          }};
}

TrialColumn attr_column(const std::string& name) {
  return {"attrs." + name, [name](const TrialRecord& trial) {
            const Value* value = trial.attrs ? trial.attrs->find(name) : nullptr;
            return value == nullptr ? Value() : *value;
          }};
}

TrialColumn step_column() {
  return {"step", [](const TrialRecord& trial) {
            if (!trial.step) return Value();
            const double step = trial.step->value;
            return step == std::floor(step) ? Value(std::llround(step)) : Value(step);
          }};
}

TrialColumn revision_column() {
  return {"revision", [](const auto& trial) { return trial.revision; }};
}

TrialColumn origin_column() {
  return {"origin", [](const auto& one) { return one.origin ? name_of(*one.origin) : Value(); }};
}

TrialColumn exit_status_column() {
  return {"exit_status", [](const auto& trial) { return value_or_null(trial.exit_status); }};
}

void add_own_column(std::vector<TrialColumn>& columns, TrialColumn column) {
  while (std::ranges::count(columns, column.name, &TrialColumn::name) > 0) {
    column.name.insert(0, "trial_");
  }
  columns.push_back(std::move(column));
}

Value parameter_cell(const Params& params, const std::string& name) {
  const Value* value = params.find(name);
  if (value == nullptr) return {};
  return value->is_null() ? Value("null") : *value;
}

std::string describe_error(const TrialError& error) {
  const std::string& message = error.message;
  const bool type_is_label = error.kind == ErrorKind::exception || error.kind == ErrorKind::signal;
  std::string label =
      type_is_label && !error.type.empty() ? error.type : std::string(name_of(error.kind));
  if (message.empty()) return label;
  return message.starts_with(label) ? message : fmt::format("{}: {}", label, message);
}

}  // namespace tunemq
