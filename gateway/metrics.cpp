#include "gateway/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::gateway {
namespace {

using Labels = std::vector<std::pair<std::string_view, std::string>>;

std::string escape_label(std::string_view value) {
  std::string text;
  while (!value.empty()) {
    const utf8::Character character = utf8::take_character(value);
    if (character.code == '\\' || character.code == '"' || character.code == '\n') text += '\\';
    // One byte that is not UTF-8 would fail the whole scrape.
    const std::string_view bytes = character.valid ? character.bytes : "\uFFFD";
    text += character.code == '\n' ? "n" : bytes;
  }
  return text;
}

class PrometheusText {
 public:
  /// Starts a metric; all its samples follow.
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = "tunemq_" + std::string(name);
    text_.append(fmt::format("# HELP {} ", name_)).append(help).append("\n");
    text_.append(fmt::format("# TYPE {} ", name_)).append(type).append("\n");
  }

  void sample(const Labels& labels, const Value& number, std::string_view suffix = "") {
    std::vector<std::string> pairs;
    for (const auto& [key, value] : labels) {
      pairs.push_back(fmt::format("{}=\"{}\"", key, escape_label(value)));
    }
    std::string series = name_ + std::string(suffix);
    if (!pairs.empty()) series += fmt::format("{{{}}}", join(pairs, ","));
    // Agents may share a name, and Prometheus refuses a series that comes twice.
    if (written_.insert(series).second) text_ += fmt::format("{} {}\n", series, to_json(number));
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
  std::set<std::string> written_;
};

/// Trials that wait, and those that are planned but have no parameters yet.
std::int64_t queue_depth(const ExperimentStatus& status) {
  if (is_finished(status.state)) return 0;
  std::int64_t created = 0;
  for (const auto& [state, count] : status.counts) created += count;
  const auto waiting = status.counts.find("waiting");
  return std::max<std::int64_t>(0, status.trials.value_or(created) - created) +
         (waiting == status.counts.end() ? 0 : waiting->second);
}

void write_experiments(PrometheusText& out, const std::vector<ExperimentStatus>& all) {
  out.family("experiments", "gauge", "Experiments in each state.");
  for (const std::string_view state : enum_names(ExperimentState{})) {
    out.sample(
        {{"state", std::string(state)}},
        std::ranges::count(all, enum_named<ExperimentState>(state), &ExperimentStatus::state));
  }
  out.family("trials", "gauge", "Trials in each state.");
  for (const ExperimentStatus& status : all) {
    for (const auto& [state, count] : status.counts) {
      out.sample({{"experiment", status.name}, {"state", state}}, count);
    }
  }
  out.family("queue_depth", "gauge", "Trials that have yet to start.");
  for (const auto& status : all) out.sample({{"experiment", status.name}}, queue_depth(status));
  out.family("best_score", "gauge", "The score of the best trial.");
  for (const ExperimentStatus& status : all) {
    if (!status.best || !status.best->score) continue;
    out.sample({{"experiment", status.name}},
               status.best->mean_score.value_or(*status.best->score));
  }
}

std::map<std::string, double> amounts_of(const Capacity& capacity) {
  std::map<std::string, double> amounts{{"cpus", total(capacity.cpus).number()},
                                        {"gpus", total(capacity.gpus).number()},
                                        {"xpus", total(capacity.xpus).number()},
                                        {"memory_bytes", static_cast<double>(capacity.memory)}};
  for (const auto& [name, amount] : capacity.custom) amounts["custom." + name] = amount.number();
  return amounts;
}

void write_devices(PrometheusText& out, const AgentRecord& agent, const std::string& kind,
                   const std::vector<std::string>& ids, Shares Capacity::* shares) {
  const Shares& all = agent.inventory.capacity.*shares;
  const Shares& free = agent.free.*shares;
  for (std::size_t index = 0; index < std::min({ids.size(), all.size(), free.size()}); ++index) {
    out.sample({{"agent", agent.inventory.name}, {"kind", kind}, {"device", ids[index]}},
               (all[index] - free[index]).number());
  }
}

void write_agents(PrometheusText& out, const std::vector<AgentRecord>& agents) {
  out.family("agents", "gauge", "Agents that are connected.");
  out.sample({}, agents.size());
  out.family("agent_capacity", "gauge", "What each agent has of each resource.");
  for (const AgentRecord& agent : agents) {
    for (const auto& [resource, amount] : amounts_of(agent.inventory.capacity)) {
      out.sample({{"agent", agent.inventory.name}, {"resource", resource}}, amount);
    }
  }
  out.family("agent_reserved", "gauge", "What is reserved of each agent's resources.");
  for (const AgentRecord& agent : agents) {
    auto free = amounts_of(agent.free);
    for (const auto& [resource, amount] : amounts_of(agent.inventory.capacity)) {
      out.sample({{"agent", agent.inventory.name}, {"resource", resource}},
                 amount - free[resource]);
    }
  }
  out.family("device_reserved_ratio", "gauge", "The reserved part of each GPU and XPU.");
  for (const AgentRecord& agent : agents) {
    write_devices(out, agent, "gpu", agent.inventory.ids.gpus, &Capacity::gpus);
    write_devices(out, agent, "xpu", agent.inventory.ids.xpus, &Capacity::xpus);
  }
}

void write_histogram(PrometheusText& out, std::string_view name, std::string_view help,
                     const request::Histogram& histogram) {
  out.family(name, "histogram", help);
  std::int64_t count = 0;
  for (std::size_t index = 0; index < histogram.counts.size(); ++index) {
    count += histogram.counts[index];
    if (index >= histogram.bounds.size()) continue;
    out.sample({{"le", format_number(histogram.bounds[index])}}, count, "_bucket");
  }
  out.sample({{"le", "+Inf"}}, count, "_bucket");
  out.sample({}, histogram.sum.count(), "_sum");
  out.sample({}, count, "_count");
}

PrometheusText start_metrics(bool broker_up) {
  PrometheusText out;
  out.family("broker_up", "gauge", "Whether a broker answers.");
  out.sample({}, broker_up ? 1 : 0);
  return out;
}

}  // namespace

std::string prometheus_metrics(const Client& client) {
  try {
    PrometheusText out = start_metrics(true);
    write_experiments(out, client.experiments());
    write_agents(out, client.agents());
    const auto latencies = client.latencies();
    write_histogram(out, "commit_seconds", "Time for one write to Redis.", latencies.commit);
    write_histogram(out, "dispatch_seconds",
                    "Time from reading input to sending the assignments that it caused.",
                    latencies.dispatch);
    return out.text();
  } catch (const UnreachableError&) {
    return start_metrics(false).text();
  }
}

}  // namespace tunemq::gateway
