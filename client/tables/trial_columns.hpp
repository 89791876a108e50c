/// The columns that the table of trials and the CSV file share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schemas/messages/trial_records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

struct TrialColumn {
  std::string name;
  std::function<Value(const TrialRecord&)> read;  ///< Null for an empty cell.
  std::string parameter;                          ///< Its name, if the column holds a parameter.
};

template <class T>
[[nodiscard]] Value value_or_null(const std::optional<T>& maybe) {
  return maybe ? Value(*maybe) : Value();
}

/// The trial's number, state and score, and what `trial_name`, `repeats` and `constraints` add.
[[nodiscard]] std::vector<TrialColumn> leading_columns(const Spec& spec,
                                                       const std::string& score_name);
[[nodiscard]] TrialColumn parameter_column(const std::string& name);
[[nodiscard]] TrialColumn metric_column(const std::string& name);
/// Named `attrs.NAME`.
[[nodiscard]] TrialColumn attr_column(const std::string& name);
[[nodiscard]] TrialColumn step_column();
[[nodiscard]] TrialColumn revision_column();
[[nodiscard]] TrialColumn origin_column();
[[nodiscard]] TrialColumn exit_status_column();

/// Adds a column of tunemq's own, with `trial_` before its name while another column has that name.
void add_own_column(std::vector<TrialColumn>& columns, TrialColumn column);

/// A parameter's cell. It is null if the set lacks the parameter, and `"null"` for that value.
[[nodiscard]] Value parameter_cell(const Params& params, const std::string& name);

/// `NameError: name 'epochs' is not defined`.
[[nodiscard]] std::string describe_error(const TrialError& error);

}  // namespace tunemq
