/// `tunemq export` writes an experiment as one archive, whose format client/export.cpp describes.

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"

namespace tunemq::cli {
namespace {

class ExportCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Write an experiment, with its code, logs and files, as one archive");
    arguments.option("-o,--output", "FILE", file_, "The archive (default: NAME.tunemq.tar.zst)");
    arguments.examples({"tunemq export digits", "tunemq export digits -o backup.tar.zst"});
  }

  int run_on(const Experiment& experiment) override {
    const std::string file = file_.value_or(experiment.name() + ".tunemq.tar.zst");
    if (!file_ && file.find('/') != std::string::npos) {
      throw InvalidError("the experiment's name is no file name; choose one with -o");
    }
    for (const std::string& warning : experiment.export_to(file)) say("Warning: " + warning);
    print(file);
    return kExitSuccess;
  }

  std::optional<std::string> file_;
};

const Registration<ExportCommand> kExportCommand{"export"};

}  // namespace
}  // namespace tunemq::cli
