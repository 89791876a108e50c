/// `tunemq autoscale` polls the broker, and carries out what cli/scaling/autoscaler.hpp decides.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <thread>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/scaling/autoscaler.hpp"
#include "io/clock.hpp"
#include "io/log.hpp"
#include "io/process/process.hpp"
#include "schemas/base/quantities.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/command_line.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

constexpr std::string_view kAgentsPlaceholder = "{agents}";
constexpr int kPollsPerRepeat = 12;

class AutoscaleCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Run a command whenever the queue calls for another number of agents");
    arguments.option("--min", "N", min_, "The fewest agents (default: 0)");
    arguments.option("--max", "N", max_, "The most agents; required");
    arguments.option("--label", "KEY=VALUE", labels_,
                     "Count and drain only the agents with this label (default: all agents)");
    arguments.option("--cooldown", "DURATION", cooldown_text_,
                     "How long agents must be spare before they are drained");
    arguments.option("--interval", "DURATION", interval_text_, "How often to ask the broker");
    arguments.option("--timeout", "DURATION", timeout_text_, "How long the command may take");
    broker_.describe(arguments);
    arguments.trailing(command_);
    arguments.examples(
        {"tunemq autoscale --max 8 -- compose/scale.sh {agents}",
         "tunemq autoscale --max 20 -- deploy/slurm/scale.sh {agents} deploy/slurm/agent.sbatch"});
  }

  Result<int> run() override {
    Result<> read = read_limits();
    if (read) read = read_durations();
    if (read) read = read_labels();
    if (read) read = check_command();
    if (!read) return read.failure();

    const BrokerConnection connection = broker_.connect();
    if (const auto hello = connection.client.hello(); hello.role != Role::admin) {
      return invalid("autoscale drains agents, which takes a key with the role admin");
    }
    Autoscaler autoscaler{rules_};
    while (true) {
      try {
        poll(connection.client, autoscaler);
      } catch (const Error& error) {
        io::log_warning(fmt::format("leaving the agents as they are: {}", error.what()));
        autoscaler.on_poll_failed();
      }
      std::this_thread::sleep_for(interval_);
    }
  }

 private:
  Result<> read_limits() {
    if (!max_) return invalid("how many agents at most? Pass --max N");
    rules_.min = min_.value_or(0);
    rules_.max = *max_;
    if (rules_.min < 0 || rules_.max < std::max<std::int64_t>(rules_.min, 1)) {
      return invalid(
          fmt::format("--max must be at least 1, and --min from 0 to --max; got --min {} --max {}",
                      rules_.min, rules_.max));
    }
    return {};
  }

  static Result<> read_duration(std::string_view flag, const std::string& text, Seconds& target) {
    const auto duration = parse_duration(text);
    if (!duration) return invalid(fmt::format("{}: {}", flag, duration.failure().message));
    if (*duration == Seconds{}) return invalid(fmt::format("{} must be above 0", flag));
    target = *duration;
    return {};
  }

  Result<> read_durations() {
    Result<> read = read_duration("--cooldown", cooldown_text_, rules_.cooldown);
    if (read) read = read_duration("--interval", interval_text_, interval_);
    if (read) read = read_duration("--timeout", timeout_text_, timeout_);
    rules_.retry = interval_;
    rules_.repeat = kPollsPerRepeat * interval_;
    return read;
  }

  Result<> read_labels() {
    for (const std::string& label : labels_) {
      const std::size_t equals = label.find('=');
      if (equals == 0 || equals == std::string::npos) {
        return invalid(fmt::format("--label takes KEY=VALUE, such as pool=gpu; got '{}'", label));
      }
      rules_.labels[label.substr(0, equals)] = label.substr(equals + 1);
    }
    return {};
  }

  [[nodiscard]] Result<> check_command() const {
    if (join(command_, " ").find(kAgentsPlaceholder) == std::string::npos) {
      return invalid("after --, give a command with {agents} where the number of agents goes");
    }
    if (!io::find_program(command_.front())) {
      return invalid(fmt::format("there is no program '{}' to run", command_.front()));
    }
    return {};
  }

  void poll(const Client& client, Autoscaler& autoscaler) {
    const std::vector<AgentRecord> agents = client.agents();
    const std::vector<ExperimentDemand> demand = client.demand();
    const ScalingStep step = autoscaler.on_poll(agents, demand, io::monotonic_time());

    for (const std::string& experiment : step.unfit) {
      if (std::ranges::count(unfit_, experiment) > 0) continue;
      io::log_warning(fmt::format("starting no agent for '{}': these agents cannot run its trials",
                                  experiment));
    }
    unfit_ = step.unfit;
    for (const std::string& agent : step.drain) drain(client, agent);
    if (step.agents) {
      const Result<> ran = run_command(*step.agents);
      if (!ran) io::log_warning(ran.failure().message + "; it will be tried again");
      autoscaler.on_command_ended(static_cast<bool>(ran), io::monotonic_time());
    }
  }

  static void drain(const Client& client, const std::string& agent) {
    try {
      client.drain(agent);
      io::log_info("draining " + agent);
    } catch (const NotFoundError&) {
      io::log_info(agent + " has left by itself");
    }
  }

  [[nodiscard]] Result<> run_command(std::int64_t agents) const {
    io::Launch launch{.argv = command_,
                      .descriptors = {-1, STDOUT_FILENO, STDERR_FILENO, -1},
                      .dies_with_parent = true};
    for (std::string& word : launch.argv)
      boost::replace_all(word, kAgentsPlaceholder, std::to_string(agents));
    io::log_info(fmt::format("{} wanted: {}", counted(agents, "agent"), quote_words(launch.argv)));

    auto child = io::Child::spawn(launch);
    if (!child) return child.failure();
    const std::optional<io::ExitStatus> status = child->wait(timeout_);
    if (!status) return invalid("the command was killed after " + format_duration(timeout_));
    if (!status->succeeded()) return invalid("the command ended with " + status->describe());
    return {};
  }

  BrokerArguments broker_;
  std::optional<std::int64_t> min_;
  std::optional<std::int64_t> max_;
  std::vector<std::string> labels_;
  std::string cooldown_text_ = "2m";
  std::string interval_text_ = "5s";
  std::string timeout_text_ = "10m";
  std::vector<std::string> command_;

  ScalingRules rules_;
  Seconds interval_{};
  Seconds timeout_{};
  std::vector<std::string> unfit_;  ///< Those that were warned of.
};

const Registration<AutoscaleCommand> kAutoscaleCommand{"autoscale"};

}  // namespace
}  // namespace tunemq::cli
