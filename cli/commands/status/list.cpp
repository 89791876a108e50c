/// `tunemq list` prints a row for each experiment.

#include <algorithm>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/arguments/choices.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class ListCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("List the experiments");
    arguments.option("--owner", "KEY", owner_, "Only those that the key of this name submitted");
    arguments.option("--state", "STATE", state_words_,
                     "Only those in these states, such as running,paused");
    arguments.flag("--json", json_, "Print JSON");
    broker_.describe(arguments);
    arguments.examples({"tunemq list", "tunemq list --owner ada --state running",
                        "tunemq list --broker tcp://broker:7700 --json"});
  }

  Result<int> run() override {
    const auto states = read_choices<ExperimentState>("--state", state_words_);
    std::vector<ExperimentStatus> experiments = broker_.connect().client.experiments();
    const std::size_t filtered_out = std::erase_if(experiments, [&](const ExperimentStatus& one) {
      return (owner_ && one.owner != owner_) ||
             (!states.empty() && std::ranges::count(states, one.state) == 0);
    });
    if (json_) {
      print_json(to_value(experiments));
    } else if (experiments.empty()) {
      say(filtered_out > 0 ? "There are no such experiments." : "There are no experiments.");
    } else {
      std::vector<Row> rows;
      rows.reserve(experiments.size());
      for (const ExperimentStatus& status : experiments) rows.push_back(row_of(status));
      print_table({"name", "owner", "state", "trials", "running", "failed", "best", "size",
                   "created", "waiting"},
                  rows);
    }
    return kExitSuccess;
  }

 private:
  static Row row_of(const ExperimentStatus& status) {
    return {status.name,
            status.owner.value_or(""),
            std::string(name_of(status.state)),
            describe_progress(status),
            std::to_string(count_of(status, TrialState::running)),
            std::to_string(count_of(status, TrialState::failed)),
            status.best ? table_cell(value_or_null(ranking_score(*status.best))) : "",
            format_size(status.size),
            describe_age(status.created),
            status.running.empty() ? status.waiting.value_or("") : ""};
  }

  BrokerArguments broker_;
  std::optional<std::string> owner_;
  std::vector<std::string> state_words_;
  bool json_ = false;
};

const Registration<ListCommand> kListCommand{"list"};

}  // namespace
}  // namespace tunemq::cli
