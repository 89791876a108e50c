/// The flags with which a command finds its broker, and the connection that they give.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "cli/folder_broker.hpp"
#include "tunemq/client.hpp"

namespace tunemq::cli {

inline constexpr const char* kDefaultFolder = ".tunemq";

/// A client. For a state folder, it also keeps that folder's broker running.
struct BrokerConnection {
  std::shared_ptr<FolderBroker> local_broker;
  Client client;
};

/// `--broker`, `--dir` and `--key`. A flag wins over TUNEMQ_BROKER, and that over `.tunemq`.
struct BrokerArguments {
  void describe(Arguments& arguments);
  /// With `create`, a missing state folder is made. Throws as the client library does. Its calls
  /// give up on a silent broker within seconds.
  [[nodiscard]] BrokerConnection connect(ClientOptions options = {}, bool create = false) const;
  /// A line that a user can type to run another command on the same broker.
  [[nodiscard]] std::string command_line(std::vector<std::string> words) const;

  std::optional<std::string> broker;
  std::optional<std::string> folder;
  std::optional<std::string> key_file;
};

/// Tells the user that the broker was lost or is back, for commands that wait for it.
void announce_connection(bool connected);

}  // namespace tunemq::cli
