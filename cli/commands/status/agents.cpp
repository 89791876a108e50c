/// `tunemq agents` prints a row for each connected agent.

#include <fmt/format.h>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class AgentsCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("List the agents, with what they have and how much of it is in use");
    arguments.flag("--json", json_, "Print JSON");
    broker_.describe(arguments);
    arguments.examples({"tunemq agents --broker tcp://broker:7700"});
  }

  Result<int> run() override {
    const auto agents = broker_.connect().client.agents();
    if (json_) {
      print_json(to_value(agents));
    } else if (agents.empty()) {
      say("No agent is connected.");
    } else {
      std::vector<Row> rows;
      rows.reserve(agents.size());
      for (const AgentRecord& agent : agents) rows.push_back(row_of(agent));
      print_table({"name", "host", "version", "running", "cpus", "gpus", "xpus", "memory",
                   "resources", "labels", "note"},
                  rows);
      for (const AgentRecord& agent : agents) print(set_aside_lines(agent.set_aside));
    }
    return kExitSuccess;
  }

 private:
  static std::string describe_usage(Amount all, Amount free) {
    if (all == Amount{}) return "";
    return format_number((all - free).number()) + "/" + format_number(all.number());
  }

  static std::string note_on(const AgentRecord& agent) {
    if (agent.draining) return "draining";
    return agent.note.value_or(agent.set_aside.empty() ? "" : "set aside");
  }

  static Row row_of(const AgentRecord& agent) {
    const Capacity& all = agent.inventory.capacity;
    std::vector<std::string> custom;
    for (const auto& [name, amount] : all.custom) {
      const auto free = agent.free.custom.find(name);
      custom.push_back(fmt::format(
          "{}={}", name,
          describe_usage(amount, free == agent.free.custom.end() ? Amount{} : free->second)));
    }
    std::vector<std::string> labels;
    labels.reserve(agent.inventory.labels.size());
    for (const auto& [key, value] : agent.inventory.labels)
      labels.push_back(fmt::format("{}={}", key, value));
    return {agent.inventory.name,
            agent.inventory.host,
            agent.inventory.version.value_or(""),
            std::to_string(agent.running.size()),
            describe_usage(total(all.cpus), total(agent.free.cpus)),
            describe_usage(total(all.gpus), total(agent.free.gpus)),
            describe_usage(total(all.xpus), total(agent.free.xpus)),
            format_size(all.memory - agent.free.memory) + "/" + format_size(all.memory),
            join(custom, " "),
            join(labels, " "),
            note_on(agent)};
  }

  BrokerArguments broker_;
  bool json_ = false;
};

const Registration<AgentsCommand> kAgentsCommand{"agents"};

}  // namespace
}  // namespace tunemq::cli
