/// `tunemq best` prints the best trial, or says why there is none.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/findings.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class BestCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Print the best trial, the recommended set, and how to run it again");
    arguments.flag("--json", json_, "Print its record as JSON, with `recommended` and `outlook`");
    arguments.examples({"tunemq best", "tunemq best digits --json | jq .params"});
  }

  int run_on(const Experiment& experiment) override {
    const ExperimentStatus status = experiment.status();
    if (json_) {
      print_json(best_as_json(status));
      if (const auto warning = warn_of_earlier_revision(status)) say(*warning);
    } else if (status.best) {
      print(best_lines(experiment, status, broker_));
      if (status.outlook) say("Outlook: " + status.outlook->text);
    }
    say(hint_lines(status));
    if (status.best) return kExitSuccess;
    say(fmt::format("'{}' has no best trial: {}", status.name,
                    why_no_best(experiment.spec(), status)));
    return kExitExperimentFailed;
  }

  static Value best_as_json(const ExperimentStatus& status) {
    Value best = to_value(status.best);
    if (Map* record = best.get_if<Map>()) {
      record->append("recommended", to_value(status.recommended));
      record->append("outlook", to_value(status.outlook));
    }
    return best;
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
