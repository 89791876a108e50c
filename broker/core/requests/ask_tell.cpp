/// Ask and tell: a client takes a trial, evaluates it itself, and reports the result.
#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/asking.hpp"
#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/confirmation.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/commands.hpp"
#include "schemas/spec/asked.hpp"
#include "search/space/asking.hpp"
#include "search/space/trial_seed.hpp"

namespace tunemq::broker {
namespace {

Result<LoadedExperiment*> find_study(State& state, const std::string& name) {
  auto found = find_experiment(state, name);
  if (!found || !(*found)->spec->runs_on_agents()) return found;
  return Failure{
      FailureCode::conflict,
      fmt::format("agents run the trials of '{}'; ask and tell need a spec with no command",
                  (*found)->name)};
}

/// Takes back the trials of clients that have died, and returns the holders of which nothing is
/// said.
std::vector<std::string> check_holders(State& state, LoadedExperiment& experiment,
                                       const request::Ask& ask) {
  std::set<std::string> unknown;
  std::vector<TrialNumber> orphans;
  for (const TrialNumber number : experiment.running) {
    const std::optional<std::string>& holder = experiment.trial(number).live->holder;
    if (!ask.holder || !holder || holder == ask.holder) continue;
    const auto alive = ask.alive.find(*holder);
    if (alive == ask.alive.end()) {
      unknown.insert(*holder);
    } else if (!alive->second) {
      orphans.push_back(number);
    }
  }
  for (const TrialNumber number : orphans) interrupt_trial(state, experiment, number);
  return {unknown.begin(), unknown.end()};
}

/// A space that trials define is not used up while one of them may still ask for more, so the
/// client gets a set that may repeat another.
bool create_set_if_space_may_grow(State& state, LoadedExperiment& experiment) {
  const Spec& spec = *experiment.spec;
  const auto budget = search::trial_budget(spec, experiment.plan.method);
  if (experiment.running.empty() || (!spec.params.empty() && experiment.asked.empty()) ||
      experiment.closed || experiment.search_end ||
      (budget && experiment.searched_sets() >= *budget)) {
    return false;
  }
  Params params;
  for (const Parameter& parameter : spec.params) {
    if (!parameter.is_active(params)) continue;
    params.append(parameter.name,
                  search::answer_ask(parameter.name, parameter.domain, nullptr,
                                     search::trial_seed(*spec.seed, experiment.sets())));
  }
  create_set(state, experiment, {.params = std::move(params)});
  return true;
}

bool has_trial_to_come(State& state, LoadedExperiment& experiment) {
  if (is_finished(experiment.state)) return false;
  return !experiment.waiting.empty() || sets_left(experiment) != 0 ||
         (experiment.running.empty() && wants_confirmation(experiment)) ||
         create_set_if_space_may_grow(state, experiment);
}

/// A trial that was taken back from its client is that client's again as soon as it speaks.
Result<> make_live(State& state, LoadedExperiment& experiment, const Trial& trial) {
  if (trial.attempts.empty()) {
    return Failure{FailureCode::conflict,
                   fmt::format("trial {} has not been asked for", trial.number)};
  }
  if (!trial.live) record(state, experiment, event::AttemptPlaced{trial.number});
  return {};
}

Result<Value> suggest_one(State& state, LoadedExperiment& experiment, const Trial& trial,
                          const std::string& name, const Value& written) {
  auto domain = read_asked_domain(name, written);
  const Value* first = trial.extras().asked.find(name);
  if (domain && first != nullptr && *first != write_domain(*domain))
    domain = second_domain(name, *first, write_domain(*domain));
  if (domain && trial.params.contains(name)) return trial.params.at(name);
  if (is_finished(trial.state)) {
    return domain ? Failure{FailureCode::conflict, fmt::format("trial {} has ended", trial.number)}
                  : domain.failure();
  }
  if (auto live = make_live(state, experiment, trial); !live) return live.failure();
  if (!domain) return fail_for_bad_record(state, experiment, trial.number, domain.failure());

  const std::vector<Proposal> proposals = proposals_for(trial);
  const auto proposal = std::ranges::find(proposals, name, &Proposal::name);
  Value value =
      search::answer_ask(name, *domain, proposal == proposals.end() ? nullptr : &*proposal,
                         ask_seed_of(experiment, trial));
  const Result<> stored =
      on_asked(state, experiment, {{trial.number, 0, {name, write_domain(*domain), value}}});
  if (!stored) return stored.failure();
  return value;
}

}  // namespace

std::optional<Result<request::Ask::Reply>> try_ask(State& state, const request::Ask& ask) {
  const auto found = find_study(state, ask.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
  if (ask.key.empty()) return invalid("ask needs a key");

  if (const auto given = experiment.keys.find(ask.key); given != experiment.keys.end()) {
    const auto trial = find_trial(experiment, given->second);
    if (!trial) return trial.failure();
    return request::Ask::Reply{live_record(state, experiment, **trial)};
  }
  request::Ask::Reply nothing{.holders_to_check = check_holders(state, experiment, ask)};
  const auto is_this = [&](const WaitingAsk& waiting) { return waiting.key == ask.key; };
  const bool in_line = std::ranges::any_of(experiment.asks, is_this);
  if (in_line) nothing.holders_to_check.clear();
  if (!nothing.holders_to_check.empty() || !has_trial_to_come(state, experiment)) {
    std::erase_if(experiment.asks, is_this);
    return nothing;
  }
  if (!in_line) experiment.asks.push_back({ask.key, ask.holder});
  return std::nullopt;
}

Result<request::Suggest::Reply> execute(State& state, const request::Suggest& suggest) {
  const auto experiment = find_study(state, suggest.experiment);
  if (!experiment) return experiment.failure();
  const auto trial = find_trial(**experiment, suggest.trial);
  if (!trial) return trial.failure();
  request::Suggest::Reply reply;
  for (const auto& [name, domain] : suggest.domains) {
    auto value = suggest_one(state, **experiment, **trial, name, domain);
    if (!value) return value.failure();
    reply.values.append(name, *std::move(value));
  }
  return reply;
}

Result<request::Tell::Reply> execute(State& state, const request::Tell& tell) {
  const auto found = find_study(state, tell.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
  const auto named = find_trial(experiment, tell.trial);
  if (!named) return named.failure();
  const Trial& trial = **named;

  // The first outcome stands. This also answers a repeat of the request that gave it.
  if (is_finished(trial.state)) return request::Tell::Reply{Verdict::stop};
  if (trial.extras().tell_keys.contains(tell.key)) {
    return request::Tell::Reply{trial.live ? Verdict::proceed : Verdict::stop};
  }
  if (auto fits = check_metric_count(trial, tell.metrics); !fits) return fits.failure();
  if (auto live = make_live(state, experiment, trial); !live) return live.failure();
  if (!tell.attrs.empty()) {
    if (auto stored = on_attrs(state, experiment, {{trial.number, 0, {tell.attrs}}}); !stored)
      return stored.failure();
  }

  // Even with no metrics there is a report, since that is what keeps the key.
  const Step last = trial.step().value_or(Step{});
  const bool done = tell.done && !tell.error && !tell.pruned;
  const bool sums_up = (tell.done || tell.pruned) && !trial.reports.empty();
  const Step step = tell.step.value_or(sums_up ? last : Step{last.value + 1});
  on_report(state, experiment, trial.number, {{step, tell.metrics}, tell.step.has_value(), done},
            tell.key);
  if (tell.pruned)
    record(state, experiment, event::TrialPrunedItself{{trial.number, 0, {*tell.pruned}}});
  const LiveAttempt& live = *trial.live;
  const bool at_budget = live.budget && trial.step() >= live.budget;
  if (!tell.done && !tell.error && !tell.pruned && !at_budget && live.verdict == Verdict::proceed) {
    return request::Tell::Reply{};
  }
  end_attempt(state, experiment, trial.number,
              {tell.error ? Ending::failed : Ending::exited, tell.error});
  return request::Tell::Reply{Verdict::stop};
}

}  // namespace tunemq::broker
