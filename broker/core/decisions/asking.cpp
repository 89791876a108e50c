#include "broker/core/decisions/asking.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/planning.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/asked.hpp"
#include "search/space/asking.hpp"

namespace tunemq::broker {
namespace {

/// Trials that each ask for other choices must not grow a domain without end.
constexpr std::size_t kLargestAskedDomainBytes = std::size_t{64} << 10U;

bool declares(const Space& space, const std::string& name) {
  return std::ranges::count(space, name, &Parameter::name) > 0;
}

/// The domain that the space needs for this ask, if that is not the one that it has.
std::optional<Domain> next_domain(const Experiment& experiment, const std::string& name,
                                  const Domain& domain) {
  const auto known = std::ranges::find(experiment.asked, name, &Parameter::name);
  if (known == experiment.asked.end()) {
    return experiment.search_spec->params.size() < limits::kParameters ? std::optional(domain)
                                                                       : std::nullopt;
  }
  // New code may have narrowed the range.
  if (experiment.asked_in.at(name) < experiment.revision()) return domain;
  std::optional<Domain> wider = search::widen_to_span(known->domain, domain);
  if (wider && pack(write_domain(*wider)).size() > kLargestAskedDomainBytes) return std::nullopt;
  return wider;
}

Result<> check_may_ask(const Spec& spec) {
  if (spec.has_items()) return invalid("a batch of items runs a fixed grid");
  if (spec.early_stopping && spec.early_stopping->method == StoppingMethod::pbt) {
    return invalid("early_stopping: pbt changes only the parameters that it knows from the start");
  }
  return {};
}

}  // namespace

Result<> grow_space(State& state, LoadedExperiment& experiment, const std::string& name,
                    const Domain& domain) {
  const Spec& spec = *experiment.spec;
  if (declares(spec.params, name) || std::holds_alternative<Constant>(domain)) return {};
  const std::optional<Domain> next = next_domain(experiment, name, domain);
  if (!next) return {};
  if (auto allowed = check_may_ask(spec); !allowed) return allowed;

  Space asked = experiment.asked;
  std::erase_if(asked, [&](const Parameter& one) { return one.name == name; });
  asked.push_back({.name = name, .domain = *next, .asked = true});
  event::Submission unchanged{.items = experiment.submission.items,
                              .recount = experiment.submission.recount};
  const auto plan = plan_again(experiment, spec, unchanged, asked);
  if (!plan) return plan.failure();
  record(state, experiment, event::SpaceGrew{name, write_domain(*next), *plan});
  experiment.sampling = {};
  return {};
}

Result<> on_asked(State& state, LoadedExperiment& experiment, const event::TrialAsked& asked) {
  const Trial& trial = experiment.trial(asked.trial);
  const std::string& name = asked.record.name;
  auto domain = read_asked_domain(name, asked.record.domain);
  if (domain && trial.params.size() >= limits::kParameters && !trial.params.contains(name)) {
    domain = invalid(fmt::format("a trial may have {} parameters at most", limits::kParameters));
  }
  if (!domain) return fail_for_bad_record(state, experiment, asked.trial, domain.failure());
  record(state, experiment, asked);

  // A user's own searcher may give values to whatever it likes, but no other is drawn for it.
  const bool external = experiment.plan.method == SearchMethod::external;
  const bool was_given =
      trial.extras().proposal.contains(name) || std::holds_alternative<Constant>(*domain);
  if ((external && was_given) || trial.revision < experiment.revision()) return {};
  const Result<> grown = external ? invalid("search: external proposes no values")
                                  : grow_space(state, experiment, name, *domain);
  if (grown) return {};
  const std::string reason = fmt::format(
      "trial {} asked for the parameter {}, but {}; change the search, or declare it under params",
      asked.trial, name, grown.failure().message);
  finish_experiment(state, experiment, {ExperimentState::failed, reason});
  return invalid(reason);
}

Result<> on_attrs(State& state, LoadedExperiment& experiment, const event::AttrsSet& set) {
  Map attrs = experiment.trial(set.trial).extras().attrs;
  if (auto fits = merge_attrs(attrs, set.record.attrs); !fits) {
    return fail_for_bad_record(state, experiment, set.trial, fits.failure());
  }
  record(state, experiment, set);
  return {};
}

Failure fail_for_bad_record(State& state, LoadedExperiment& experiment, TrialNumber number,
                            Failure cause) {
  end_attempt(state, experiment, number,
              {Ending::failed, TrialError{ErrorKind::exception, "", cause.message}});
  return cause;
}

std::vector<Proposal> proposals_for(const Trial& trial) {
  const TrialExtras& extras = trial.extras();
  std::vector<Proposal> proposals;
  for (const auto& [name, value] : extras.proposal) {
    Proposal& proposal = proposals.emplace_back(Proposal{name, value});
    if (!extras.proposed_in) continue;
    const Space& space = extras.proposed_in->params;
    const auto parameter = std::ranges::find(space, name, &Parameter::name);
    if (parameter != space.end()) proposal.domain = write_domain(parameter->domain);
  }
  return proposals;
}

std::int64_t ask_seed_of(const Experiment& experiment, const Trial& trial) {
  return experiment.runs_of(trial.set).front().seed;
}

std::optional<Params> params_for_present_space(const Experiment& experiment, const Trial& trial) {
  if (trial.revision == experiment.revision()) return std::nullopt;
  const Space& space = experiment.spec->params;
  Params params = experiment.params_of(trial);
  for (const Parameter& old : experiment.source_of(trial.revision).spec->params) {
    if (!declares(space, old.name)) params.erase(old.name);
  }
  for (const Parameter& parameter : space) {
    if (!parameter.is_active(params)) {
      params.erase(parameter.name);
    } else if (!params.contains(parameter.name)) {
      params.append(parameter.name, search::answer_ask(parameter.name, parameter.domain, nullptr,
                                                       ask_seed_of(experiment, trial)));
    }
  }
  return params == trial.params ? std::nullopt : std::optional(params);
}

}  // namespace tunemq::broker
