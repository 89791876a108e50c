/// Creates an experiment, or resumes the one that has its name.
#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/inputs.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/planning.hpp"
#include "broker/core/decisions/rerun.hpp"
#include "broker/core/decisions/stop_rules.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/access.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/requests/submission.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::broker {
namespace {

using Notes = std::vector<std::string>;

Result<std::vector<event::PriorResult>> find_priors(State& state, const Spec& spec) {
  std::vector<event::PriorResult> priors;
  if (!spec.warm_start) return priors;
  const auto found = find_experiment(state, *spec.warm_start);
  if (!found) return invalid("warm_start: " + found.failure().message);
  const Experiment& source = **found;
  if (source.spec->objectives != spec.objectives) {
    return invalid(fmt::format("warm_start: '{}' has other objectives", source.name));
  }
  for (const auto& [losses, set] : source.ranking.entries()) {
    priors.push_back({observe(source, set).params, losses});
  }
  // Sets that miss the constraints are not ranked, and teach the searcher where those lie.
  const std::int64_t stride = 1 + (source.sets() / state.settings.slice);
  for (std::int64_t set = 0; !source.spec->constraints.empty() && set < source.sets();
       set += stride) {
    search::Observation seen = observe(source, set);
    if (seen.outcome == search::Outcome::completed && seen.violation > 0) {
      priors.push_back({std::move(seen.params), std::move(seen.losses), seen.violation});
    }
  }
  return priors;
}

event::Submission submission_of(const request::Submit& submit) {
  return {.key = submit.key,
          .snapshot = submit.snapshot,
          .payload = submit.payload,
          .programs = submit.programs,
          .items = submit.items};
}

LoadedExperiment& create(State& state, event::ExperimentCreated created, Spec spec) {
  if (!spec.seed) spec.seed = static_cast<std::int64_t>(state.random.bits() >> 33U);
  created.id = ExperimentId{state.new_id()};
  created.name = spec.name;
  created.submission.spec = write_spec(spec);
  LoadedExperiment& experiment = state.loaded[created.id];
  record(state, experiment, std::move(created));
  state.outbox.log_lines.push_back(fmt::format("experiment {} was submitted", spec.name));
  create_initial_sets_if_external(state, experiment);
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

/// Why the stored results are no longer those of the spec's inputs, if so.
std::optional<std::string> why_inputs_differ(const State& state, const Experiment& experiment,
                                             const Spec& spec) {
  if (experiment.trials.empty() && !experiment.inputs) return std::nullopt;
  if (spec.after != experiment.spec->after) return "`after` has changed";
  const auto changed = experiment.inputs ? changed_input(state, *experiment.inputs) : std::nullopt;
  return changed ? std::optional(fmt::format("its input '{}' has changed", *changed))
                 : std::nullopt;
}

/// The start of the note that says why the experiment starts anew, if it does.
std::optional<std::string> why_anew(const State& state, const Experiment& old,
                                    const request::Submit& submit, const Spec& spec,
                                    bool spec_differs) {
  if (submit.fresh) return "";
  if (const auto why = why_inputs_differ(state, old, spec)) return *why + ", so ";
  const bool goes_on = spec_differs ? submit.amend : submit.failed != request::Rerun::keep;
  if (!goes_on && only_failed(old)) return "no trial succeeded last time, so ";
  return std::nullopt;
}

/// A client that asked an earlier broker for a trial has most likely gone with that broker.
void take_back_orphans(State& state, LoadedExperiment& experiment) {
  if (experiment.spec->runs_on_agents()) return;
  for (const TrialNumber number : std::set(experiment.running)) {
    if (experiment.trial(number).live->seq <= experiment.replayed_seq)
      interrupt_trial(state, experiment, number);
  }
}

/// Lets the experiment go on if it has anything to do, and otherwise says why not.
std::optional<std::string> go_on(State& state, LoadedExperiment& experiment,
                                 const request::Submit& submit, bool amended) {
  using request::Rerun;
  const Seconds now = state.now.unix_time;
  const bool retries = submit.failed != Rerun::keep && experiment.count(TrialState::failed) > 0 &&
                       !triggered_stop_rule(experiment, now, true);
  if (!is_finished(experiment.state) || retries || has_work(experiment, now)) {
    if (submit.failed != Rerun::keep || submit.unfinished != Rerun::resume)
      record(state, experiment, event::RerunRequested{submit.key});
    take_back_orphans(state, experiment);
    resume(state, experiment, {retries ? submit.failed : Rerun::keep, submit.unfinished});
    create_initial_sets_if_external(state, experiment);
    return std::nullopt;
  }
  if (const auto rule = triggered_stop_rule(experiment, now, true)) {
    return "nothing more runs while a rule under `stop` holds: " + rule->reason;
  }
  if (experiment.state == ExperimentState::failed) {
    return fmt::format(
        "'{}' has ended: {}; --retry-failed runs the failed trials again, and --fresh starts anew",
        experiment.name, *experiment.reason);
  }
  if (!amended) return std::nullopt;
  return fmt::format("'{}' is amended, but has run its {}; raise `trials` to try more",
                     experiment.name, counted(experiment.searched_sets(), "parameter set"));
}

Result<Notes> resubmit(State& state, LoadedExperiment& experiment, const request::Submit& submit,
                       Spec spec, const std::vector<SpecChange>& changes) {
  if (auto allowed = check_amendable(experiment, spec, changes); !allowed) return allowed.failure();
  const std::vector<std::string> amendments =
      describe_changes(changes, SpecChange::Kind::amendment);
  if (!amendments.empty() && !submit.amend) {
    return Failure{
        FailureCode::conflict,
        fmt::format(
            "the stored results of '{}' come from a different spec:\n  {}\nPass --amend to go on "
            "with the change and keep learning from them. Or undo it to resume, give another name, "
            "or pass --fresh to keep the "
            "old experiment under a numbered name and start anew.",
            experiment.name, join(amendments, "\n  "))};
  }
  Notes notes;
  if (!experiment.trials.empty() && label_spellings(*experiment.spec).empty() &&
      amendments.empty()) {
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

  const auto changed_code = update_if_changed(state, experiment, spec, submission_of(submit));
  if (!changed_code) return changed_code.failure();
  for (const std::string& change : *changed_code) {
    notes.push_back(
        fmt::format("{} since the stored trials ran, so their scores may not compare with those of "
                    "revision {}; --fresh starts anew",
                    change, experiment.revision()));
  }
  if (auto note = go_on(state, experiment, submit, !amendments.empty()))
    notes.push_back(*std::move(note));
  return notes;
}

}  // namespace

Result<request::Submit::Reply> execute(State& state, const request::Submit& submit,
                                       const Caller& caller) {
  auto spec = parse_spec(submit.spec);
  if (!spec) return spec.failure();
  const auto plan = plan_experiment(*spec, submit.items);
  if (!plan) return plan.failure();
  const auto reply = [&](LoadedExperiment& experiment, bool resumed, Notes notes) {
    advance_experiment(state, experiment);
    return request::Submit::Reply{status_of(state, experiment.id), resumed, std::move(notes)};
  };
  if (auto valid = check_after(state, *spec); !valid) return valid.failure();

  LoadedExperiment* old = nullptr;
  std::optional<std::string> anew;
  if (find_experiment_id(state, spec->name)) {
    const auto found = find_experiment(state, spec->name);
    if (!found) return found.failure();
    old = *found;
    if (old->keys.contains(submit.key)) return reply(*old, submit.key != old->creation_key, {});
    const std::vector<SpecChange> changes = spec_changes(*old->spec, *spec);
    anew = why_anew(state, *old, submit, *spec,
                    !describe_changes(changes, SpecChange::Kind::amendment).empty());
    if (!anew) {
      auto notes = resubmit(state, *old, submit, *std::move(spec), changes);
      if (!notes) return notes.failure();
      return reply(*old, true, *std::move(notes));
    }
  }

  auto priors = find_priors(state, *spec);
  if (!priors) return priors.failure();
  Notes notes;
  if (old != nullptr) {
    notes.push_back(fmt::format("{}starting anew; the earlier experiment is kept as {}", *anew,
                                finish_and_rename(state, *old)));
  }
  event::ExperimentCreated created{
      .submission = submission_of(submit), .priors = *std::move(priors), .owner = owner_of(caller)};
  created.submission.plan = *plan;
  return reply(create(state, std::move(created), *std::move(spec)), false, std::move(notes));
}

}  // namespace tunemq::broker
