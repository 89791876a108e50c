/// `tunemq drain` lets an agent finish its trials and then exit.

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"

namespace tunemq::cli {
namespace {

class DrainCommand final : public Command {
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

const Registration<DrainCommand> kDrainCommand{"drain"};

}  // namespace
}  // namespace tunemq::cli
