/// What the JSON and CSV readers of metrics files share: which names count, what is a number, and
/// which column is the step.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/metrics_files/metrics_table.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::agent {

class TableBuilder {
 public:
  /// `wanted` must outlive it.
  explicit TableBuilder(const std::vector<std::string>& wanted) : wanted_(&wanted) {}

  /// The wanted metric that `name` stands for, or null. `eval/loss` also stands for `eval.loss`.
  [[nodiscard]] const std::string* wanted_name(std::string_view name) const;
  /// Whether `name` is one that can give a row its step.
  [[nodiscard]] static bool is_step_name(std::string_view name);

  /// Adds a value to the present row. Fails if it is of a wanted metric and is no number.
  Result<> add_value(std::string_view name, const Value& value);
  void end_row();

  /// A row that was not ended is dropped.
  [[nodiscard]] MetricsTable finish(const Result<>& outcome) &&;

 private:
  const std::vector<std::string>* wanted_;
  MetricsTable table_;
  MetricsRow row_;
  std::size_t step_name_rank_ = 0;  ///< Of the name that gave `row_.step`; lower is preferred.
};

/// Each adds the rows of `text`, up to a fault, whose message names the line.
Result<> read_json_metrics(std::string_view text, TableBuilder& table);
Result<> read_csv_metrics(std::string_view text, TableBuilder& table);

}  // namespace tunemq::agent
