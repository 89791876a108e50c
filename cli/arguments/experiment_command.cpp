#include "cli/arguments/experiment_command.hpp"

namespace tunemq::cli {

void ExperimentCommand::describe(Arguments& arguments) {
  arguments.option("NAME", "", name_, "The experiment; may be left out when there is only one");
  describe_command(arguments);
  broker_.describe(arguments);
}

Result<int> ExperimentCommand::run() {
  prepare();
  const BrokerConnection connection = broker_.connect(options_);
  return run_on(connection.client.experiment(name_.value_or("")));
}

}  // namespace tunemq::cli
