#include "broker/core/experiments/trials.hpp"

#include <algorithm>
#include <cmath>

#include "broker/core/queries/views.hpp"
#include "schemas/base/text.hpp"
#include "search/space/trial_seed.hpp"

namespace tunemq::broker {
namespace {

/// How long an error that looks like a peer's death waits for the peer's own.
constexpr Seconds kPeerErrorPatience{3};

bool at_budget(const Trial& trial) {
  const std::optional<Step>& budget = trial.live->budget;
  return budget && trial.score && trial.step()->value >= budget->value * (1 - 1e-9);
}

/// When one worker dies, the others fail too, with errors like these.
bool blames_a_peer(const TrialError& error) {
  const auto signs = {"reset by peer", "closed by peer", "Broken pipe", "NCCL",
                      "Connection refused"};
  return std::ranges::any_of(
      signs, [&](const char* sign) { return error.message.find(sign) != std::string::npos; });
}

/// The end that speaks for the whole attempt, once there is one.
std::optional<WorkerEnded> decisive_end(const Trial& trial, Seconds now) {
  const std::vector<WorkerEnded>& ends = trial.live->ends;
  const std::vector<Worker>& workers = trial.attempts.back().workers;
  if (ends.empty()) return std::nullopt;
  const bool all_ended = ends.size() == workers.size();

  const WorkerEnded* consequence = nullptr;
  for (const WorkerEnded& end : ends) {
    if (end.ending == Ending::interrupted || end.ending == Ending::returned) return end;
    if (end.ending != Ending::failed) continue;
    if (!end.error || !blames_a_peer(*end.error)) return end;
    if (consequence == nullptr) consequence = &end;
  }
  const std::optional<Ending> leader = workers.front().ending;
  if (leader == Ending::stopped || leader == Ending::paused) return WorkerEnded{*leader};
  if (consequence != nullptr) {
    const bool overdue = now - trial.live->first_end >= kPeerErrorPatience;
    return all_ended || overdue ? std::optional(*consequence) : std::nullopt;
  }
  if (!all_ended) return std::nullopt;
  return std::ranges::max(ends, {}, [](const WorkerEnded& end) { return end.log_tail.size(); });
}

/// What is wrong with the scores of a trial that ended well. One that was cut short need only
/// have the first objective.
std::optional<TrialError> score_error(const Spec& spec, const Trial& trial, const WorkerEnded& end,
                                      bool cut_short) {
  const Metrics metrics = final_metrics(spec, trial);
  for (const Objective& objective : spec.objectives) {
    const auto found = metrics.find(objective.metric);
    if (found == metrics.end()) {
      std::set<std::string> seen{end.seen_names.begin(), end.seen_names.end()};
      for (const auto& [name, value] : metrics) seen.insert(name);
      const std::string advice = seen.empty()
                                     ? "print a line such as " + objective.metric + "=0.31"
                                     : "it reported " + join({seen.begin(), seen.end()}, ", ");
      return TrialError{.kind = ErrorKind::no_score,
                        .message = "the trial never reported '" + objective.metric + "'; " + advice,
                        .log_tail = end.log_tail};
    }
    if (!std::isfinite(found->second)) {
      return TrialError{.kind = ErrorKind::diverged,
                        .message = objective.metric + " is " + format_number(found->second),
                        .log_tail = end.log_tail};
    }
    if (cut_short) break;
  }
  return std::nullopt;
}

/// The loss of a set that could be the best: all its runs have ended, and it is feasible.
std::optional<double> contending_loss(const Experiment& experiment, std::int64_t set) {
  const std::int64_t repeats = experiment.spec->repeats;
  for (TrialNumber run = set * repeats; run < (set + 1) * repeats; ++run) {
    if (!experiment.has_trial(run) || !is_finished(experiment.trial(run).state)) return {};
  }
  const search::Observation seen = observe(experiment, set);
  if (seen.outcome != search::Outcome::completed || seen.violation > 0) return {};
  return seen.losses.front();
}

void update_best(State& state, Loaded& experiment, std::int64_t changed) {
  if (experiment.spec->is_batch()) return;
  const Objective& objective = experiment.spec->objectives.front();
  const std::optional<event::BestChanged>& best = experiment.best;
  // The best set's own mean can get worse, when a failed run of it is tried again.
  const bool rank_all = best && best->trial / experiment.spec->repeats == changed;
  std::optional<double> to_beat;
  if (best && !rank_all) to_beat = objective.loss(best->score);

  std::optional<std::int64_t> winner;
  const std::int64_t end = rank_all ? experiment.sets() : changed + 1;
  for (std::int64_t set = rank_all ? 0 : changed; set < end; ++set) {
    const std::optional<double> loss = contending_loss(experiment, set);
    if (!loss || (to_beat && *to_beat <= *loss)) continue;
    to_beat = loss;
    winner = set;
  }
  if (!winner) return;
  record(state, experiment,
         event::BestChanged{representative(experiment, *winner).number, objective.loss(*to_beat)});
}

void keep_best_checkpoints(State& state, Loaded& experiment) {
  const std::optional<std::int64_t> keep = experiment.spec->checkpoints.keep_best;
  const std::set<TrialNumber>& holders = experiment.finished_with_checkpoints;
  while (keep && std::ssize(holders) > *keep) {
    const TrialNumber worst = std::ranges::max(holders, {}, [&](TrialNumber number) {
      const Trial& trial = experiment.trial(number);
      const bool is_best = experiment.best && experiment.best->trial == number;
      return std::tuple(!is_best, trial.state, experiment.loss(trial), number);
    });
    keep_checkpoints(state, experiment, worst, 0);
  }
}

void record_outcome(State& state, Loaded& experiment, TrialNumber number, TrialState outcome,
                    std::optional<std::string> reason, bool suspended) {
  const Trial& trial = experiment.trial(number);
  TrialRecord result = make_record(experiment, trial);
  result.state = outcome;
  result.reason = std::move(reason);
  if (outcome == TrialState::failed) result.error = trial.attempts.back().error;
  record(state, experiment, event::TrialFinished{number, std::move(result), suspended});
  if (suspended) return;
  update_best(state, experiment, number / experiment.spec->repeats);
  keep_best_checkpoints(state, experiment);
}

void fail_attempt(State& state, Loaded& experiment, TrialNumber number, TrialError error) {
  record(state, experiment, event::AttemptEnded{number, Ending::failed, std::move(error)});
  const Trial& trial = experiment.trial(number);
  if (trial.own_errors > experiment.spec->retries || trial.lost_agents > kLostAgentRetries) {
    finish_trial(state, experiment, number, TrialState::failed);
  }
}

}  // namespace

TrialNumber create_set(State& state, Loaded& experiment, const Params& params,
                       std::optional<std::string> key) {
  const TrialNumber first = std::ssize(experiment.trials);
  for (TrialNumber number = first; number < first + experiment.spec->repeats; ++number) {
    // 31 bits, which every library takes. Negative streams are not the sampler's.
    const std::int64_t seed = search::trial_seed(*experiment.spec->seed, number);
    std::optional<std::int64_t> bracket = experiment.policy->admit();
    if (bracket == search::kFullRun) bracket.reset();
    record(state, experiment,
           event::TrialCreated{number, params, seed, bracket, std::exchange(key, std::nullopt)});
  }
  return first;
}

bool takes_reports(const Trial& trial) {
  const LiveAttempt& live = *trial.live;
  return live.verdict == Verdict::proceed && !live.done;
}

void on_report(State& state, Loaded& experiment, TrialNumber number, const WorkerReported& report,
               std::optional<std::string> key) {
  const Trial& trial = experiment.trial(number);
  const std::optional<Step> rung = experiment.policy->run_until(number);
  record(state, experiment, event::TrialReported{number, report, std::move(key)});
  if (!report.done && experiment.policy->run_until(number) != rung) {
    record(state, experiment, event::TrialJudged{trial.number, experiment.policy->judge(number)});
  }
}

void conclude_if_due(State& state, Loaded& experiment, TrialNumber number) {
  if (auto end = decisive_end(experiment.trial(number), state.now.unix_time)) {
    conclude(state, experiment, number, *std::move(end));
  }
}

void conclude(State& state, Loaded& experiment, TrialNumber number, WorkerEnded end) {
  const Trial& trial = experiment.trial(number);
  const LiveAttempt& live = *trial.live;
  // A committed result stands, whatever became of the processes afterwards.
  const bool pruned = live.verdict == Verdict::stop;
  if (pruned) end.ending = Ending::stopped;
  if (live.done) end.ending = Ending::exited;

  if (end.ending == Ending::failed) {
    fail_attempt(state, experiment, number, end.error.value_or(TrialError{}));
    return;
  }
  const bool withdrawn = end.ending == Ending::stopped && !pruned && !at_budget(trial);
  if (withdrawn || end.ending == Ending::interrupted || end.ending == Ending::returned) {
    interrupt(state, experiment, number);
    return;
  }

  if (live.pauses && live.scores == 1 && !live.numbered && !at_budget(trial)) {
    record(state, experiment, event::ReportMoved{number, *live.budget});
  }
  const bool paused = live.pauses && !live.done && at_budget(trial);
  if (auto error = score_error(*experiment.spec, trial, end, pruned || paused)) {
    fail_attempt(state, experiment, number, *std::move(error));
    return;
  }
  record(state, experiment, event::AttemptEnded{number, paused ? Ending::paused : end.ending});
  if (paused) {
    record(state, experiment, event::TrialPaused{number});
  } else {
    finish_trial(state, experiment, number, pruned ? TrialState::pruned : TrialState::completed);
  }
}

void promote(State& state, Loaded& experiment, const search::Promotion& promotion) {
  record(
      state, experiment,
      event::TrialPromoted{promotion.trial, promotion.budget, promotion.donor, promotion.params});
}

void finish_trial(State& state, Loaded& experiment, TrialNumber number, TrialState outcome) {
  record_outcome(state, experiment, number, outcome, std::nullopt, false);
}

void cancel_trial(State& state, Loaded& experiment, TrialNumber number, const std::string& reason,
                  bool suspended) {
  const Trial& trial = experiment.trial(number);
  if (trial.live && !takes_reports(trial)) {
    // Its final result, or the verdict on it, was committed first.
    conclude(state, experiment, number, {Ending::stopped});
    if (is_finished(trial.state)) return;
  }
  if (trial.live) {
    const bool unstarted = trial.live->queued && !trial.started();
    record(state, experiment,
           event::AttemptEnded{number, unstarted ? Ending::returned : Ending::stopped});
  }
  record_outcome(state, experiment, number, TrialState::cancelled, reason, suspended);
}

void interrupt(State& state, Loaded& experiment, TrialNumber number) {
  const Trial& trial = experiment.trial(number);
  const bool ran = trial.started() || trial.attempts.back().workers.empty();
  record(state, experiment,
         event::AttemptEnded{number, ran ? Ending::interrupted : Ending::returned});
}

void keep_checkpoints(State& state, Loaded& experiment, TrialNumber number, std::int64_t keep) {
  if (std::ssize(experiment.trial(number).checkpoints) > keep) {
    record(state, experiment, event::CheckpointsReleased{number, keep});
  }
}

}  // namespace tunemq::broker
