/// The commands that change an experiment or an agent, and those that move an experiment.

#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_text.hpp"

namespace tunemq::cli {
namespace {

void say_state(const ExperimentStatus& status) {
  say(status.name + " is " + std::string(name_of(status.state)) + " at " +
      describe_progress(status) + " trials (" + describe_counts(status) + ")");
}

class Pause final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Start no more trials of an experiment; those running go on");
    arguments.examples({"tunemq pause digits"});
  }

  int run_on(const Experiment& experiment) override {
    experiment.pause();
    say_state(experiment.status());
    return kExitSuccess;
  }
};

class Resume final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Let a paused or cancelled experiment go on");
    arguments.examples({"tunemq resume digits"});
  }

  int run_on(const Experiment& experiment) override {
    experiment.resume();
    say_state(experiment.status());
    return kExitSuccess;
  }
};

class Cancel final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("End an experiment, or one of its trials, now; results are kept");
    arguments.option("TRIAL", "", trial_, "Cancel only the trial of this number");
    arguments.option("--trial", "N", trial_, "The same, where NAME is left out");
    arguments.examples(
        {"tunemq cancel digits", "tunemq cancel digits 7", "tunemq cancel --trial 7"});
  }

  int run_on(const Experiment& experiment) override {
    if (!trial_) {
      experiment.cancel();
      say_state(experiment.status());
      return kExitSuccess;
    }
    experiment.cancel_trial(*trial_);
    say("Trial " + std::to_string(*trial_) + " is " +
        std::string(name_of(experiment.trial(*trial_).record.state)));
    return kExitSuccess;
  }

  std::optional<std::int64_t> trial_;
};

class Update final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Change an experiment's budgets, priority, resources or watchdogs");
    arguments.option("--trials", "N", trials_, "The new count of trials, or `unlimited`");
    arguments.option("--set", "KEY=VALUE", assignments_, "Set a spec key by its dotted path");
    arguments.examples({"tunemq update digits --trials 200",
                        "tunemq update digits --set priority=5 --set stop.time=2h"});
  }

  void prepare() override {
    if (trials_) assignments_.push_back("trials=" + *trials_);
    if (assignments_.empty()) throw InvalidError("say what to change, with --trials or --set");
    changes_ = value_or_throw(parse_changes(assignments_));
  }

  int run_on(const Experiment& experiment) override {
    say_state(experiment.update(changes_));
    return kExitSuccess;
  }

  std::optional<std::string> trials_;
  std::vector<std::string> assignments_;
  Map changes_;
};

class Delete final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Cancel an experiment, and delete its results, logs and files for good");
    arguments.examples({"tunemq delete digits"});
  }

  void prepare() override {
    if (name_.value_or("").empty()) throw InvalidError("name the experiment to delete");
  }

  int run_on(const Experiment& experiment) override {
    experiment.remove();
    say("Deleted " + experiment.name());
    return kExitSuccess;
  }
};

class Export final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Write an experiment, with its code, logs and files, as one archive");
    arguments.option("-o,--output", "FILE", file_, "The archive (default: NAME.tunemq.tar.zst)");
    arguments.examples({"tunemq export digits", "tunemq export digits -o backup.tar.zst"});
  }

  int run_on(const Experiment& experiment) override {
    const std::string file = file_.value_or(experiment.name() + ".tunemq.tar.zst");
    if (!file_ && file.find('/') != std::string::npos) {
      throw InvalidError("the experiment's name is no file name; choose one with -o");
    }
    experiment.export_to(file);
    print(file);
    return kExitSuccess;
  }

  std::optional<std::string> file_;
};

class Import final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Create an experiment from an archive of `tunemq export`");
    arguments.option("FILE", "", file_, "The archive");
    arguments.option("--name", "NAME", name_, "A name in place of its own");
    broker_.describe(arguments);
    arguments.examples({"tunemq import digits.tunemq.tar.zst",
                        "tunemq import backup.tar.zst --name old --broker tcp://broker:7700"});
  }

  Result<int> run() override {
    // Before a state folder is made for nothing.
    if (!io::exists(file_)) return invalid("there is no file " + file_);
    const BrokerLink link = broker_.connect({}, true);
    say_state(link.client.import_from(file_, name_).status());
    return kExitSuccess;
  }

 private:
  BrokerArguments broker_;
  std::string file_;
  std::optional<std::string> name_;
};

class Drain final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Give an agent no more trials; it exits when its present ones have ended");
    arguments.option("AGENT", "", agent_, "Its name, as `tunemq agents` shows it");
    broker_.describe(arguments);
    arguments.examples({"tunemq drain gpu-3"});
  }

  Result<int> run() override {
    broker_.connect().client.drain(agent_);
    say("Draining " + agent_);
    return kExitSuccess;
  }

 private:
  BrokerArguments broker_;
  std::string agent_;
};

const Registration<Pause> kPause{"pause"};
const Registration<Resume> kResume{"resume"};
const Registration<Cancel> kCancel{"cancel"};
const Registration<Update> kUpdate{"update"};
const Registration<Delete> kDelete{"delete"};
const Registration<Export> kExport{"export"};
const Registration<Import> kImport{"import"};
const Registration<Drain> kDrain{"drain"};

}  // namespace
}  // namespace tunemq::cli
