/// Adds a user's parameter sets to an experiment, with or without their results.

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/asking.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/stop_rules.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/requests/commands.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/asked.hpp"
#include "schemas/spec/metrics.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

using Domains = std::map<std::string, Domain>;

Result<> check_room(const LoadedExperiment& experiment, std::int64_t sets) {
  if (is_finished(experiment.state)) {
    return Failure{FailureCode::conflict,
                   fmt::format("'{}' has ended: {}", experiment.name, *experiment.reason)};
  }
  const std::optional<std::int64_t> left = sets_left(experiment);
  if (!left || *left >= sets) return {};
  return Failure{FailureCode::conflict,
                 experiment.closed
                     ? fmt::format("'{}' is closed", experiment.name)
                     : fmt::format("'{}' has room for {}; raise its trials to add more",
                                   experiment.name, counted(*left, "more parameter set"))};
}

/// The domains that the request gives, and those that trials have asked for.
Result<Domains> undeclared_domains(const Experiment& experiment, const Map& given) {
  Domains domains;
  for (const Parameter& parameter : experiment.asked)
    domains.emplace(parameter.name, parameter.domain);
  for (const auto& [name, written] : given) {
    auto domain = read_asked_domain(name, written);
    if (!domain) return domain.failure();
    domains.insert_or_assign(name, *std::move(domain));
  }
  return domains;
}

Result<Params> check_extra_set(const Spec& spec, const Domains& undeclared, const Params& given) {
  auto params = check_added_params(spec.params, given);
  if (!params || (spec.params.empty() && !spec.has_items())) return params;
  const std::vector<std::string> items = item_names(spec);
  for (const std::string& name : items) {
    if (!params->contains(name))
      return invalid(fmt::format("the parameter {} needs a value", name));
  }
  for (const auto& [name, value] : *params) {
    if (undeclared.contains(name) || std::ranges::count(items, name) > 0 ||
        std::ranges::count(spec.params, name, &Parameter::name) > 0)
      continue;
    // This names the nearest parameter.
    return check_params(spec.params, {{name, value}}, true).failure();
  }
  return params;
}

Result<> check_result(const Spec& spec, const request::AddedResult& result, std::int64_t sets) {
  if (result.index < 0 || result.index >= sets || !is_finished(result.state) ||
      result.state == TrialState::cancelled) {
    return invalid("a result needs the index of a set, and the state completed, pruned or failed");
  }
  if (result.metrics.size() > limits::kTrialMetrics)
    return invalid("a result has too many metrics");
  if (Map attrs; !result.attrs.empty()) {
    if (auto fits = merge_attrs(attrs, result.attrs); !fits) return fits;
  }
  const auto error = result.state == TrialState::completed
                         ? check_scores(spec.objectives, result.metrics, {}, {})
                         : std::nullopt;
  if (!error) return {};
  return invalid(
      fmt::format("the result of set {} is no score: {}", result.index + 1, error->message));
}

/// Lets an experiment that has ended run the added sets. Its own search stays as it was.
void reopen(State& state, LoadedExperiment& experiment) {
  if (!is_finished(experiment.state)) return;
  const bool cut_short = experiment.state == ExperimentState::cancelled || experiment.closed ||
                         triggered_stop_rule(experiment, state.now.unix_time, false);
  record(state, experiment, event::ExperimentResumed{});
  if (cut_short) record(state, experiment, event::SearchEnded{"it ran the sets that were added"});
}

