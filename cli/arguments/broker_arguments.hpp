/// How a client command finds its broker, and the experiment and trial that it is about.
#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "client/local_broker.hpp"
#include "tunemq/client.hpp"

namespace tunemq::cli {

inline constexpr const char* kDefaultFolder = ".tunemq";

/// A client, and a hold on the broker of a state folder if that is where it points.
struct BrokerLink {
  std::optional<LocalBroker> hold;
  Client client;
};

/// `--broker`, `--dir` and `--key`. A flag wins over TUNEMQ_BROKER, and that over `.tunemq`.
struct BrokerArguments {
  void describe(Arguments& arguments);
  /// Throws as the client library does. Its calls give up on a silent broker within seconds.
  [[nodiscard]] BrokerLink connect(ClientOptions options = {}, bool create = false) const;
  /// A line that a user can type to run another command on the same broker.
  [[nodiscard]] std::string suggest(std::vector<std::string> words) const;

  std::optional<std::string> broker;
  std::optional<std::string> folder;
  std::optional<std::string> key_file;
};

/// A command about one experiment, which is named by its first argument or is the only one.
class ExperimentCommand : public Command {
 public:
  void describe(Arguments& arguments) final;
  Result<int> run() final;

 protected:
  virtual void describe_own(Arguments& arguments) = 0;
  /// Checks the arguments before any broker is asked, and may move them along if NAME was left out.
  virtual void prepare() {}
  virtual int run_on(const Experiment& experiment) = 0;

  BrokerArguments broker_;
  ClientOptions options_;
  std::optional<std::string> name_;
};

/// A trial's number, or `best`.
[[nodiscard]] TrialNumber find_trial(const Experiment& experiment, const std::string& word);

/// For commands that ride out an outage: tells the user when one starts and ends.
void announce_connection(bool connected);

}  // namespace tunemq::cli
