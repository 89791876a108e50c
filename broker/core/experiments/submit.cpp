/// Creating an experiment, and the rules for submitting under a name that is in use.
#include <algorithm>

#include "broker/core/experiments/commands.hpp"
#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/experiments/trials.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/queries/views.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

using Notes = std::vector<std::string>;

constexpr std::size_t kMostPriors = 1000;
constexpr std::size_t kMostOpenImports = 4;

Failure conflict(std::string message) { return {FailureCode::conflict, std::move(message)}; }

/// What parse_spec cannot know.
Result<> check_runnable(const Spec& spec) {
  if (auto plan = search::plan_search(spec); !plan) return plan.failure();
  const auto& rules = spec.early_stopping;
  if (!spec.runs_on_agents() && rules &&
      (rules->method == StoppingMethod::hyperband || rules->method == StoppingMethod::pbt)) {
    return invalid("early_stopping: " + std::string(name_of(rules->method)) +
                   " pauses and resumes trials, which needs a command; use asha or median");
  }
  if (spec.search.method != SearchMethod::external) return {};
  for (const Params& params : spec.initial) {
    if (auto whole = check_params(spec.params, params, false); !whole) {
      return invalid("initial: no searcher completes a set under search: external, and " +
                     whole.failure().message);
    }
  }
  return {};
}

Result<std::vector<event::PriorResult>> find_priors(State& state, const Spec& spec) {
  std::vector<event::PriorResult> priors;
  if (!spec.warm_start) return priors;
  const auto found = find_experiment(state, *spec.warm_start);
  if (!found) return invalid("warm_start: " + found.failure().message);
  const Experiment& source = **found;
  if (source.spec->objectives != spec.objectives) {
    return invalid("warm_start: '" + source.name + "' has other objectives");
  }
  for (std::int64_t set = 0; set < source.sets(); ++set) {
    search::Observation seen = observe(source, set);
    if (seen.outcome == search::Outcome::completed) {
      priors.push_back({std::move(seen.params), std::move(seen.losses), seen.violation});
    }
  }
  std::ranges::stable_sort(priors, {}, &event::PriorResult::losses);
  priors.resize(std::min(priors.size(), kMostPriors));
  return priors;
}

event::Submission submission_of(const request::Submit& submit, const Spec& spec) {
  return {submit.key, write_spec(spec), submit.snapshot, submit.payload, submit.programs};
}

Loaded& create(State& state, const request::Submit& submit, Spec spec,
               std::vector<event::PriorResult> priors) {
  if (!spec.seed) spec.seed = static_cast<std::int64_t>(state.random.bits() >> 33U);
  const ExperimentId id{state.new_id()};
  Loaded& experiment = state.loaded[id];
  record(state, experiment,
         event::ExperimentCreated{.id = id,
                                  .name = spec.name,
                                  .submission = submission_of(submit, spec),
                                  .priors = std::move(priors)});
  state.outbox.notices.push_back("experiment " + spec.name + " was submitted");
  if (spec.search.method == SearchMethod::external) {
    for (const Params& params : spec.initial) {
      if (sets_left(experiment) == 0) break;
      create_set(state, experiment, *check_params(spec.params, params, false));
    }
  }
  return experiment;
}

/// Ends the experiment and gives it a numbered name, which it returns.
std::string shelve(State& state, Loaded& old) {
  if (!is_finished(old.state)) {
    finish_experiment(state, old, {ExperimentState::cancelled, "it was started anew"});
  }
  std::string name;
  for (int number = 1; name.empty() || identify(state, name); ++number) {
    name = old.name + "-" + std::to_string(number);
  }
  record(state, old, event::ExperimentRenamed{name});
  return name;
}

/// One that was cut short by time or by hand, with trials well on their way, is worth resuming.
bool only_failed(const Experiment& experiment) {
  const std::int64_t failed = experiment.count(TrialState::failed);
  if (!is_finished(experiment.state) || failed == 0 || failed < experiment.results()) return false;
  return tripped_failure_rule(experiment) ||
         std::ranges::none_of(experiment.trials, [](const Trial& trial) {
           return trial.suspended_from && (trial.score || !trial.checkpoints.empty());
         });
}

