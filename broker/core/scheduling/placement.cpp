#include "broker/core/scheduling/placement.hpp"

#include <algorithm>

#include "broker/core/decisions/asking.hpp"
#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "broker/core/scheduling/free_capacity.hpp"
#include "broker/core/scheduling/preemption.hpp"
#include "broker/core/scheduling/sampling.hpp"

namespace tunemq::broker {
namespace {

/// Trials that no agent can run, past which an experiment stops drawing others.
constexpr std::int64_t kMaxPassedOver = 256;
/// Trials are lined up on agents only if they are so short that a round trip to the broker
/// matters, and enough have run to know.
constexpr Seconds kShortTrial{0.05};
constexpr std::int64_t kTrialsToKnowLength = 16;

/// What an experiment, or an owner at one priority, uses of the fleet.
struct Use {
  Demand demand{.cpus = {}};     ///< What it runs, and the room kept for it in this round.
  double share = 0;              ///< Its largest part of any kind of resource.
  std::int64_t last_placed = 0;  ///< Breaks ties between equal shares.
};

/// What one experiment has been given so far in a round of placement.
struct ExperimentShare {
  LoadedExperiment* experiment = nullptr;
  AgentNames held_back;
  Use use;
  Use* owners_use = nullptr;
  TrialNumber cursor = 0;  ///< Waiting trials below this were dealt with.
  std::int64_t passed_over =
      0;                      ///< Waiting trials that no agent can run, or none but one to avoid.
  std::int64_t promised = 0;  ///< Waiting trials for which others are making room.
  std::int64_t samples = 0;   ///< Slots reserved for trials that the sampler has yet to draw.
  bool queues = false;        ///< Its trials may be lined up on busy agents.

  [[nodiscard]] auto turn_order() const {
    return std::tuple(-experiment->spec->priority, owners_use->share, owners_use->last_placed,
                      use.share, use.last_placed);
  }
};

/// Whether no result can change which trials should run next.
bool may_queue(const LoadedExperiment& experiment) {
  const Spec& spec = *experiment.spec;
  const StopRules& stop = spec.stop;
  return !experiment.plan.learns && !experiment.plan.concurrency && !spec.early_stopping &&
         !spec.fail_fast && !stop.failures && !stop.target && !stop.plateau &&
         has_fixed_needs(spec) && spec.workers.number <= 1 &&
         experiment.count(TrialState::completed) >= kTrialsToKnowLength &&
         experiment.recent_run_time < kShortTrial;
}

/// Hands out free capacity, one trial at a time, until no experiment can use more.
class PlacementRound {
 public:
  explicit PlacementRound(State& state) : state_(state), free_(state), preemption_(state) {
    for (const auto& [id, agent] : state.agents) {
      fleet_.cpus += agent.totals.cpus;
      fleet_.gpus += agent.totals.gpus;
      fleet_.xpus += agent.totals.xpus;
    }
  }

  void serve_all(std::vector<ExperimentShare>& shares) {
    std::vector<ExperimentShare*> wanting;
    wanting.reserve(shares.size());
    for (ExperimentShare& share : shares) {
      const LoadedExperiment& experiment = *share.experiment;
      share.owners_use = &owners_[{experiment.owner.value_or(""), experiment.spec->priority}];
      add_use(share, experiment.in_use, 1, experiment.last_placed);
      anyone_preempts_ |= experiment.spec->preempt;
      wanting.push_back(&share);
    }
    while (!wanting.empty()) {
      const auto next = std::ranges::min_element(wanting, {}, &ExperimentShare::turn_order);
      if (!serve(**next)) wanting.erase(next);
    }
  }

