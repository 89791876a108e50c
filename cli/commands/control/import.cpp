/// `tunemq import` creates an experiment from an archive that `export` wrote.

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "io/files/files.hpp"

namespace tunemq::cli {
namespace {

class ImportCommand final : public Command {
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
    // Checked first, since connecting creates the state folder.
    if (!io::exists(file_)) return invalid("there is no file " + file_);
    const BrokerConnection connection = broker_.connect({}, true);
    say(describe_state(connection.client.import_from(file_, name_).progress()));
    return kExitSuccess;
  }

 private:
  BrokerArguments broker_;
  std::string file_;
  std::optional<std::string> name_;
};

const Registration<ImportCommand> kImportCommand{"import"};

}  // namespace
}  // namespace tunemq::cli
