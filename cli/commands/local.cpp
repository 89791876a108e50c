/// `tunemq local` keeps a state folder's broker running for another program, and can also run an
/// agent. The Python package uses it to work without a fleet.

#include <unistd.h>

#include <array>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/arguments/host_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/running/child_agent.hpp"
#include "io/net/socket.hpp"

namespace tunemq::cli {
namespace {

bool stdin_has_closed() {
  std::array<char, 256> ignored{};
  const auto size = read(STDIN_FILENO, ignored.data(), ignored.size());
  return size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
}

/// Ignores a closed stdout, so that the agent still ends its trials cleanly after the parent dies.
void print_unless_reader_is_gone(const std::vector<std::string>& lines) {
  try {
    print(lines);
  } catch (const ReaderGone&) {
    return;
  }
}

class LocalCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Hold a state folder's broker for another program, until stdin closes");
    arguments.option("--dir", "DIR", folder_, "Where the results and all other state are kept");
    arguments.option("--only", "NAME", only_, "Also run this experiment's trials on this machine");
    arguments.flag("--show-output", show_output_,
                   "After the address, print trials' output, each line after its trial's number");
    host_.describe(arguments);
    arguments.examples({"tunemq local                  # prints the broker's address",
                        "tunemq local --only digits --cpus 4"});
  }

  Result<int> run() override {
    value_or_throw(host_.options());
    if (!only_ && (show_output_ || !host_.flags().empty()))
      return invalid("without --only, no trials run here");
    const auto signals = value_or_throw(io::Signals::watch());
    const BrokerConnection connection = BrokerArguments{.folder = folder_}.connect({}, true);
    std::optional<ChildAgent> agent;
    if (only_) {
      agent.emplace(ChildAgent::Options{
          connection.local_broker->address(), folder_, {*only_}, host_.flags(), show_output_});
      value_or_throw(agent->keep_running());
    }
    print(connection.local_broker->address());

    std::optional<int> signal;
    while (!(signal = signals.take())) {
      std::vector<io::Pollable> items;
      if (agent) {
        print_unless_reader_is_gone(agent->take_output());
        say(agent->take_warnings());
        value_or_throw(agent->keep_running());
        items = agent->pollables();
      }
      items.insert(items.end(), {{.fd = signals.fd()}, {.fd = STDIN_FILENO}});
      io::poll(items, Seconds{60});
      if (items.back().readable && stdin_has_closed()) break;
    }
    // Stdin has closed, so the parent may be dead, and nobody could send the second signal that
    // skips a long grace period. Closing the agent's stdin makes it use a short one.
    if (agent && !signal) agent->close_stdin();
    if (agent) agent->stop(signals, print_unless_reader_is_gone);
    return signal ? kExitSignalBase + *signal : kExitSuccess;
  }

 private:
  std::string folder_ = kDefaultFolder;
  std::optional<std::string> only_;
  HostArguments host_;
  bool show_output_ = false;
};

const Registration<LocalCommand> kLocalCommand{"local"};

}  // namespace
}  // namespace tunemq::cli