Failure refuse_changes(const std::string& name, const std::vector<std::string>& changes) {
  return conflict("the stored results of '" + name + "' come from a different spec:\n  " +
                  join(changes, "\n  ") +
                  "\nUndo the change to resume, give another name, or pass --fresh to keep the "
                  "old experiment under a numbered name and start anew.");
}

void update_if_changed(State& state, Loaded& experiment, event::Submission next) {
  const event::Submission& now = experiment.submission;
  const auto hash = [](const std::optional<BlobRef>& blob) { return blob ? blob->sha256 : ""; };
  if (next.spec == now.spec && next.programs == now.programs &&
      hash(next.snapshot) == hash(now.snapshot) && hash(next.payload) == hash(now.payload)) {
    return;
  }
  record(state, experiment, event::ExperimentUpdated{std::move(next)});
  experiment.sampling = {};
}

void rerun_unfinished(State& state, Loaded& experiment, request::Rerun rule) {
  for (const Trial& trial : experiment.trials) {
    if (is_finished(trial.state)) continue;
    if (rule == request::Rerun::keep) {
      cancel_trial(state, experiment, trial.number, "it was not resumed", false);
      continue;
    }
    // A client that asked an earlier broker for a trial has most likely gone with that broker.
    const bool orphaned =
        trial.live && !experiment.spec->runs_on_agents() && trial.live->seq <= experiment.inherited;
    const bool restart = rule == request::Rerun::restart;
    if (orphaned || (restart && trial.live)) interrupt(state, experiment, trial.number);
    if (restart) keep_checkpoints(state, experiment, trial.number, 0);
  }
}

void rerun_failed(State& state, Loaded& experiment, request::Rerun rule) {
  for (const Trial& trial : experiment.trials) {
    if (trial.state != TrialState::failed) continue;
    record(state, experiment, event::TrialReopened{trial.number});
    if (rule == request::Rerun::restart) keep_checkpoints(state, experiment, trial.number, 0);
  }
}

Notes resubmit(State& state, Loaded& experiment, const request::Submit& submit, Spec spec) {
  Notes notes;
  for (const auto& [file, hash] : submit.programs) {
    const auto before = experiment.submission.programs.find(file);
    if (before != experiment.submission.programs.end() && before->second != hash) {
      notes.push_back(file + " has changed since the stored trials ran, so their scores may not " +
                      "compare with new ones; --fresh starts anew");
    }
  }
  spec.seed = experiment.spec->seed;
  update_if_changed(state, experiment, submission_of(submit, spec));

  const Seconds now = state.now.unix_time;
  const bool retries = submit.failed != request::Rerun::keep &&
                       experiment.count(TrialState::failed) > 0 &&
                       !tripped_rule(experiment, now, true);
  if (!is_finished(experiment.state) || retries || has_work(experiment, now)) {
    resume(state, experiment);
    rerun_unfinished(state, experiment, submit.unfinished);
    if (retries) rerun_failed(state, experiment, submit.failed);
  } else if (const auto rule = tripped_rule(experiment, now, true)) {
    notes.push_back("nothing more runs while a rule under `stop` holds: " + rule->reason);
  } else if (experiment.state == ExperimentState::failed) {
    notes.push_back("'" + experiment.name + "' has ended: " + *experiment.reason +
                    "; --retry-failed runs the failed trials again, and --fresh starts anew");
  }
  return notes;
}

Result<Experiment> replay(const std::vector<event::Entry>& entries) {
  Experiment experiment;
  for (const event::Entry& entry : entries) {
    if (auto applied = apply(experiment, entry); !applied) return applied.failure();
  }
  if (entries.empty()) return invalid("it has no events");
  return experiment;
}

