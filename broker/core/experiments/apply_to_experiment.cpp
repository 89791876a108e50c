/// Applies the events that concern a whole experiment.

#include <algorithm>
#include <tuple>

#include "broker/core/experiments/apply.hpp"
#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/event_checks.hpp"
#include "broker/core/experiments/format_1.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/stored_spec.hpp"

namespace tunemq::broker {
namespace {

/// A new policy is told of about this many of the latest reports, which bounds that event's work.
constexpr std::size_t kReportsToLearnFrom = 20'000;

/// From a millisecond to about three days, each bound twice the one before.
Histogram empty_run_times() {
  constexpr std::size_t kBounds = 29;
  Histogram histogram{.bounds = {0.001}, .counts = std::vector<std::int64_t>(kBounds + 1)};
  while (histogram.bounds.size() < kBounds) histogram.bounds.push_back(2 * histogram.bounds.back());
  return histogram;
}

/// Has one call operator for each type of event that concerns the whole experiment.
class ExperimentApplier {
 public:
  ExperimentApplier(Experiment& experiment, const event::Entry& entry)
      : experiment_(experiment), seq_(entry.seq), time_(entry.time) {}

  Result<> outcome;

  void operator()(const event::ExperimentCreated& change) {
    outcome = take_submission(change.submission);
    if (!outcome) return;
    experiment_.id = change.id;
    experiment_.name = change.name;
    experiment_.owner = change.owner;
    experiment_.creation_key = change.submission.key;
    experiment_.priors = change.priors;
    experiment_.created = time_;
    experiment_.run_times = empty_run_times();
    experiment_.policy = search::make_policy(*experiment_.spec, experiment_.plan.steps);
    for (std::int64_t row = 0; row < std::ssize(experiment_.spec->initial); ++row) {
      experiment_.initial_left.push_back(row);
    }
  }

  void operator()(const event::ExperimentUpdated& change) {
    const auto limits = [&] {
      const StopRules& stop = experiment_.spec->stop;
      return std::tuple(stop.time, stop.target, stop.plateau, stop.failures, experiment_.plan.sets,
                        experiment_.revision());
    };
    const auto before = limits();
    outcome = take_submission(change.submission);
    if (!outcome) return;
    if (limits() != before) experiment_.search_end.reset();
    if (const auto& rows = change.submission.initial_left) {
      experiment_.initial_left.assign(rows->begin(), rows->end());
    }
    if (change.submission.new_stopping.value_or(false)) change_stopping();
  }

  void operator()(const event::RerunRequested& change) { remember_key(experiment_, change.key, 0); }
  void operator()(const event::RerunAdvanced& change) { experiment_.rerun = change.pass; }
  void operator()(const event::ExperimentRenamed& change) { experiment_.name = change.name; }
  void operator()(const event::ExperimentClosed& /*change*/) { experiment_.closed = true; }
  void operator()(const event::SearchEnded& change) { experiment_.search_end = change.reason; }
  void operator()(const event::SpaceCounted& change) { experiment_.space_end = change.sets; }
  void operator()(const event::InputsResolved& change) { experiment_.inputs = change.inputs; }
  void operator()(const event::AgentSuspected& change) { experiment_.agents.on_suspected(change); }
  void operator()(const event::ExperimentPaused& /*change*/) {
    experiment_.state = ExperimentState::paused;
  }

  void operator()(const event::ExperimentResumed& /*change*/) {
    if (is_finished(experiment_.state)) experiment_.closed = false;
    experiment_.state = ExperimentState::running;
    experiment_.reason.reset();
  }

  void operator()(const event::ExperimentEnding& change) {
    experiment_.ending = change.end;
    experiment_.rerun.reset();
  }

  void operator()(const event::ExperimentFinished& change) {
    experiment_.state = change.state;
    experiment_.reason = change.reason;
    experiment_.ended = time_;
    experiment_.ending.reset();
    experiment_.rerun.reset();
    experiment_.search_end.reset();
  }

  void operator()(const event::StepsPlanned& change) {
    experiment_.steps = steps_of_format_1(*experiment_.spec->early_stopping, change.steps);
    if (experiment_.policy->on_planned(*experiment_.steps)) return;
    // Trials have run in full so far. The policy starts now, and is told of their curves.
    experiment_.policy = search::make_policy(*experiment_.spec, experiment_.steps);
    const TrialNumber first_recent = first_recent_trial();
    for (const Trial& trial : experiment_.trials) tell_policy_of(trial, first_recent);
  }

  void operator()(const event::SpaceGrew& change) {
    auto read = read_stored_spec(Map{{"params", Map{{change.name, change.domain}}}});
    if (!read) {
      outcome = read.failure();
      return;
    }
    Parameter& parameter = read->params.front();
    parameter.asked = true;
    const auto known = std::ranges::find(experiment_.asked, change.name, &Parameter::name);
    if (known == experiment_.asked.end()) {
      experiment_.asked.push_back(std::move(parameter));
    } else {
      *known = std::move(parameter);
    }
    experiment_.asked_in[change.name] = experiment_.revision();
    experiment_.plan = change.plan;
    on_space_changed();
  }

