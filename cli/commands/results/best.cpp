/// `tunemq best` prints the best trial, or says why there is none.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class BestCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Print the best trial, and the command that runs it again");
    arguments.flag("--json", json_, "Print its record as JSON");
    arguments.examples({"tunemq best", "tunemq best digits --json | jq .params"});
  }

  int run_on(const Experiment& experiment) override {
    const ExperimentStatus status = experiment.status();
    if (json_) {
      print_json(to_value(status.best));
    } else if (status.best) {
      print(best_lines(experiment, *status.best, broker_));
    }
    say(hint_lines(status));
    if (status.best) return kExitSuccess;
    say(fmt::format("'{}' has no best trial: {}", status.name,
                    why_no_best(experiment.spec(), status)));
    return kExitExperimentFailed;
  }

  static std::string why_no_best(const Spec& spec, const ExperimentStatus& status) {
    if (spec.is_batch()) return "it is a batch of jobs, with no objective";
    if (count_of(status, TrialState::completed) == 0) return "none has completed";
    return spec.constraints.empty() ? "no parameter set has all its repeats"
                                    : "none that completed meets the constraints";
  }

  bool json_ = false;
};

const Registration<BestCommand> kBestCommand{"best"};

}  // namespace
}  // namespace tunemq::cli
