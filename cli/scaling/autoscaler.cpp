#include "cli/scaling/autoscaler.hpp"

#include <algorithm>
#include <cmath>

namespace tunemq::cli {
namespace {

/// Ends the count for a worker that reserves nothing.
constexpr std::int64_t kMostWorkersPerAgent = 10'000;
/// Keeps a sum such as nine ninths from being rounded up to 2.
constexpr double kRoundingSlack = 1e-9;
/// After this long, an experiment that the agents could not run gets another try.
constexpr Seconds kGiveUpFor{3600};

bool has_labels(const std::map<std::string, std::string>& has,
                const std::map<std::string, std::string>& wanted) {
  return std::ranges::includes(has, wanted);
}

}  // namespace

ScalingStep Autoscaler::on_poll(const std::vector<AgentRecord>& agents,
                                const std::vector<ExperimentDemand>& demand, Seconds now) {
  const Pool pool = find_pool(agents);
  if (!pool.kinds.empty()) kinds_ = pool.kinds;
  std::erase_if(given_up_at_, [&](const auto& entry) { return now - entry.second >= kGiveUpFor; });
  ScalingStep step;
  const std::int64_t size = smooth(agents_needed(demand, pool, step.unfit), pool, now);

  for (const AgentRecord* agent : pool.active) {
    if (std::ssize(pool.active) - std::ssize(step.drain) <= size) break;
    step.drain.push_back(agent->inventory.name);
  }
  if (size == 0 && !step.drain.empty()) {
    for (const ExperimentDemand& experiment : demand) {
      if (experiment.unplaceable > 0) given_up_at_[experiment.experiment] = now;
    }
  }
  // The idle ones exit at once. A command that ran meanwhile would replace them.
  if (!step.drain.empty()) return step;

  const std::int64_t number = number_for_engine(size, pool);
  const Seconds waited = now - command_ended_;
  const bool some_are_missing = std::ssize(pool.active) + pool.draining < number;
  const bool is_due = backoff_ ? waited >= *backoff_
                               : number != asked_ || (some_are_missing && waited >= rules_.repeat);
  if (is_due) step.agents = asked_ = number;
  return step;
}

void Autoscaler::on_command_ended(bool succeeded, Seconds now) {
  command_ended_ = now;
  if (succeeded) {
    backoff_.reset();
  } else {
    backoff_ = backoff_ ? std::min(2 * *backoff_, rules_.repeat) : rules_.retry;
  }
}

Autoscaler::Pool Autoscaler::find_pool(const std::vector<AgentRecord>& agents) const {
  Pool pool;
  for (const AgentRecord& agent : agents) {
    const Inventory& has = agent.inventory;
    const bool is_member = !has.experiment && has_labels(has.labels, rules_.labels);
    if (is_member) {
      AgentKind kind{has.capacity, has.labels};
      // Agents that share a host each show a part of its cores, but any of them can use them all.
      std::ranges::fill(kind.capacity.cpus, Amount::whole(1));
      if (std::ranges::count(pool.kinds, kind) == 0) pool.kinds.push_back(std::move(kind));
    }
    if (is_member && !agent.draining) {
      pool.active.push_back(&agent);
      continue;
    }
    if (is_member) ++pool.draining;
    for (const RunningWorker& worker : agent.running) ++pool.elsewhere[worker.experiment];
  }
  std::ranges::stable_sort(pool.active, {},
                           [](const AgentRecord* agent) { return agent->running.size(); });
  return pool;
}

std::int64_t Autoscaler::workers_per_agent(const ExperimentDemand& experiment) const {
  std::int64_t most = 0;
  for (const AgentKind& kind : kinds_) {
    if (!has_labels(kind.labels, experiment.labels)) continue;
    Capacity free = kind.capacity;
    std::int64_t count = 0;
    while (count < kMostWorkersPerAgent && take(free, experiment.each)) ++count;
    most = std::max(most, count);
  }
  return most;
}

std::int64_t Autoscaler::agents_needed(const std::vector<ExperimentDemand>& demand,
                                       const Pool& pool, std::vector<std::string>& unfit) const {
  double agents = 0;
  for (const ExperimentDemand& experiment : demand) {
    std::int64_t running = experiment.running * experiment.workers;
    if (const auto other = pool.elsewhere.find(experiment.experiment);
        other != pool.elsewhere.end()) {
      running = std::max<std::int64_t>(running - other->second, 0);
    }
    // What no connected agent can run may be just what an empty pool is for.
    const bool is_empty = pool.active.empty();
    const std::int64_t waiting = experiment.runnable + (is_empty ? experiment.unplaceable : 0);
    const std::int64_t workers = running + (waiting * experiment.workers);
    if (workers == 0) continue;
    // The first agent shows how much one of them can run.
    if (kinds_.empty()) return 1;
    const bool is_given_up = is_empty && given_up_at_.contains(experiment.experiment);
    if (const std::int64_t each = is_given_up ? 0 : workers_per_agent(experiment); each > 0) {
      agents += static_cast<double>(workers) / static_cast<double>(each);
    } else {
      unfit.push_back(experiment.experiment);
    }
  }
  return static_cast<std::int64_t>(std::ceil(agents - kRoundingSlack));
}

std::int64_t Autoscaler::smooth(std::int64_t needed, const Pool& pool, Seconds now) {
  const auto note = [&](std::int64_t size) {
    needed_at_[std::clamp(size, rules_.min, rules_.max)] = now;
  };
  if (restarts_cooldown_) {
    for (auto& [size, time] : needed_at_) time = now;
    note(std::ssize(pool.active));
    restarts_cooldown_ = false;
  }
  std::erase_if(needed_at_,
                [&](const auto& entry) { return now - entry.second >= rules_.cooldown; });
  note(needed);
  return needed_at_.rbegin()->first;
}

std::int64_t Autoscaler::number_for_engine(std::int64_t size, const Pool& pool) const {
  const std::int64_t active = std::ssize(pool.active);
  const std::int64_t connected = active + pool.draining;
  // Draining agents keep their places, so those that take over from them come on top.
  if (active < size) return std::max(connected, std::min(size + pool.draining, rules_.max));
  // An agent that came unasked, and is now draining, must not make the engine start another.
  return std::max(size, std::min(connected, asked_.value_or(connected)));
}

}  // namespace tunemq::cli