 private:
  void add_use(ExperimentShare& share, const Demand& each, std::int64_t workers,
               std::int64_t placed) const {
    const auto part = [](Amount some, Amount all) {
      return all == Amount{} ? 0 : some.number() / all.number();
    };
    for (Use* use : {&share.use, share.owners_use}) {
      Demand& sum = use->demand;
      sum.cpus.units += workers * each.cpus.units;
      sum.gpus.units += workers * each.gpus.units;
      sum.xpus.units += workers * each.xpus.units;
      use->share = std::max(
          {part(sum.cpus, fleet_.cpus), part(sum.gpus, fleet_.gpus), part(sum.xpus, fleet_.xpus)});
      use->last_placed = std::max(use->last_placed, placed);
    }
  }

  /// Gives the experiment one slot, and says whether it may want another.
  bool serve(ExperimentShare& share) {
    const LoadedExperiment& experiment = *share.experiment;
    const std::optional<std::int64_t> limit = experiment.plan.concurrency;
    if (limit && std::ssize(experiment.running) + share.promised + share.samples >= *limit)
      return false;
    const auto waiting = experiment.waiting.lower_bound(share.cursor);
    return waiting != experiment.waiting.end() ? serve_waiting(share, *waiting) : serve_new(share);
  }

  bool serve_waiting(ExperimentShare& share, TrialNumber number) {
    LoadedExperiment& experiment = *share.experiment;
    const Trial& trial = experiment.trial(number);
    const std::optional<Params> amended = params_for_present_space(experiment, trial);
    const auto needs = needs_of(state_, experiment, amended ? &*amended : &trial.params);
    if (!needs) {
      record(state_, experiment, event::AttemptPlaced{number});
      end_attempt(state_, experiment, number,
                  {Ending::failed, TrialError{ErrorKind::launch, "", needs.failure().message}});
      return true;
    }
    const Candidates candidates{experiment, share.held_back,
                                agent_to_avoid(state_, experiment, trial, needs->demand)};
    if (const auto reservation = reserve(share, candidates, *needs)) {
      start(experiment, number, needs->demand, *reservation);
      return true;
    }
    share.cursor = number + 1;
    if (!is_possible(experiment, *needs)) {
      return !has_fixed_needs(*experiment.spec) && ++share.passed_over < kMaxPassedOver;
    }
    if (make_room(share, candidates, *needs)) {
      ++share.promised;
      return true;
    }
    free_.hold(candidates, *needs);
    // Other trials may use the agent that this one avoids.
    return candidates.avoided != nullptr && ++share.passed_over < kMaxPassedOver;
  }

  bool serve_new(ExperimentShare& share) {
    LoadedExperiment& experiment = *share.experiment;
    const Spec& spec = *experiment.spec;
    const std::optional<search::Promotion> promotion = experiment.policy->promote_early();
    const bool drawable =
        share.samples / spec.repeats < sets_wanted(experiment, state_.now.unix_time) &&
        (share.samples == 0 || has_fixed_needs(spec));
    if (!promotion && !drawable) return false;

    const auto needs = needs_of(state_, experiment,
                                promotion ? &experiment.trial(promotion->trial).params : nullptr);
    const Candidates candidates{experiment, share.held_back};
    const auto reservation = needs ? reserve(share, candidates, *needs) : std::nullopt;
    if (reservation && promotion) {
      promote(state_, experiment, *promotion);
      start(experiment, promotion->trial, needs->demand, *reservation);
      return true;
    }
    if (reservation) {
      if (anyone_preempts_) {
        for (const Agent* agent : reservation->agents)
          preemption_.note_reserved(*agent, needs->demand);
      }
      ++share.samples;
      return true;
    }
    if (needs && is_possible(experiment, *needs)) {
      if (make_room(share, candidates, *needs)) {
        share.samples += promotion ? 0 : 1;
        return !promotion;
      }
      free_.hold(candidates, *needs);
    }
    // With no result outstanding, drawing now loses nothing, and gives users a trial that says
    // why it waits.
    if (share.samples == 0 && experiment.finished() == std::ssize(experiment.trials)) {
      share.samples = 1;
    }
    return false;
  }

  struct Reservation {
    std::vector<const Agent*> agents;
    bool queued = false;
  };

