#include "cli/foreground/trial_inputs.hpp"

#include <fmt/format.h>

#include "agent/workspace/inputs.hpp"
#include "io/process/process.hpp"

namespace tunemq::cli {

void fetch_inputs(const Spec& spec, const BrokerArguments& broker, const std::string& folder) {
  constexpr Seconds kTransferTimeout{10};
  const BrokerConnection connection = broker.connect();
  const auto given_or = [](const std::optional<std::string>& flag, const char* variable) {
    return flag ? flag : io::environment_variable(variable);
  };
  const std::vector<std::string> addresses =
      connection.local_broker ? std::vector{connection.local_broker->address()}
                              : value_or_throw(io::split_addresses(
                                    given_or(broker.broker, "TUNEMQ_BROKER").value_or("")));
  const auto access =
      value_or_throw(io::load_client_access(given_or(broker.key_file, "TUNEMQ_KEY")));
  io::BlobClient blobs{addresses, access, kTransferTimeout};
  const std::atomic<bool> cancelled = false;

  for (const std::string& name : spec.after) {
    const ExperimentStatus status = connection.client.experiment(name).progress();
    if (status.state != ExperimentState::completed) {
      throw InvalidError(
          fmt::format("the trial needs the outputs of '{}', which is {} and not completed", name,
                      name_of(status.state)));
    }
    Input input{.name = name, .id = status.id};
    if (status.best) input.best = status.best->trial;
    agent::InputDownload download{input, folder, addresses, access};
    Result<> fetched = download.run(blobs, cancelled);
    // Each further try asks the next of the addresses.
    for (std::size_t tries = 1; !fetched && tries < addresses.size(); ++tries)
      fetched = download.run(blobs, cancelled);
    value_or_throw(fetched);
  }
}

}  // namespace tunemq::cli
