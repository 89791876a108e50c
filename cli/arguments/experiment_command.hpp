/// The base of the commands that act on one stored experiment, such as `status` and `cancel`.
#pragma once

#include <optional>
#include <string>

#include "cli/arguments/broker_arguments.hpp"

namespace tunemq::cli {

/// Takes NAME and the broker's flags, connects, and hands the experiment to `run_on`. NAME may be
/// left out when the broker has only one experiment.
class ExperimentCommand : public Command {
 public:
  void describe(Arguments& arguments) final;
  Result<int> run() final;

 protected:
  /// Declares the summary, the examples and the arguments that follow NAME.
  virtual void describe_command(Arguments& arguments) = 0;
  /// Checks the arguments before any broker is asked.
  virtual void prepare() {}
  /// Does the work, and returns the exit status.
  virtual int run_on(const Experiment& experiment) = 0;

  BrokerArguments broker_;
  ClientOptions options_;
  std::optional<std::string> name_;
};

}  // namespace tunemq::cli
