#include "schemas/import/results_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
namespace {

using TableColumns = std::vector<TableColumn>;

/// A column gets one of these before its name if an earlier column has taken that name.
constexpr std::string_view kParameterPrefix = "params.";
constexpr std::string_view kMetricPrefix = "metrics.";

std::string_view without_prefix(std::string_view name, std::string_view prefix) {
  return name.substr(name.starts_with(prefix) ? prefix.size() : 0);
}

/// Metrics are always written as floats.
bool holds_only_floats(const TableColumn& column) {
  return std::ranges::all_of(column.cells, [](const std::string& cell) {
    return cell.empty() || grammar::parse_unquoted(cell).get_if<double>() != nullptr;
  });
}

/// Where the metrics begin at the earliest. They come last, sorted by name.
TableColumns::iterator first_possible_metric(TableColumns& columns, const KnownNames& known) {
  auto first = columns.end();
  for (; first != columns.begin(); --first) {
    const TableColumn& column = *(first - 1);
    const bool is_sorted = first == columns.end() || without_prefix(column.name, kMetricPrefix) <
                                                         without_prefix(first->name, kMetricPrefix);
    if (!is_sorted || !holds_only_floats(column) || column.name.starts_with(kParameterPrefix) ||
        known.parameters.contains(column.name) || known.placeholders.contains(column.name)) {
      break;
    }
  }
  return first;
}

void move_metrics(Table& table, const TableColumn& score, const KnownNames& known,
                  std::vector<std::string>& warnings) {
  TableColumns& columns = table.columns;
  // The objective's column equals the score column. If a parameter's does too, the objective is the
  // later one.
  const TableColumn* objective = nullptr;
  for (const TableColumn& column : columns) {
    if (column.cells == score.cells) objective = &column;
  }
  const auto is_metric = [&](const TableColumn& column) {
    // If the spec defines any parameters, a column that it does not define is a metric.
    return &column == objective || !known.parameters.empty() ||
           known.metrics.contains(column.name) || column.name.starts_with(kMetricPrefix);
  };
  const auto first_possible = first_possible_metric(columns, known);
  const auto first_certain = std::find_if(first_possible, columns.end(), is_metric);
  for (auto column = first_possible; column != first_certain; ++column) {
    warnings.push_back(
        error_in_file(table.file_name,
                      fmt::format("{} is passed as a parameter, but could be a metric of these "
                                  "results; `results --format jsonl` leaves no doubt",
                                  grammar::show(column->name)))
            .message);
  }
  for (auto column = first_certain; column != columns.end(); ++column) {
    table.outcomes.push_back(
        {fmt::format("{}{}", kMetricPrefix, without_prefix(column->name, kMetricPrefix)),
         std::move(column->cells)});
  }
  columns.erase(first_certain, columns.end());
}

/// `results` puts an apostrophe before text that a spreadsheet would take for a formula.
void remove_formula_guard(std::string& cell) {
  const std::size_t first = cell.find_first_not_of(" \t\n", 1);
  if (cell.starts_with('\'') && first != std::string::npos && cell.find_first_of("=+-@") == first) {
    cell.erase(0, 1);
  }
}

/// If the table is that of `results --by-set`, leaves only its parameters.
void keep_parameters_of_sets(TableColumns& columns) {
  constexpr auto kFixed = std::to_array<std::string_view>({"set", "runs", "mean", "deviation"});
  const auto fixed_name = [](const TableColumn& column) {
    return without_prefix(column.name, "trial_");
  };
  if (columns.size() <= kFixed.size() ||
      !std::ranges::equal(std::span(columns).first(kFixed.size()), kFixed, {}, fixed_name)) {
    return;
  }
  columns.erase(columns.begin(), columns.begin() + kFixed.size());
  for (TableColumn& column : columns) std::ranges::for_each(column.cells, remove_formula_guard);
}

}  // namespace

void keep_parameters_of_results(Table& table, const KnownNames& known,
                                std::vector<std::string>& warnings) {
  TableColumns& columns = table.columns;
  keep_parameters_of_sets(columns);
  const auto column_named = [&](std::string_view name) {
    return std::ranges::find(columns, name, &TableColumn::name);
  };
  const auto fixed_in_order = {column_named("trial"), column_named("state"), column_named("score"),
                               column_named("step"), column_named("trial_seed")};
  if (!std::ranges::is_sorted(fixed_in_order) || column_named("trial_seed") == columns.end())
    return;

  std::set<std::string> names;
  for (const TableColumn& column : columns) names.insert(column.name);
  const TableColumn score = *column_named("score");
  table.outcomes = {*column_named("state"), *column_named("step")};
  for (auto column = column_named("step"); column != columns.end(); ++column) {
    if (!column->name.starts_with("attrs.")) continue;
    std::ranges::for_each(table.outcomes.emplace_back(*column).cells, remove_formula_guard);
  }
  columns.erase(column_named("step"), columns.end());
  // Experiments with repeats add `set` and `mean_score`, and those with constraints `feasible`.
  auto first = column_named("score") + 1;
  if (columns.end() - first >= 2 && first[0].name == "set" && first[1].name == "mean_score")
    first += 2;
  if (first != columns.end() && first->name == "feasible") ++first;
  columns.erase(columns.begin(), first);
  move_metrics(table, score, known, warnings);
  for (TableColumn& column : columns) {
    std::string bare_name(without_prefix(column.name, kParameterPrefix));
    if (names.contains(bare_name)) column.name = std::move(bare_name);
    std::ranges::for_each(column.cells, remove_formula_guard);
  }
}

}  // namespace tunemq::formats