/// Takes a trial through a whole attempt, as if a client had evaluated it.
void record_result(State& state, LoadedExperiment& experiment, TrialNumber number,
                   const request::AddedResult& result, const Domains& domains) {
  const Trial& trial = experiment.trial(number);
  record(state, experiment, event::AttemptPlaced{number});
  for (const auto& [name, value] : Params(trial.extras().proposal)) {
    const auto known = domains.find(name);
    const Domain domain = known != domains.end() ? known->second : Constant{value};
    record(state, experiment, event::TrialAsked{{number, 0, {name, write_domain(domain), value}}});
  }
  record(state, experiment,
         event::TrialReported{
             number, {{result.step.value_or(Step{1}), result.metrics}, result.step.has_value()}});
  if (!result.attrs.empty())
    record(state, experiment, event::AttrsSet{{number, 0, {result.attrs}}});
  event::AttemptEnded ended{number};
  if (result.state == TrialState::failed) {
    ended = {number, Ending::failed,
             TrialError{ErrorKind::exception, "", "it was added as a failed trial"}};
  }
  record(state, experiment, std::move(ended));
  finish_trial(state, experiment, number, result.state);
  for (const Trial& other : experiment.runs_of(trial.set)) {
    if (other.number != number)
      cancel_trial(state, experiment, other.number, "its set was added with one result", false);
  }
}

Result<> add_extra_sets(State& state, LoadedExperiment& experiment, const request::AddTrials& add) {
  const Spec& spec = *experiment.spec;
  const auto domains = undeclared_domains(experiment, add.domains);
  if (!domains) return domains.failure();
  std::vector<Params> sets;
  for (const Params& given : add.params) {
    auto params = check_extra_set(spec, *domains, given);
    if (!params)
      return invalid(fmt::format("set {}: {}", sets.size() + 1, params.failure().message));
    sets.push_back(*std::move(params));
  }
  std::map<std::int64_t, const request::AddedResult*> results;
  for (const request::AddedResult& result : add.results) {
    if (auto valid = check_result(spec, result, std::ssize(sets)); !valid) return valid;
    results[result.index] = &result;
  }

  if (!sets.empty()) reopen(state, experiment);
  for (const auto& [name, written] : add.domains) {
    // The sets stand even if the method cannot search this parameter.
    static_cast<void>(grow_space(state, experiment, name, domains->at(name)));
  }
  for (std::int64_t index = 0; Params & params : sets) {
    event::TrialCreated created = describe_set(experiment, {std::move(params)});
    created.origin = Origin::added;
    const auto row = static_cast<std::size_t>(index);
    if (row < add.spelled.size() && !add.spelled[row].empty()) created.spelled = add.spelled[row];
    if (index == 0) created.key = add.key;
    const TrialNumber first = create_set(state, experiment, std::move(created));
    if (const auto result = results.find(index++); result != results.end()) {
      record_result(state, experiment, first, *result->second, *domains);
    }
  }
  return {};
}

Result<> add_searched_sets(State& state, LoadedExperiment& experiment,
                           const request::AddTrials& add) {
  if (!add.results.empty() || !add.domains.empty())
    return invalid("results and domains need `extra`");
  if (auto fits = check_room(experiment, std::ssize(add.params)); !fits) return fits;
  std::vector<Params> sets;
  for (const Params& params : add.params) {
    auto checked = check_params(experiment.spec->params, params, false);
    if (!checked) return checked.failure();
    sets.push_back(*std::move(checked));
  }
  std::optional<std::string> key = add.key;
  for (Params& params : sets) {
    create_set(state, experiment,
               {.params = std::move(params), .key = std::exchange(key, std::nullopt)});
  }
  return {};
}

}  // namespace

Result<request::AddTrials::Reply> execute(State& state, const request::AddTrials& add) {
  const auto found = find_experiment(state, add.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
  TrialNumber first = std::ssize(experiment.trials);
  if (const auto repeat = experiment.keys.find(add.key); repeat != experiment.keys.end()) {
    first = repeat->second;
  } else if (auto added = (add.extra ? add_extra_sets : add_searched_sets)(state, experiment, add);
             !added) {
    return added.failure();
  }
  request::AddTrials::Reply reply;
  for (std::int64_t set = 0; set < std::ssize(add.params); ++set) {
    reply.trials.push_back(first + (set * experiment.spec->repeats));
  }
  return reply;
}

}  // namespace tunemq::broker
