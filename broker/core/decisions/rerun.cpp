#include "broker/core/decisions/rerun.hpp"

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/trials.hpp"

namespace tunemq::broker {
namespace {

/// Looking at a trial costs far less than changing it.
constexpr std::int64_t kVisitsPerChange = 50;

void rerun_trial(State& state, LoadedExperiment& experiment, const Trial& trial,
                 const event::RerunPass& pass) {
  using request::Rerun;
  const bool failed = trial.state == TrialState::failed;
  const Rerun rule = failed ? pass.failed : pass.unfinished;
  if (trial.suspended_from || (failed && rule != Rerun::keep)) {
    record(state, experiment, event::TrialReopened{trial.number});
  }
  if (is_finished(trial.state)) return;
  if (rule == Rerun::keep) {
    cancel_trial(state, experiment, trial.number, "it was not resumed", false);
  } else if (rule == Rerun::restart) {
    if (trial.live) interrupt_trial(state, experiment, trial.number);
    discard_progress(state, experiment, trial.number);
  }
}

}  // namespace

void resume(State& state, LoadedExperiment& experiment, const event::RerunPass& pass) {
  if (experiment.state != ExperimentState::running)
    record(state, experiment, event::ExperimentResumed{});
  if (experiment.suspended > 0 || pass.failed != request::Rerun::keep ||
      pass.unfinished != request::Rerun::resume) {
    continue_rerun(state, experiment, pass);
  }
}

void continue_rerun(State& state, LoadedExperiment& experiment, event::RerunPass pass) {
  const std::int64_t last_seq = experiment.seq + state.settings.slice;
  const TrialNumber end = pass.next + (kVisitsPerChange * state.settings.slice);
  for (; experiment.has_trial(pass.next); ++pass.next) {
    if (pass.next == end || experiment.seq >= last_seq) {
      record(state, experiment, event::RerunAdvanced{pass});
      return;
    }
    rerun_trial(state, experiment, experiment.trial(pass.next), pass);
  }
  if (experiment.rerun) record(state, experiment, event::RerunAdvanced{});
}

}  // namespace tunemq::broker
