/// Puts what an analysis of the results has found into words.

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/hints/hints.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/asked.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::broker {
namespace {

/// The search must have had this many results before an unbeaten start is worth a word.
constexpr std::int64_t kResultsToBeatInitial = 10;

/// As `-p` takes it: `loguniform(1e-06,0.1)`. All but a plain list of numbers is written as a map.
std::string domain_as_argument(const Domain& domain) {
  const Value written = write_domain(domain);
  const auto& [kind, bounds] = *written.as<Map>().begin();
  const auto is_number = [](const Value& value) { return value.number().has_value(); };
  if (written.as<Map>().size() > 1 || std::holds_alternative<Constant>(domain) ||
      bounds.get_if<List>() == nullptr || !std::ranges::all_of(bounds.as<List>(), is_number)) {
    return format_value(written);
  }
  std::vector<std::string> ends;
  for (const Value& bound : bounds.as<List>()) ends.push_back(format_value(bound));
  return fmt::format("{}({})", kind, join(ends, ","));
}

/// `-p` replaces the whole parameter, so its conditions and its `was` are written again.
std::string parameter_as_argument(const Parameter& parameter) {
  if (parameter.when.empty() && !parameter.was) return domain_as_argument(parameter.domain);
  Map form = write_domain(parameter.domain).as<Map>();
  Map when;
  for (const Condition& condition : parameter.when) when.set(condition.parameter, condition.values);
  if (!when.empty()) form.set("when", when);
  if (parameter.was) form.set("was", *parameter.was);
  return format_value(form);
}

/// The flags to add to the command. They repeat each parameter that has changed since the first
/// revision, since the user's spec may lack that change, and would take it back.
std::string flags_to_widen(const Experiment& experiment, const std::vector<search::Edge>& edges) {
  std::vector<std::string> words{"--amend"};
  const Space& first = experiment.source_of(1).spec->params;
  for (Parameter parameter : experiment.spec->params) {
    const auto edge = std::ranges::find(edges, parameter.name, &search::Edge::parameter);
    const auto old = std::ranges::find(first, parameter.name, &Parameter::name);
    if (edge != edges.end()) {
      parameter.domain = edge->wider;
    } else if (old != first.end() && write_domain(old->domain) == write_domain(parameter.domain)) {
      continue;
    }
    words.insert(words.end(), {"-p", parameter.name + "=" + parameter_as_argument(parameter)});
  }
  // Without a limit, a grid or a small space gets more trials from its wider ranges alone.
  const bool has_default_limit =
      experiment.plan.sets == kDefaultTrials && experiment.plan.method != SearchMethod::grid;
  if (const auto sets = has_default_limit ? experiment.plan.sets : experiment.spec->trials.count) {
    const std::uint64_t twice = 2 * static_cast<std::uint64_t>(*sets);
    words.insert(words.end(), {"--set", fmt::format("trials={}", twice)});
  }
  return quote_words(words);
}

/// One hint for all edges, so that one command widens them all.
std::string describe_edges(const Experiment& experiment, const std::vector<search::Edge>& edges) {
  bool in_code = !experiment.spec->runs_on_agents() || experiment.spec->function;
  std::vector<std::string> places;
  std::vector<std::string> domains;
  for (const search::Edge& edge : edges) {
    in_code = in_code || std::ranges::count(experiment.asked, edge.parameter, &Parameter::name) > 0;
    places.push_back(
        fmt::format("the {} edge of {}", edge.upper ? "upper" : "lower", edge.parameter));
    domains.push_back(domain_as_argument(edge.wider));
  }
  const char* them = edges.size() > 1 ? "them" : "it";
  const std::string remedy =
      in_code
          ? fmt::format("widen {} to {}, and run again with more trials and amend=True (--amend)",
                        them, join(domains, " and "))
          : fmt::format("to widen {}, run again with {}", them, flags_to_widen(experiment, edges));
  return fmt::format("the best results lie at {}; {}", join(places, " and "), remedy);
}

/// A mean that leaves out failed or pruned runs looks better than the set is.
std::optional<std::string> describe_missing_runs(const Experiment& experiment) {
  if (!experiment.best) return std::nullopt;
  const auto runs = experiment.runs_of(experiment.trial(experiment.best->trial).set);
  const auto completed = std::ranges::count(runs, TrialState::completed, &Trial::state);
  if (completed == std::ssize(runs)) return std::nullopt;
  return fmt::format(
      "only {} of the best set's {} runs completed, so its mean may be too good{}", completed,
      runs.size(),
      experiment.confirming.empty() ? "; `confirm: 12` runs the leading sets again" : "");
}

}  // namespace

Hints hints_from_advice(const Experiment& experiment, const search::Advice& advice) {
  Hints hints;
  if (!advice.edges.empty()) hints.push_back(describe_edges(experiment, advice.edges));
  if (advice.presumes_noise) {
    hints.emplace_back(
        "the scores scatter as if they were noisy, but no set ran twice; if the program always "
        "gives a set the same score, use the best trial and not the recommended one, or let "
        "`confirm: 12` find out");
  }
  if (auto missing = describe_missing_runs(experiment)) hints.push_back(*std::move(missing));
  if (advice.leaders_tie) {
    hints.push_back(fmt::format("the leading sets tie within the noise of the scores; {}",
                                experiment.confirming.empty()
                                    ? "`confirm: 12` runs them again to tell them apart"
                                    : "any of them will do, or raise `confirm`"));
  }
  if (advice.recommended && advice.recommended->set == experiment.first_initial_set &&
      experiment.results() / experiment.spec->repeats > kResultsToBeatInitial) {
    hints.emplace_back(
        "no set beat the first one under `initial`; it may be good enough, or the space may miss "
        "what matters");
  }
  if (!advice.idle_parameters.empty()) {
    const bool several = advice.idle_parameters.size() > 1;
    hints.push_back(fmt::format(
        "{} {} no effect on the score; check that the program uses {}, or fix {} to save trials",
        join(advice.idle_parameters, ", "), several ? "have" : "has", several ? "them" : "it",
        several ? "them" : "it"));
  }
  return hints;
}

}  // namespace tunemq::broker
