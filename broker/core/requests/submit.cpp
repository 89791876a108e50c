/// Creates an experiment, or resumes the one that has its name.
#include <fmt/format.h>

#include <algorithm>

#include "broker/core/experiments/attempts.hpp"
#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/experiments/trials.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/requests/submission.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::broker {
namespace {

using Notes = std::vector<std::string>;

constexpr std::size_t kMaxPriors = 1000;

Result<std::vector<event::PriorResult>> find_priors(State& state, const Spec& spec) {
  std::vector<event::PriorResult> priors;
  if (!spec.warm_start) return priors;
  const auto found = find_experiment(state, *spec.warm_start);
  if (!found) return invalid("warm_start: " + found.failure().message);
  const Experiment& source = **found;
  if (source.spec->objectives != spec.objectives) {
    return invalid(fmt::format("warm_start: '{}' has other objectives", source.name));
  }
  for (std::int64_t set = 0; set < source.sets(); ++set) {
    search::Observation seen = observe(source, set);
    if (seen.outcome == search::Outcome::completed) {
      priors.push_back({std::move(seen.params), std::move(seen.losses), seen.violation});
    }
  }
  std::ranges::stable_sort(priors, {}, &event::PriorResult::losses);
  priors.resize(std::min(priors.size(), kMaxPriors));
  return priors;
}

event::Submission submission_of(const request::Submit& submit, const Spec& spec,
                                const SearchPlan& plan) {
  return {submit.key, write_spec(spec), submit.snapshot, submit.payload, submit.programs, plan};
}

LoadedExperiment& create(State& state, const request::Submit& submit, Spec spec,
                         const SearchPlan& plan, std::vector<event::PriorResult> priors) {
  if (!spec.seed) spec.seed = static_cast<std::int64_t>(state.random.bits() >> 33U);
  const ExperimentId id{state.new_id()};
  LoadedExperiment& experiment = state.loaded[id];
  record(state, experiment,
         event::ExperimentCreated{.id = id,
                                  .name = spec.name,
                                  .submission = submission_of(submit, spec, plan),
                                  .priors = std::move(priors)});
  state.outbox.log_lines.push_back(fmt::format("experiment {} was submitted", spec.name));
  if (spec.search.method == SearchMethod::external) {
    for (const Params& params : spec.initial) {
      if (sets_left(experiment) == 0) break;
      create_set(state, experiment, *check_params(spec.params, params, false));
    }
  }
  return experiment;
}

/// Ends the experiment and gives it a numbered name, which it returns.
std::string finish_and_rename(State& state, LoadedExperiment& old) {
  if (!is_finished(old.state)) {
    finish_experiment(state, old, {ExperimentState::cancelled, "it was started anew"});
  }
  std::string name;
  for (int number = 1; name.empty() || find_experiment_id(state, name); ++number) {
    name = fmt::format("{}-{}", old.name, number);
  }
  record(state, old, event::ExperimentRenamed{name});
  return name;
}

/// Whether it ended with nothing but failures, so that submitting again starts anew. That is not so
/// if it was cut short by time or by hand, and has suspended trials with a score or a checkpoint.
bool only_failed(const Experiment& experiment) {
  const std::int64_t failed = experiment.count(TrialState::failed);
  if (!is_finished(experiment.state) || failed == 0 || failed < experiment.results()) return false;
  return triggered_failure_rule(experiment) ||
         std::ranges::none_of(experiment.trials, [&](const Trial& trial) {
           return trial.suspended_from && (trial.score || experiment.can_resume(trial));
         });
}

Failure refuse_changes(const std::string& name, const std::vector<std::string>& changes) {
  return Failure{FailureCode::conflict,
                 fmt::format("the stored results of '{}' come from a different spec:\n  {}\nUndo "
                             "the change to resume, give another name, or pass --fresh to keep the "
                             "old experiment under a numbered name and start anew.",
                             name, join(changes, "\n  "))};
}

void rerun_unfinished(State& state, LoadedExperiment& experiment, request::Rerun rule) {
  for (const Trial& trial : experiment.trials) {
    if (is_finished(trial.state)) continue;
    if (rule == request::Rerun::keep) {
      cancel_trial(state, experiment, trial.number, "it was not resumed", false);
      continue;
    }
    // A client that asked an earlier broker for a trial has most likely gone with that broker.
    const bool orphaned = trial.live && !experiment.spec->runs_on_agents() &&
                          trial.live->seq <= experiment.replayed_seq;
    const bool restart = rule == request::Rerun::restart;
    if (orphaned || (restart && trial.live)) interrupt_trial(state, experiment, trial.number);
    if (restart) discard_progress(state, experiment, trial.number);
  }
}

void rerun_failed(State& state, LoadedExperiment& experiment, request::Rerun rule) {
  for (const Trial& trial : experiment.trials) {
    if (trial.state != TrialState::failed) continue;
    record(state, experiment, event::TrialReopened{trial.number});
    if (rule == request::Rerun::restart) discard_progress(state, experiment, trial.number);
  }
}

Notes resubmit(State& state, LoadedExperiment& experiment, const request::Submit& submit,
               Spec spec) {
  Notes notes;
  for (const auto& [file, hash] : submit.programs) {
    const auto before = experiment.submission.programs.find(file);
    if (before != experiment.submission.programs.end() && before->second != hash) {
      notes.push_back(
          fmt::format("{} has changed since the stored trials ran, so their scores may not compare "
                      "with new ones; --fresh starts anew",
                      file));
    }
  }
  if (!experiment.trials.empty() && label_spellings(*experiment.spec).empty()) {
    const auto warning = warn_of_labels(
        spec,
        "in the stored trials, which ran with that; trials from now on get it as it is "
        "written, and --fresh runs them all so");
    if (warning) notes.push_back(*warning);
  }
  spec.seed = experiment.spec->seed;
  // Capturing changes the steps, so the default does not turn it on for stored trials that had
  // none.
  if (spec.capture.automatic && experiment.spec->capture.frameworks.empty())
    spec.capture = experiment.spec->capture;
  const SearchPlan plan = search::plan_with_method(spec, experiment.plan.method);
  update_if_changed(state, experiment, submission_of(submit, spec, plan));

  const Seconds now = state.now.unix_time;
  const bool retries = submit.failed != request::Rerun::keep &&
                       experiment.count(TrialState::failed) > 0 &&
                       !triggered_stop_rule(experiment, now, true);
  if (!is_finished(experiment.state) || retries || has_work(experiment, now)) {
    if (submit.failed != request::Rerun::keep || submit.unfinished != request::Rerun::resume)
      record(state, experiment, event::RerunRequested{submit.key});
    resume(state, experiment);
    rerun_unfinished(state, experiment, submit.unfinished);
    if (retries) rerun_failed(state, experiment, submit.failed);
  } else if (const auto rule = triggered_stop_rule(experiment, now, true)) {
    notes.push_back("nothing more runs while a rule under `stop` holds: " + rule->reason);
  } else if (experiment.state == ExperimentState::failed) {
    notes.push_back(fmt::format(
        "'{}' has ended: {}; --retry-failed runs the failed trials again, and --fresh starts anew",
        experiment.name, *experiment.reason));
  }
  return notes;
}

}  // namespace

