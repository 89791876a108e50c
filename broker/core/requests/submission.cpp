#include "broker/core/requests/submission.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/planning.hpp"
#include "broker/core/decisions/trials.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/grammar/domains.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

/// A revision keeps this many lines on what changed, since every status carries them.
constexpr std::size_t kChangesKept = 20;

bool uses_pbt(const Spec& spec) {
  return spec.early_stopping && spec.early_stopping->method == StoppingMethod::pbt;
}

bool touches(const std::vector<SpecChange>& changes, std::string_view key) {
  return std::ranges::any_of(changes,
                             [&](const SpecChange& change) { return change.key.starts_with(key); });
}

std::string hash_of(const std::optional<BlobRef>& blob) { return blob ? blob->sha256 : ""; }
std::string hash_of(const std::optional<ItemList>& items) {
  return items ? items->blob.sha256 : "";
}

std::vector<std::string> changes_to_code(const event::Submission& before,
                                         const event::Submission& after) {
  std::vector<std::string> lines;
  for (const auto& [part, hash] : after.programs) {
    const auto old = before.programs.find(part);
    if (old != before.programs.end() && old->second != hash) lines.push_back(part + " has changed");
  }
  return lines;
}

/// The indexes of the spec's `initial` sets that no revision has run.
std::vector<std::int64_t> initial_sets_left(const Experiment& experiment, const Spec& spec) {
  std::multiset<std::string> run;
  for (const Item& set : experiment.initial_run) run.insert(identity_of(set));
  std::vector<std::int64_t> left;
  for (std::size_t row = 0; row < spec.initial.size(); ++row) {
    if (!run.extract(identity_of(initial_set(spec, row))))
      left.push_back(static_cast<std::int64_t>(row));
  }
  return left;
}

void begin_revision(event::Submission& next, std::vector<std::string> changes) {
  if (changes.size() > kChangesKept) {
    const std::string more = fmt::format("and {} more", changes.size() - kChangesKept);
    changes.resize(kChangesKept);
    changes.push_back(more);
  }
  ++*next.revision;
  next.changes = std::move(changes);
}

bool lies_outside(const Space& space, const Params& params) {
  const grammar::SourceMap nowhere;
  return std::ranges::any_of(space, [&](const Parameter& parameter) {
    const Value* value = params.find(parameter.name);
    return value != nullptr &&
           !grammar::DomainMatcher(parameter.domain).match({*value, nowhere, parameter.name});
  });
}

/// Whether the searcher chose the trial, and it waits with no work or failure to show.
bool is_mere_proposal(const Experiment& experiment, const Trial& trial) {
  return trial.state == TrialState::waiting && !trial.origin && !trial.initial &&
         trial.reports.empty() && !experiment.can_resume(trial) &&
         std::ranges::none_of(trial.attempts, [](const Attempt& one) { return !!one.error; });
}

/// The searcher works ahead, and a range is often narrowed because its ends must not run.
void cancel_proposals_outside(State& state, LoadedExperiment& experiment) {
  if (experiment.plan.method == SearchMethod::external) return;
  std::vector<TrialNumber> outside;
  for (const TrialNumber number : experiment.waiting) {
    const Trial& trial = experiment.trial(number);
    const auto is_proposal = [&](const Trial& run) { return is_mere_proposal(experiment, run); };
    if (std::ranges::all_of(experiment.runs_of(trial.set), is_proposal) &&
        lies_outside(experiment.spec->params, trial.params)) {
      outside.push_back(number);
    }
  }
  for (const TrialNumber number : outside)
    cancel_trial(state, experiment, number, "it lies outside the amended space", false);
}

}  // namespace

std::vector<std::string> describe_changes(const std::vector<SpecChange>& changes,
                                          SpecChange::Kind least) {
  std::vector<std::string> lines;
  for (const SpecChange& change : changes) {
    if (change.kind >= least) lines.push_back(change.text);
  }
  return lines;
}