  std::optional<Reservation> reserve(ExperimentShare& share, const Candidates& candidates,
                                     const Needs& needs) {
    std::optional<Reservation> reservation;
    if (auto agents = free_.take(candidates, needs)) {
      reservation = Reservation{*std::move(agents)};
    } else if (const Agent* agent =
                   share.queues ? free_.queue(candidates, needs.demand) : nullptr) {
      reservation = Reservation{{agent}, true};
    }
    if (reservation) add_use(share, needs.demand, needs.workers, state_.counter + 1);
    return reservation;
  }

  bool make_room(ExperimentShare& share, const Candidates& candidates, const Needs& needs) {
    const auto agents = preemption_.make_room(candidates, needs);
    if (!agents) return false;
    for (const Agent* agent : *agents) free_.hold_on(*agent, needs.demand);
    add_use(share, needs.demand, needs.workers, state_.counter + 1);
    return true;
  }

  [[nodiscard]] bool is_possible(const Experiment& experiment, const Needs& needs) const {
    return count_fits(state_, experiment, needs.demand, needs.workers) == needs.workers;
  }

  void start(LoadedExperiment& experiment, TrialNumber number, const Demand& demand,
             const Reservation& reservation) {
    event::AttemptPlaced attempt{
        .trial = number,
        .demand = demand,
        .budget = experiment.policy->budget(number),
        .pauses = experiment.policy->pauses(number),
        .queued = reservation.queued,
        .params = params_for_present_space(experiment, experiment.trial(number))};
    for (const Agent* agent : reservation.agents) {
      attempt.workers.push_back({WorkerId{state_.new_id()}, agent->status.agent,
                                 agent->status.inventory.name, agent->status.inventory.version});
    }
    record(state_, experiment, std::move(attempt));
    experiment.last_placed = ++state_.counter;
  }

  State& state_;
  FreeCapacity free_;
  Preemption preemption_;
  bool anyone_preempts_ = false;
  std::map<std::pair<std::string, std::int64_t>, Use> owners_;
  Demand fleet_{.cpus = {}};
};

/// Hands waiting trials to the clients that have asked, and returns how many still wait.
std::int64_t serve_asks(State& state, LoadedExperiment& experiment) {
  const std::optional<std::int64_t> limit = experiment.spec->concurrency;
  while (!experiment.asks.empty() && !experiment.waiting.empty()) {
    if (limit && std::ssize(experiment.running) >= *limit) return 0;
    const TrialNumber number = *experiment.waiting.begin();
    record(state, experiment,
           event::AttemptPlaced{
               .trial = number,
               .budget = experiment.policy->budget(number),
               .key = experiment.asks.front().key,
               .holder = experiment.asks.front().holder,
               .params = params_for_present_space(experiment, experiment.trial(number))});
    experiment.asks.pop_front();
  }
  return std::ssize(experiment.asks);
}

}  // namespace

std::vector<SampleRequest> place(State& state) {
  std::vector<SampleRequest> requests;
  const auto ask_sampler = [&](LoadedExperiment& experiment, std::int64_t trials) {
    const std::int64_t repeats = experiment.spec->repeats;
    if (auto request = request_samples(state, experiment, (trials + repeats - 1) / repeats)) {
      requests.push_back(*std::move(request));
    }
  };

  std::vector<ExperimentShare> shares;
  for (auto& [id, experiment] : state.loaded) {
    if (!may_start_trials(state, experiment)) {
      if (is_counting(experiment)) ask_sampler(experiment, 0);
    } else if (experiment.spec->runs_on_agents()) {
      shares.push_back({&experiment, agents_held_back(state, experiment)});
    } else {
      ask_sampler(experiment, serve_asks(state, experiment));
    }
  }
  if (shares.empty()) return requests;
  // A queue would stand in the way of other experiments' shares.
  if (shares.size() == 1) shares.front().queues = may_queue(*shares.front().experiment);
  PlacementRound{state}.serve_all(shares);
  for (const ExperimentShare& share : shares) ask_sampler(*share.experiment, share.samples);
  return requests;
}

}  // namespace tunemq::broker
