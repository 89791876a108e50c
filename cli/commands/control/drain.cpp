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
    arguments.flag("--undo", undo_,
                   "Let a draining agent that has not exited yet take trials again");
    broker_.describe(arguments);
    arguments.examples({"tunemq drain gpu-3", "tunemq drain gpu-3 --undo"});
  }

  Result<int> run() override {
    const BrokerConnection connection = broker_.connect();
    undo_ ? connection.client.undrain(agent_) : connection.client.drain(agent_);
    say(undo_ ? agent_ + " takes trials again" : "Draining " + agent_);
    return kExitSuccess;
  }

 private:
  BrokerArguments broker_;
  std::string agent_;
  bool undo_ = false;
};

const Registration<DrainCommand> kDrainCommand{"drain"};

}  // namespace
}  // namespace tunemq::cli
