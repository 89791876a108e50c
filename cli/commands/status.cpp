/// `status`, `list` and `agents`: how things stand now.

#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kRunningShown = 20;

class ShowStatus final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Show an experiment's progress, its best trial, and why trials wait");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq status", "tunemq status digits --json"});
  }

  int run_on(const Experiment& experiment) override {
    const ExperimentStatus status = experiment.status();
    if (json_) {
      print_json(to_value(status));
      return kExitSuccess;
    }
    const Spec spec = experiment.spec();
    std::vector<Row> rows{
        {"Experiment", status.name},
        {"State",
         std::string(name_of(status.state)) + (status.reason ? ": " + *status.reason : "")},
        {"Search", status.search + (spec.seed ? ", seed " + std::to_string(*spec.seed) : "")},
        {"Trials", describe_progress(status) + " (" + describe_counts(status) + ")"},
        {"Time", format_duration(status.seconds)}};
    if (status.seconds_left && !is_finished(status.state)) {
      rows.back().back() += ", about " + format_duration(*status.seconds_left) + " left";
    }
    if (status.best) rows.push_back({"Best", describe_trial(spec, *status.best)});
    if (count_of(status, TrialState::failed) > 0) {
      rows.push_back({"Errors", "see " + broker_.suggest({"errors", status.name})});
    }
    if (status.waiting) rows.push_back({"Waiting", *status.waiting});
    for (const std::string& hint : status.hints) rows.push_back({"Hint", hint});
    if (!status.running.empty()) rows.push_back({"Running"});
    print(align(std::move(rows)));
    print(running_lines(spec, status, kRunningShown));
    return kExitSuccess;
  }

  bool json_ = false;
};

class ListExperiments final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("List the experiments");
    arguments.flag("--json", json_, "Print JSON");
    broker_.describe(arguments);
    arguments.examples({"tunemq list", "tunemq list --broker tcp://broker:7700 --json"});
  }

  Result<int> run() override {
    const auto experiments = broker_.connect().client.experiments();
    if (json_) {
      print_json(to_value(experiments));
    } else if (experiments.empty()) {
      say("There are no experiments.");
    } else {
      std::vector<Row> rows{
          {"name", "state", "trials", "running", "failed", "best", "created", "waiting"}};
      for (const ExperimentStatus& status : experiments) rows.push_back(row_of(status));
      print(align(std::move(rows), 1));
    }
    return kExitSuccess;
  }

 private:
  static Row row_of(const ExperimentStatus& status) {
    const auto age = std::chrono::round<std::chrono::seconds>(io::unix_time() - status.created);
    return {status.name,
            std::string(name_of(status.state)),
            describe_progress(status),
            std::to_string(count_of(status, TrialState::running)),
            std::to_string(count_of(status, TrialState::failed)),
            status.best && status.best->score ? format_number(*status.best->score) : "",
            format_duration(std::max<Seconds>(age, Seconds{0})) + " ago",
            status.running.empty() ? status.waiting.value_or("") : ""};
  }

  BrokerArguments broker_;
  bool json_ = false;
};

class ListAgents final : public Command {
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
      std::vector<Row> rows{{"name", "host", "running", "cpus", "gpus", "xpus", "memory",
                             "resources", "labels", "note"}};
      for (const AgentRecord& agent : agents) rows.push_back(row_of(agent));
      print(align(std::move(rows), 1));
    }
    return kExitSuccess;
  }

 private:
  static std::string in_use(Amount all, Amount free) {
    if (all == Amount{}) return "";
    return format_number((all - free).number()) + "/" + format_number(all.number());
  }

  static Row row_of(const AgentRecord& agent) {
    const Capacity& all = agent.inventory.capacity;
    std::vector<std::string> custom;
    for (const auto& [name, amount] : all.custom) {
      const auto free = agent.free.custom.find(name);
      custom.push_back(name + "=" +
                       in_use(amount, free == agent.free.custom.end() ? Amount{} : free->second));
    }
    std::vector<std::string> labels;
    labels.reserve(agent.inventory.labels.size());
    for (const auto& [key, value] : agent.inventory.labels) labels.push_back(key + "=" + value);
    return {agent.inventory.name,
            agent.inventory.host,
            std::to_string(agent.running.size()),
            in_use(total(all.cpus), total(agent.free.cpus)),
            in_use(total(all.gpus), total(agent.free.gpus)),
            in_use(total(all.xpus), total(agent.free.xpus)),
            format_size(all.memory - agent.free.memory) + "/" + format_size(all.memory),
            join(custom, " "),
            join(labels, " "),
            agent.draining ? "draining" : agent.note.value_or("")};
  }

  BrokerArguments broker_;
  bool json_ = false;
};

const Registration<ShowStatus> kStatus{"status"};
const Registration<ListExperiments> kList{"list"};
const Registration<ListAgents> kAgents{"agents"};

}  // namespace
}  // namespace tunemq::cli
