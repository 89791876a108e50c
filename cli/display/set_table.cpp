#include "cli/display/set_table.hpp"

#include <algorithm>

#include "cli/display/table.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "client/tables/results_csv.hpp"
#include "client/tables/trial_columns.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

ParameterNames parameters_of_sets(const Spec& spec, const std::vector<SetRecord>& sets) {
  ParameterNames names{spec};
  for (const SetRecord& set : sets) names.add(set.params);
  return names;
}

/// The names of the cells of `statistics_of`, and then those of the parameters.
Row set_header(const std::vector<std::string>& parameters) {
  Row header{"set", "runs", "mean", "deviation"};
  for (std::string& name : header) {
    while (std::ranges::count(parameters, name) > 0) name.insert(0, "trial_");
  }
  header.insert(header.end(), parameters.begin(), parameters.end());
  return header;
}

List statistics_of(const SetRecord& set) {
  return {set.set, set.runs, value_or_null(set.mean), value_or_null(set.deviation)};
}

/// As much of the set's first trial as decides how its parameters are spelt.
TrialRecord first_trial_of(const SetRecord& set) {
  return {.trial = set.trials.empty() ? -1 : set.trials.front(), .params = set.params};
}

}  // namespace

void print_set_table(const Spec& spec, const std::vector<SetRecord>& sets) {
  const std::vector<std::string> parameters = parameters_of_sets(spec, sets).varying();
  print_table(set_header(parameters), [&](const auto& visit) {
    for (const SetRecord& set : sets) {
      Row row;
      for (const Value& value : statistics_of(set)) row.push_back(table_cell(value));
      const Params params = labelled_params(spec, first_trial_of(set));
      for (const auto& name : parameters) row.push_back(table_cell(parameter_cell(params, name)));
      visit(row);
    }
  });
}

void print_set_csv(const Spec& spec, const std::vector<SetRecord>& sets) {
  const std::vector<std::string> parameters = parameters_of_sets(spec, sets).all();
  BufferedOutput output;
  Row fields;
  for (const std::string& name : set_header(parameters)) fields.push_back(csv_field(name));
  output.print(join(fields, ","));
  for (const SetRecord& set : sets) {
    fields.clear();
    for (const Value& value : statistics_of(set)) fields.push_back(csv_field(value));
    const TrialRecord trial = first_trial_of(set);
    for (const auto& name : parameters) fields.push_back(csv_parameter(spec, trial, name));
    output.print(join(fields, ","));
  }
  output.flush();
}

}  // namespace tunemq::cli
