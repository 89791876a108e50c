/// `tunemq add` gives a stored experiment more parameter sets to run, or results from elsewhere.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class AddCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Add parameter sets to run, or finished results, to an experiment");
    arguments.option("--points", "FILE", file_,
                     "CSV or JSON Lines; a row with the objective's value is a finished trial");
    arguments.option("--encoding", "NAME", encoding_,
                     "Of a file that is not Unicode, such as cp1250");
    arguments.flag("--json", json_, "Print the trials' numbers as JSON");
    arguments.examples({"tunemq add digits --points guesses.csv",
                        "tunemq results old --format csv | tunemq add digits --points /dev/stdin"});
  }

  int run_on(const Experiment& experiment) override {
    const AddedPoints added = experiment.add_points(file_, encoding_.value_or(""));
    say(added.warnings);
    if (json_) {
      print_json(to_value(added));
      return kExitSuccess;
    }
    const std::int64_t queued = std::ssize(added.trials) - added.finished;
    say(fmt::format("Added {} and {} to run.", counted(added.finished, "result"),
                    counted(queued, "parameter set")));
    const ExperimentStatus status = experiment.progress();
    say(describe_state(status));
    if (queued > 0 && status.running.empty() && status.waiting) say("Waiting: " + *status.waiting);
    return kExitSuccess;
  }

  std::string file_;
  std::optional<std::string> encoding_;
  bool json_ = false;
};

const Registration<AddCommand> kAddCommand{"add"};

}  // namespace
}  // namespace tunemq::cli
