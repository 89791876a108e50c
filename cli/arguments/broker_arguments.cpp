#include "cli/arguments/broker_arguments.hpp"

#include <cerrno>

#include "cli/display/terminal.hpp"
#include "io/files/files.hpp"
#include "io/process/process.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::cli {
namespace {

/// Long enough to get past a standby to the leader, yet short for a user who mistyped an address.
constexpr Seconds kRemoteTimeout{5};

std::optional<std::string> broker_variable() { return io::environment_variable("TUNEMQ_BROKER"); }

/// `tunemq` if a shell finds this very program under that name, and otherwise its path.
std::string own_name_in_shell() {
  // A wheel puts a launcher on PATH, which passes on the name that it was called by.
  if (std::string_view(program_invocation_name) == "tunemq") return "tunemq";
  const auto found = io::find_program("tunemq");
  return found && io::absolute_path(*found) == io::own_program() ? "tunemq" : io::own_program();
}

}  // namespace

void BrokerArguments::describe(Arguments& arguments) {
  arguments.option("--broker", "ADDR", broker,
                   "The broker, and any standbys after commas (default: $TUNEMQ_BROKER)");
  arguments.option("--dir", "DIR", folder,
                   "In place of a broker, the state folder of `tunemq run` (default: .tunemq)");
  arguments.option("--key", "FILE", key_file,
                   "A key file from `tunemq keygen` (default: $TUNEMQ_KEY)");
}

BrokerConnection BrokerArguments::connect(ClientOptions options, bool create) const {
  if (broker && folder) throw InvalidError("give --broker or --dir, not both");
  options.key_file = key_file;
  options.program = own_name_in_shell();
  if (const auto address = broker || folder ? broker : broker_variable()) {
    options.patience = kRemoteTimeout;
    return {nullptr, Client{*address, options}};
  }

  options.state_folder = folder.value_or(kDefaultFolder);
  options.stream_patience = options.patience;
  auto local = std::make_shared<FolderBroker>(*options.state_folder, create);
  options.on_connection = [local, notify = options.on_connection](bool connected) {
    if (notify) notify(connected);
    local->on_connection(connected);
  };
  // A waiting call polls this, so it also finds a second death before the first reply.
  options.cancelled = [local, cancelled = options.cancelled] {
    if (cancelled && cancelled()) return true;
    local->restart_if_dead();
    return false;
  };
  Client client{local->address(), options};
  return {std::move(local), std::move(client)};
}

std::string BrokerArguments::command_line(std::vector<std::string> words) const {
  words.insert(words.begin(), "tunemq");
  if (broker) words.insert(words.end(), {"--broker", *broker});
  if (key_file) words.insert(words.end(), {"--key", *key_file});
  if (folder && (*folder != kDefaultFolder || broker_variable())) {
    words.insert(words.end(), {"--dir", *folder});
  }
  return quote_words(words);
}

void announce_connection(bool connected) {
  say(connected ? "The broker is back." : "The broker does not answer; trying again.");
}

}  // namespace tunemq::cli