Result<> check_amendable(const Experiment& experiment, const Spec& spec,
                         const std::vector<SpecChange>& changes) {
  std::vector<std::string> lines = describe_changes(changes, SpecChange::Kind::fixed);
  if (uses_pbt(spec) || uses_pbt(*experiment.spec)) {
    // A population is one search from its first step to its last.
    for (const SpecChange& change : changes) {
      if (change.key.starts_with("early_stopping") || change.key.starts_with("params"))
        lines.push_back(change.text + " (under pbt)");
    }
  }
  if (lines.empty()) return {};
  const bool comparable = !spec.is_batch() && spec.objectives == experiment.spec->objectives;
  return Failure{
      FailureCode::conflict,
      fmt::format("the stored results of '{0}' come from a different spec, in a way that cannot be "
                  "amended:\n  {1}\n"
                  "Undo the change to resume, give another name, or pass --fresh to keep the old "
                  "experiment under a numbered name and start anew. {2}",
                  experiment.name, join(lines, "\n  "),
                  comparable
                      ? fmt::format("Under another name, `warm_start: {}` learns from its results.",
                                    experiment.name)
                      : "`warm_start` needs the same objectives, but the best sets can go under "
                        "`initial`.")};
}

Result<std::vector<std::string>> update_if_changed(State& state, LoadedExperiment& experiment,
                                                   const Spec& spec, event::Submission next) {
  const event::Submission& now = experiment.submission;
  const bool new_items = hash_of(next.items) != hash_of(now.items);
  next = {std::move(next.key),
          write_spec(spec),
          std::move(next.snapshot),
          std::move(next.payload),
          std::move(next.programs),
          std::nullopt,
          std::move(next.items),
          experiment.revision(),
          std::nullopt,
          now.recount};
  // A part of the code that is not sent this time keeps its hash, to be compared another time.
  if (now.programs.size() + next.programs.size() < limits::kMapEntries) {
    next.programs.insert(now.programs.begin(), now.programs.end());
  }
  // The stored spec is written anew, since an earlier release wrote fewer keys.
  if (pack(next.spec) == pack(write_spec(*experiment.spec)) && next.programs == now.programs &&
      !new_items && hash_of(next.snapshot) == hash_of(now.snapshot) &&
      hash_of(next.payload) == hash_of(now.payload)) {
    return std::vector<std::string>();
  }

  const std::vector<SpecChange> changes = spec_changes(*experiment.spec, spec);
  const std::vector<std::string> code = changes_to_code(now, next);
  std::vector<std::string> revised = describe_changes(changes, SpecChange::Kind::revision);
  revised.insert(revised.end(), code.begin(), code.end());
  if (!revised.empty()) begin_revision(next, std::move(revised));
  if (spec.initial != experiment.spec->initial)
    next.initial_left = initial_sets_left(experiment, spec);
  if (touches(changes, "early_stopping")) next.new_stopping = true;
  const bool new_space =
      new_items || next.initial_left || touches(changes, "params") || touches(changes, "search");
  if (new_space && experiment.sets() > 0) next.recount = true;

  const auto plan = plan_again(experiment, spec, next, experiment.asked);
  if (!plan) return plan.failure();
  next.plan = *plan;
  record(state, experiment, event::ExperimentUpdated{std::move(next)});
  if (touches(changes, "params")) cancel_proposals_outside(state, experiment);
  experiment.sampling = {};
  if (spec.runs_on_agents()) {
    // A client that still holds a trial can no longer tell its result.
    for (const TrialNumber number : std::set(experiment.running)) {
      if (experiment.trial(number).attempts.back().workers.empty())
        interrupt_trial(state, experiment, number);
    }
  }
  return code;
}

void create_initial_sets_if_external(State& state, LoadedExperiment& experiment) {
  const Spec& spec = *experiment.spec;
  if (spec.search.method != SearchMethod::external || is_finished(experiment.state)) return;
  while (!experiment.initial_left.empty() && sets_left(experiment) != 0) {
    Item set = initial_set(spec, static_cast<std::size_t>(experiment.initial_left.front()));
    if (auto typed = check_params(experiment.search_spec->params, set.params, false))
      set.params = *std::move(typed);
    create_set(state, experiment, describe_set(experiment, std::move(set)));
  }
}

}  // namespace tunemq::broker
