#include "broker/core/scheduling/placement.hpp"

#include <algorithm>

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/experiments/trials.hpp"
#include "broker/core/scheduling/rooms.hpp"
#include "broker/core/scheduling/sampling.hpp"

namespace tunemq::broker {
namespace {

/// Trials that no agent can run, past which an experiment stops drawing others.
constexpr std::int64_t kMostPassedOver = 256;
/// Trials are lined up on agents only if they are so short that a round trip to the broker
/// matters, and enough have run to know.
constexpr Seconds kShortTrial{0.05};
constexpr std::int64_t kTrialsToKnowLength = 16;

/// An experiment's standing within one round.
struct Claimant {
  Loaded* experiment = nullptr;
  Demand use;              ///< What it runs, and the room kept for its samples.
  TrialNumber cursor = 0;  ///< Waiting trials below this were dealt with.
  std::int64_t passed_over = 0;
  std::int64_t samples = 0;  ///< Slots that wait for the sampler.
  bool queues = false;
};

/// Whether no result can change which trials should run next.
bool may_queue(const Loaded& experiment) {
  const Spec& spec = *experiment.spec;
  const StopRules& stop = spec.stop;
  return !experiment.plan.learns && !experiment.plan.concurrency && !spec.early_stopping &&
         !spec.fail_fast && !stop.failures && !stop.target && !stop.plateau &&
         has_fixed_needs(spec) && spec.workers.number <= 1 &&
         experiment.count(TrialState::completed) >= kTrialsToKnowLength &&
         experiment.recent_length < kShortTrial;
}

class Round {
 public:
  explicit Round(State& state) : state_(state), rooms_(state) {
    for (const auto& [id, agent] : state.agents) {
      fleet_.cpus += agent.size.cpus;
      fleet_.gpus += agent.size.gpus;
      fleet_.xpus += agent.size.xpus;
    }
  }

  void serve_all(std::vector<Claimant>& claimants) {
    std::vector<Claimant*> hungry;
    hungry.reserve(claimants.size());
    for (Claimant& claimant : claimants) hungry.push_back(&claimant);
    while (!hungry.empty()) {
      const auto next = std::ranges::min_element(hungry, {}, [&](const Claimant* claimant) {
        const Loaded& experiment = *claimant->experiment;
        return std::tuple(-experiment.spec->priority, share(claimant->use), experiment.last_placed);
      });
      if (!serve(**next)) hungry.erase(next);
    }
  }

 private:
  /// Its largest part of any kind of resource.
  [[nodiscard]] double share(const Demand& use) const {
    const auto part = [](Amount some, Amount all) {
      return all == Amount{} ? 0 : some.number() / all.number();
    };
    return std::max(
        {part(use.cpus, fleet_.cpus), part(use.gpus, fleet_.gpus), part(use.xpus, fleet_.xpus)});
  }

  /// Gives the claimant one slot, and says whether it may want another.
  bool serve(Claimant& claimant) {
    const Loaded& experiment = *claimant.experiment;
    const std::optional<std::int64_t> limit = experiment.plan.concurrency;
    if (limit && std::ssize(experiment.running) + claimant.samples >= *limit) return false;
    const auto waiting = experiment.waiting.lower_bound(claimant.cursor);
    return waiting != experiment.waiting.end() ? serve_waiting(claimant, *waiting)
                                               : serve_new(claimant);
  }

  bool serve_waiting(Claimant& claimant, TrialNumber number) {
    Loaded& experiment = *claimant.experiment;
    const auto needs = needs_of(state_, experiment, &experiment.trial(number).params);
    if (!needs) {
      record(state_, experiment, event::AttemptPlaced{number});
      conclude(state_, experiment, number,
               {Ending::failed, TrialError{ErrorKind::launch, "", needs.failure().message}});
      return true;
    }
    if (const auto slot = find_slot(claimant, *needs)) {
      start(experiment, number, needs->demand, *slot);
      return true;
    }
    if (is_possible(experiment, *needs)) {
      rooms_.hold(experiment, *needs);
      return false;
    }
    claimant.cursor = number + 1;
    return !has_fixed_needs(*experiment.spec) && ++claimant.passed_over < kMostPassedOver;
  }