Result<request::Submit::Reply> execute(State& state, const request::Submit& submit) {
  auto spec = parse_spec(submit.spec);
  if (!spec) return spec.failure();
  const auto plan = plan_experiment(*spec);
  if (!plan) return plan.failure();
  const auto reply = [&](LoadedExperiment& experiment, bool resumed, Notes notes) {
    advance_experiment(state, experiment);
    return request::Submit::Reply{make_status(state, experiment), resumed, std::move(notes)};
  };

  LoadedExperiment* old = nullptr;
  Notes notes;
  if (find_experiment_id(state, spec->name)) {
    const auto found = find_experiment(state, spec->name);
    if (!found) return found.failure();
    old = *found;
    if (old->keys.contains(submit.key)) return reply(*old, submit.key != old->creation_key, {});
    const std::vector<std::string> changes = breaking_changes(*old->spec, *spec);
    const bool retries = submit.failed != request::Rerun::keep && changes.empty();
    if (!submit.fresh && (retries || !only_failed(*old))) {
      if (!changes.empty()) return refuse_changes(old->name, changes);
      return reply(*old, true, resubmit(state, *old, submit, *std::move(spec)));
    }
  }

  auto priors = find_priors(state, *spec);
  if (!priors) return priors.failure();
  if (old != nullptr) {
    const std::string why = submit.fresh ? "" : "no trial succeeded last time, so ";
    notes.push_back(fmt::format("{}starting anew; the earlier experiment is kept as {}", why,
                                finish_and_rename(state, *old)));
  }
  return reply(create(state, submit, *std::move(spec), *plan, *std::move(priors)), false,
               std::move(notes));
}

}  // namespace tunemq::broker
