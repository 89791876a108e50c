/// `tunemq importances` prints how much each parameter matters to the score.

#include <algorithm>
#include <cmath>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/table.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

class ImportancesCommand final : public ExperimentCommand {
  static constexpr std::size_t kBarWidth = 30;

  void describe_command(Arguments& arguments) override {
    arguments.summary("Show each parameter's share in the variation of the score");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq importances", "tunemq importances digits --json"});
  }

  int run_on(const Experiment& experiment) override {
    const auto shares = experiment.importances();
    std::vector<std::pair<std::string, double>> ranked{shares.begin(), shares.end()};
    std::ranges::sort(ranked, {},
                      [](const auto& one) { return std::pair{-one.second, one.first}; });
    if (ranked.empty()) say("There are too few results with different scores to tell.");
    const std::size_t bar_width = std::min(kBarWidth, stdout_width().value_or(kBarWidth * 3) / 3);
    Map json;
    std::vector<Row> rows;
    for (const auto& [name, share] : ranked) {
      json.append(name, share);
      rows.push_back(
          {name, progress_bar(share, bar_width), format_number(std::round(share * 100)) + "%"});
    }
    if (json_) {
      print_json(json);
    } else {
      print(align(rows));
    }
    return kExitSuccess;
  }

  bool json_ = false;
};

const Registration<ImportancesCommand> kImportancesCommand{"importances"};

}  // namespace
}  // namespace tunemq::cli