Result<request::Done> finish_import(State& state, const request::Import& import,
                                    std::vector<event::Entry> entries) {
  auto* created =
      entries.empty() ? nullptr : std::get_if<event::ExperimentCreated>(&entries.front().change);
  if (created != nullptr) created->submission.key = import.key;
  auto replayed = replay(entries);
  if (!replayed) return invalid("the export is damaged: " + replayed.failure().message);
  const std::string name = import.name.value_or(replayed->name);
  if (auto named = change_spec(*replayed->spec, {{"name", name}}); !named) return named.failure();
  if (const auto twin = state.catalog.find(replayed->id); twin != state.catalog.end()) {
    return conflict("this experiment is here already, as '" + twin->second.status.name + "'");
  }
  if (state.outbox.deleted.contains(replayed->id)) {
    return conflict("this experiment is being deleted; import it again");
  }
  if (identify(state, name)) {
    return conflict("there is an experiment '" + name + "' already; import under another name");
  }

  Append& append = state.outbox.appends[replayed->id];
  for (const event::Entry& entry : entries) append.entries.push_back(write_entry(entry));
  Loaded& experiment = adopt(state, *std::move(replayed));
  record(state, experiment, event::ExperimentRenamed{name});
  // Importing is not submitting: it runs no code until someone resumes it.
  if (experiment.state == ExperimentState::running) {
    record(state, experiment, event::ExperimentPaused{});
  }
  for (const TrialNumber number : std::set(experiment.running))
    interrupt(state, experiment, number);
  return request::Done{};
}

}  // namespace

Result<request::Submit::Reply> execute(State& state, const request::Submit& submit) {
  auto spec = parse_spec(submit.spec);
  if (!spec) return spec.failure();
  if (auto runnable = check_runnable(*spec); !runnable) return runnable.failure();
  const auto reply = [&](Loaded& experiment, bool resumed, Notes notes) {
    settle(state, experiment);
    return request::Submit::Reply{make_status(state, experiment), resumed, std::move(notes)};
  };

  Loaded* old = nullptr;
  Notes notes;
  if (identify(state, spec->name)) {
    const auto found = find_experiment(state, spec->name);
    if (!found) return found.failure();
    old = *found;
    if (old->keys.contains(submit.key)) return reply(*old, old->revision > 1, {});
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
    notes.push_back(why + "starting anew; the earlier experiment is kept as " +
                    shelve(state, *old));
  }
  return reply(create(state, submit, *std::move(spec), *std::move(priors)), false,
               std::move(notes));
}

Result<ExperimentStatus> execute(State& state, const request::Update& update) {
  const auto found = find_experiment(state, update.experiment);
  if (!found) return found.failure();
  Loaded& experiment = **found;
  const auto spec = change_spec(*experiment.spec, update.changes);
  if (!spec) return spec.failure();
  std::vector<std::string> changes = breaking_changes(*experiment.spec, *spec);
  if (spec->name != experiment.spec->name) changes.emplace_back("name");
  if (spec->seed != experiment.spec->seed && changes.empty()) changes.emplace_back("seed");
  if (!changes.empty()) {
    return conflict("only budgets, resources, watchdogs and the like can change, not:\n  " +
                    join(changes, "\n  "));
  }
  if (auto runnable = check_runnable(*spec); !runnable) return runnable.failure();

  event::Submission next = experiment.submission;
  next.spec = write_spec(*spec);
  update_if_changed(state, experiment, std::move(next));
  const bool ran_out = is_finished(experiment.state) && !experiment.closed &&
                       experiment.state != ExperimentState::cancelled;
  if (ran_out && has_work(experiment, state.now.unix_time)) resume(state, experiment);
  settle(state, experiment);
  return make_status(state, experiment);
}

Result<request::Done> execute(State& state, const request::Import& import) {
  const bool repeated = std::ranges::any_of(
      state.loaded, [&](const auto& entry) { return entry.second.keys.contains(import.key); });
  if (repeated) return request::Done{};
  // Clients that gave up leave their pages behind.
  if (!state.imports.contains(import.key) && state.imports.size() == kMostOpenImports) {
    state.imports.erase(state.imports.begin());
  }
  std::vector<event::Entry> entries = std::move(state.imports[import.key]);
  state.imports.erase(import.key);
  for (const Map& fields : import.events) {
    auto entry = event::read_entry(pack(fields));
    if (!entry) return invalid("the export cannot be read: " + entry.failure().message);
    if (entry->seq > std::ssize(entries) + 1) {
      return conflict("events before number " + std::to_string(entry->seq) +
                      " are missing; if the broker was restarted, import again");
    }
    if (entry->seq > std::ssize(entries)) entries.push_back(*std::move(entry));
  }
  if (import.last) return finish_import(state, import, std::move(entries));
  state.imports[import.key] = std::move(entries);
  return request::Done{};
}

}  // namespace tunemq::broker
