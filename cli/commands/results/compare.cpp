/// `tunemq compare` prints experiments side by side.

#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

/// A table with a column for each experiment.
class ComparisonTable {
 public:
  ComparisonTable(const Client& client, Comparison comparison)
      : comparison_(std::move(comparison)) {
    for (const ExperimentStatus& status : comparison_.experiments) {
      specs_.push_back(client.experiment(status.id.text).spec());
    }
  }

  void print() && {
    add_effort();
    add_findings();
    for (const SpecDifference& difference : comparison_.differences) {
      Row& row = rows_.emplace_back(Row{"spec: " + difference.key});
      for (const Value& value : difference.values) {
        row.push_back(value.is_null() ? "-" : format_value(value));
      }
    }
    Row header{"experiment"};
    for (const ExperimentStatus& status : comparison_.experiments) header.push_back(status.name);
    print_table(header, rows_);
    if (comparison_.differences.empty()) say("Their specs are alike.");
  }

 private:
  using Cell = std::function<std::string(const Spec&, const ExperimentStatus&)>;

  /// A row whose cells are all empty is left out.
  void add_row(const std::string& label, const Cell& cell) {
    Row row{label};
    bool is_empty = true;
    for (std::size_t index = 0; index < specs_.size(); ++index) {
      const std::string text = cell(specs_[index], comparison_.experiments[index]);
      is_empty = is_empty && text.empty();
      row.push_back(text.empty() ? "-" : text);
    }
    if (!is_empty) rows_.push_back(std::move(row));
  }

  void add_effort() {
    add_row("state", [](auto&, auto& status) { return std::string(name_of(status.state)); });
    add_row("trials", [](auto&, auto& status) { return describe_counts(status); });
    add_row("time", [](auto&, auto& status) { return format_duration(status.seconds); });
    add_row("time of trials",
            [](auto&, auto& status) { return format_duration(status.trial_seconds); });
  }

  void add_findings() {
    add_row("best", [](const Spec& spec, const ExperimentStatus& status) {
      return status.best ? describe_scores(spec, *status.best) : "";
    });
    add_parameters([](const Spec& spec, const ExperimentStatus& status) {
      return status.best ? labelled_params(spec, *status.best) : Params{};
    });
    add_row("recommended", [](const Spec& spec, const ExperimentStatus& status) {
      return status.recommended ? describe_estimate(spec, *status.recommended) : "";
    });
    add_parameters([](const Spec& spec, const ExperimentStatus& status) {
      if (!status.recommended) return Params{};
      return labelled_params(
          spec, {.trial = status.recommended->trial, .params = status.recommended->params});
    });
    add_row("more trials pay", [](auto&, auto& status) {
      if (!status.outlook) return "";
      return status.outlook->more_trials_pay ? "likely" : "unlikely";
    });
  }

  void add_parameters(const std::function<Params(const Spec&, const ExperimentStatus&)>& set_of) {
    std::vector<std::string> names;
    for (std::size_t index = 0; index < specs_.size(); ++index) {
      for (const auto& [name, value] : set_of(specs_[index], comparison_.experiments[index])) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
    for (const std::string& name : names) {
      add_row("  " + name, [&](const Spec& spec, const ExperimentStatus& status) {
        return table_cell(parameter_cell(set_of(spec, status), name));
      });
    }
  }

  Comparison comparison_;
  std::vector<Spec> specs_;
  std::vector<Row> rows_;
};

class CompareCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Show experiments side by side: what they found and spent, and their specs");
    arguments.option("NAME", "", names_, "Two or more experiments");
    arguments.flag("--json", json_, "Print JSON");
    broker_.describe(arguments);
    arguments.examples({"tunemq compare digits digits-wide", "tunemq compare a b c --json"});
  }

  Result<int> run() override {
    if (names_.size() < 2) return invalid("name two or more experiments to compare");
    const BrokerConnection connection = broker_.connect();
    Comparison comparison = connection.client.compare(names_);
    if (json_) {
      print_json(to_value(comparison));
    } else {
      ComparisonTable{connection.client, std::move(comparison)}.print();
    }
    return kExitSuccess;
  }

 private:
  BrokerArguments broker_;
  std::vector<std::string> names_;
  bool json_ = false;
};

const Registration<CompareCommand> kCompareCommand{"compare"};

}  // namespace
}  // namespace tunemq::cli
