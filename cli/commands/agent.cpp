/// `tunemq agent` reads its flags into AgentOptions, and runs the agent of agent/agent.hpp.

#include "agent/agent.hpp"

#include <fmt/format.h>

#include "cli/arguments/host_arguments.hpp"
#include "cli/command.hpp"
#include "io/log.hpp"
#include "io/net/address.hpp"
#include "io/process/process.hpp"
#include "schemas/base/quantities.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"

namespace tunemq::cli {
namespace {

Failure invalid_flag(const std::string& flag, const Failure& failure) {
  return invalid(fmt::format("{}: {}", flag, failure.message));
}

class AgentCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Run the trials that a broker assigns to this machine");
    arguments.examples({"tunemq agent --broker tcp://broker:7700 --key agent.key",
                        "tunemq agent --broker tcp://a:7700,tcp://b:7700 --label disk=ssd",
                        "tunemq agent --gpus 0,1 --pass-env HF_TOKEN --idle-exit 5m"});
    arguments.option("--broker", "ADDR[,ADDR...]", broker_,
                     "The broker and its standbys (default: TUNEMQ_BROKER)");
    arguments.option("--key", "FILE", options_.key_file, "A key file (default: TUNEMQ_KEY)");
    arguments.option("--dir", "DIR", options_.folder,
                     "For trials' folders and the cache (default: under $TMPDIR or /var/tmp)");
    arguments.option("--name", "NAME", options_.name,
                     "Shown in results (default: the host's name and a random suffix)");
    arguments.option("--label", "KEY=VALUE", labels_, "For specs to ask for in resources.labels");
    host_.describe(arguments);
    arguments.option("--pass-env", "NAME", pass_env_,
                     "Pass this variable on to trials; a name may end in *");
    arguments.option("--user", "USER", options_.user, "Run trials as this user; needs root");
    arguments.option("--cache-size", "SIZE", cache_size_,
                     fmt::format("For snapshots that are not in use (default: {})",
                                 format_size(agent::kDefaultCacheBytes)));
    arguments.option("--advertise", "HOST", options_.advertise,
                     "Where a trial's other workers reach this machine (default: the address "
                     "that reaches the broker)");
    arguments.option("--idle-exit", "DURATION", idle_exit_, "Exit after so long with no trial");
    arguments.option("--drain-after", "DURATION", drain_after_,
                     "After so long, take no more trials, and exit once the rest have ended");
    arguments.option("--only", "EXPERIMENT", options_.only,
                     "Take trials of this experiment only; may be repeated");
    arguments.flag("--inherit-env", options_.inherit_env,
                   "Pass the whole environment on to trials, less tunemq's keys and addresses");
    arguments.flag("--show-output", options_.show_output,
                   "Print trials' output too, each line after its trial's number");
    arguments.flag("--log-json", log_json_, "Log one JSON object a line");
    arguments.flag("--attached", options_.attached,
                   "Log warnings only, and exit when stdin closes; for a parent program");
  }

  Result<int> run() override {
    io::configure_log(options_.attached ? io::LogLevel::warning : io::LogLevel::info,
                      log_json_ ? io::LogFormat::json : io::LogFormat::text);
    Result<> result = read_broker();
    if (result) result = read_quantities();
    if (result) result = read_lists();
    if (result) result = agent::run_agent(options_);
    if (!result) return result.failure();
    return kExitSuccess;
  }

 private:
  Result<> read_broker() {
    if (!broker_) broker_ = io::environment_variable("TUNEMQ_BROKER");
    if (!broker_)
      return invalid("which broker? Pass --broker tcp://HOST:PORT or set TUNEMQ_BROKER");
    auto addresses = io::split_addresses(*broker_);
    if (!addresses) return addresses.failure();
    options_.brokers = *std::move(addresses);
    if (!options_.key_file) options_.key_file = io::environment_variable("TUNEMQ_KEY");
    auto access = io::load_client_access(options_.key_file);
    if (!access) return access.failure();
    options_.access = *std::move(access);
    return {};
  }

  Result<> read_quantities() {
    auto host = host_.options();
    if (!host) return host.failure();
    options_.host = *std::move(host);
    if (cache_size_) {
      const auto bytes = parse_size(*cache_size_);
      if (!bytes) return invalid_flag("--cache-size", bytes.failure());
      options_.cache_bytes = *bytes;
    }
    if (idle_exit_) {
      const auto duration = parse_duration(*idle_exit_);
      if (!duration) return invalid_flag("--idle-exit", duration.failure());
      options_.idle_exit = *duration;
    }
    if (drain_after_) {
      const auto duration = parse_duration(*drain_after_);
      if (!duration) return invalid_flag("--drain-after", duration.failure());
      options_.drain_after = *duration;
    }
    return {};
  }

  Result<> read_lists() {
    if (!utf8::is_valid(options_.name.value_or("") + ' ' + join(labels_, " "))) {
      return invalid("--name and --label must be UTF-8 text");
    }
    for (const std::string& label : labels_) {
      const std::size_t equals = label.find('=');
      if (equals == 0 || equals == std::string::npos) {
        return invalid(fmt::format("--label takes KEY=VALUE, such as disk=ssd; got '{}'", label));
      }
      options_.labels[label.substr(0, equals)] = label.substr(equals + 1);
    }
    for (std::string_view names : pass_env_) {
      if (names.find('=') != std::string_view::npos) {
        return invalid("--pass-env takes names; set the value in the agent's environment");
      }
      for (std::size_t end = 0; end != std::string_view::npos; names.remove_prefix(end + 1)) {
        end = names.find(',');
        options_.pass_env.emplace_back(names.substr(0, end));
      }
    }
    return {};
  }

  agent::AgentOptions options_;
  HostArguments host_;
  std::optional<std::string> broker_;
  std::optional<std::string> cache_size_;
  std::optional<std::string> idle_exit_;
  std::optional<std::string> drain_after_;
  std::vector<std::string> labels_;
  std::vector<std::string> pass_env_;
  bool log_json_ = false;
};

const Registration<AgentCommand> kAgentCommand{"agent"};

}  // namespace
}  // namespace tunemq::cli