  bool serve_new(Claimant& claimant) {
    Loaded& experiment = *claimant.experiment;
    const Spec& spec = *experiment.spec;
    const std::optional<search::Promotion> promotion = experiment.policy->promote_early();
    const bool drawable =
        claimant.samples / spec.repeats < sets_wanted(experiment, state_.now.unix_time) &&
        (claimant.samples == 0 || has_fixed_needs(spec));
    if (!promotion && !drawable) return false;

    const auto needs = needs_of(state_, experiment,
                                promotion ? &experiment.trial(promotion->trial).params : nullptr);
    const auto slot = needs ? find_slot(claimant, *needs) : std::nullopt;
    if (slot && promotion) {
      promote(state_, experiment, *promotion);
      start(experiment, promotion->trial, needs->demand, *slot);
      return true;
    }
    if (slot) {
      ++claimant.samples;
      return true;
    }
    if (needs && is_possible(experiment, *needs)) rooms_.hold(experiment, *needs);
    // With no result outstanding, drawing now loses nothing, and gives users a trial that says
    // why it waits.
    if (claimant.samples == 0 && experiment.finished() == std::ssize(experiment.trials)) {
      claimant.samples = 1;
    }
    return false;
  }

  struct Slot {
    std::vector<const Agent*> agents;
    bool queued = false;
  };

  std::optional<Slot> find_slot(Claimant& claimant, const Needs& needs) {
    std::optional<Slot> slot;
    if (auto agents = rooms_.take(*claimant.experiment, needs)) {
      slot = Slot{*std::move(agents)};
    } else if (const Agent* agent =
                   claimant.queues ? rooms_.queue(*claimant.experiment, needs.demand) : nullptr) {
      slot = Slot{{agent}, true};
    }
    for (std::int64_t worker = 0; slot && worker < needs.workers; ++worker) {
      claimant.use.cpus += needs.demand.cpus;
      claimant.use.gpus += needs.demand.gpus;
      claimant.use.xpus += needs.demand.xpus;
    }
    return slot;
  }

  [[nodiscard]] bool is_possible(const Experiment& experiment, const Needs& needs) const {
    return count_fits(state_, experiment, needs.demand, needs.workers) == needs.workers;
  }

  void start(Loaded& experiment, TrialNumber number, const Demand& demand, const Slot& slot) {
    event::AttemptPlaced attempt{.trial = number,
                                 .demand = demand,
                                 .budget = experiment.policy->budget(number),
                                 .pauses = experiment.policy->pauses(number),
                                 .queued = slot.queued};
    for (const Agent* agent : slot.agents) {
      attempt.workers.push_back(
          {WorkerId{state_.new_id()}, agent->status.agent, agent->status.inventory.name});
    }
    record(state_, experiment, std::move(attempt));
    experiment.last_placed = ++state_.counter;
  }

  State& state_;
  Rooms rooms_;
  Demand fleet_{.cpus = {}};
};

/// Hands waiting trials to the clients that have asked, and returns how many still wait.
std::int64_t serve_asks(State& state, Loaded& experiment) {
  const std::optional<std::int64_t> limit = experiment.spec->concurrency;
  while (!experiment.asks.empty() && !experiment.waiting.empty()) {
    if (limit && std::ssize(experiment.running) >= *limit) return 0;
    const TrialNumber number = *experiment.waiting.begin();
    record(state, experiment,
           event::AttemptPlaced{.trial = number,
                                .budget = experiment.policy->budget(number),
                                .key = experiment.asks.front()});
    experiment.asks.pop_front();
  }
  return std::ssize(experiment.asks);
}

}  // namespace

std::vector<SampleRequest> place(State& state) {
  std::vector<SampleRequest> requests;
  const auto ask_sampler = [&](Loaded& experiment, std::int64_t trials) {
    const std::int64_t repeats = experiment.spec->repeats;
    if (auto request = request_samples(state, experiment, (trials + repeats - 1) / repeats)) {
      requests.push_back(*std::move(request));
    }
  };

  std::vector<Claimant> claimants;
  for (auto& [id, experiment] : state.loaded) {
    if (experiment.state != ExperimentState::running) continue;
    if (experiment.spec->runs_on_agents()) {
      claimants.push_back({&experiment, experiment.in_use});
    } else {
      ask_sampler(experiment, serve_asks(state, experiment));
    }
  }
  if (claimants.empty()) return requests;
  // A queue would stand in the way of other experiments' shares.
  if (claimants.size() == 1) claimants.front().queues = may_queue(*claimants.front().experiment);
  Round{state}.serve_all(claimants);
  for (const Claimant& claimant : claimants) ask_sampler(*claimant.experiment, claimant.samples);
  return requests;
}

}  // namespace tunemq::broker