  void operator()(const event::AgentSetAside& change) {
    for (const TrialNumber number : experiment_.agents.on_set_aside(change)) {
      const Trial& trial = experiment_.trial(number);
      const std::string* agent = trial.attempts.back().sole_agent();
      if (trial.state == TrialState::failed && agent != nullptr &&
          experiment_.agents.suspects().contains(*agent)) {
        experiment_.owed_a_turn.insert(number);
      }
    }
  }

  void operator()(const event::FilesPruned& /*change*/) {
    experiment_.file_bytes = 0;
    experiment_.files_pruned_below = std::ssize(experiment_.trials);
    experiment_.checkpoint_holders.clear();
    experiment_.finished_with_checkpoints.clear();
    for (Trial& trial : experiment_.trials) {
      trial.checkpoints.clear();
      if (trial.stored_extras) trial.stored_extras->folders.clear();
      for (Attempt& attempt : trial.attempts) {
        for (Worker& worker : attempt.workers) {
          worker = {std::move(worker.placed), worker.acknowledged, std::move(worker.placement),
                    worker.ending};
        }
      }
    }
  }

  void operator()(const auto& /*change*/) {}

 private:
  Result<> take_submission(const event::Submission& submission) {
    auto spec = read_stored_spec(submission.spec);
    if (!spec) return spec.failure();
    if (auto fits = check_submission(experiment_, *spec, submission); !fits) return fits;

    const std::int64_t revision = submission.revision.value_or(1);
    if (revision > experiment_.revision()) {
      if (experiment_.spec) {
        experiment_.earlier_sources.push_back(experiment_.source_of(experiment_.revision()));
      }
      experiment_.revisions.push_back({revision, std::ssize(experiment_.trials), time_,
                                       submission.changes.value_or(std::vector<std::string>())});
      experiment_.results_at_best = experiment_.results();  // A plateau is counted anew.
    }
    for (const Parameter& parameter : spec->params) {
      if (parameter.was) experiment_.earlier_values.set(parameter.name, *parameter.was);
      std::erase_if(experiment_.asked,
                    [&](const Parameter& one) { return one.name == parameter.name; });
    }
    experiment_.plan = submission.plan ? *submission.plan : plan_of_format_1(*spec);
    experiment_.spec = std::make_shared<const Spec>(*std::move(spec));
    experiment_.submission = submission;
    experiment_.submission_seq = seq_;
    remember_key(experiment_, submission.key, 0);
    on_space_changed();
    return {};
  }

  void on_space_changed() {
    experiment_.results_seq = seq_;
    experiment_.space_end.reset();
    experiment_.required_features = required_features(*experiment_.spec);
    experiment_.search_spec = experiment_.spec;
    if (experiment_.asked.empty()) return;
    experiment_.required_features.emplace_back("suggest");
    experiment_.search_spec =
        std::make_shared<const Spec>(with_asked(*experiment_.spec, experiment_.asked));
  }

  /// The new policy learns from the curves so far. Under Hyperband, their trials join no bracket.
  void change_stopping() {
    const std::optional<EarlyStopping>& rules = experiment_.spec->early_stopping;
    const bool has_brackets = rules && rules->method == StoppingMethod::hyperband;
    experiment_.steps.reset();
    experiment_.policy = search::make_policy(*experiment_.spec, experiment_.plan.steps);
    experiment_.first_of_policy = std::ssize(experiment_.trials);
    const TrialNumber first_recent = first_recent_trial();
    for (Trial& trial : experiment_.trials) {
      trial.bracket = has_brackets ? search::kFullRun
                                   : experiment_.policy->next_bracket().value_or(search::kFullRun);
      tell_policy_of(trial, first_recent);
    }
  }

  [[nodiscard]] TrialNumber first_recent_trial() const {
    TrialNumber first = std::ssize(experiment_.trials);
    for (std::size_t reports = 0; first > 0 && reports < kReportsToLearnFrom;) {
      reports += experiment_.trial(--first).reports.size();
    }
    return first;
  }

  /// Of a trial that finished before the recent ones, the policy learns only that it existed.
  void tell_policy_of(const Trial& trial, TrialNumber first_recent) {
    search::Policy& policy = *experiment_.policy;
    if (trial.origin == Origin::confirmation) return;
    policy.on_created(trial.number, trial.bracket, trial.params);
    const bool has_ended = is_finished(trial.state) && !trial.suspended_from;
    if (has_ended && trial.number < first_recent) {
      return policy.on_finished(trial.number, experiment_.loss(trial));
    }
    Trial partial{.number = trial.number};
    for (const Report& report : trial.reports) {
      if (!trial.ran_elsewhere && add_to_curve(*experiment_.spec, partial, report)) {
        policy.on_report(trial.number, report.step, experiment_.loss(partial));
      }
    }
    if (has_ended) tell_policy_of_outcome(experiment_, trial, trial.state);
  }

  Experiment& experiment_;
  std::int64_t seq_;
  Seconds time_;
};

}  // namespace

Result<> apply_to_experiment(Experiment& experiment, const event::Entry& entry) {
  ExperimentApplier applier{experiment, entry};
  std::visit(applier, entry.change);
  return applier.outcome;
}

}  // namespace tunemq::broker
