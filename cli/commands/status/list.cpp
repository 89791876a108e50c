/// `tunemq list` prints a row for each experiment.

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class ListCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("List the experiments");
    arguments.flag("--json", json_, "Print JSON");
    broker_.describe(arguments);
    arguments.examples({"tunemq list", "tunemq list --broker tcp://broker:7700 --json"});
  }

  Result<int> run() override {
    const auto experiments = broker_.connect().client.experiments();
    if (json_) {
      print_json(to_value(experiments));
    } else if (experiments.empty()) {
      say("There are no experiments.");
    } else {
      std::vector<Row> rows{
          {"name", "state", "trials", "running", "failed", "best", "created", "waiting"}};
      for (const ExperimentStatus& status : experiments) rows.push_back(row_of(status));
      print(align(std::move(rows), 1));
    }
    return kExitSuccess;
  }

 private:
  static Row row_of(const ExperimentStatus& status) {
    const auto age = std::chrono::round<std::chrono::seconds>(io::unix_time() - status.created);
    return {status.name,
            std::string(name_of(status.state)),
            describe_progress(status),
            std::to_string(count_of(status, TrialState::running)),
            std::to_string(count_of(status, TrialState::failed)),
            status.best && status.best->score ? format_number(*status.best->score) : "",
            format_duration(std::max<Seconds>(age, Seconds{0})) + " ago",
            status.running.empty() ? status.waiting.value_or("") : ""};
  }

  BrokerArguments broker_;
  bool json_ = false;
};

const Registration<ListCommand> kListCommand{"list"};

}  // namespace
}  // namespace tunemq::cli
