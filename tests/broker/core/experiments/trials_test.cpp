#include <cmath>

#include "broker/core/queries/queries.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Seconds kPastTimeout{16};

TEST(Broker, RetriesTheTrialOfALostAgentWithTheSameParameters) {
  Cluster cluster{{machine("a", 1), machine("b", 1)}};
  cluster.submit(kSearch + "trials: 1");
  const Started first = cluster.take_started();
  cluster.checkpoint(first, 2);

  cluster.crash(first.agent);
  cluster.pass(kPastTimeout);

  const Started second = cluster.take_started();
  EXPECT_EQ(second.params, first.params);
  EXPECT_EQ(second.attempt, 2);
  EXPECT_EQ(second.checkpoint->step, Step{2});
  cluster.expect_nothing_else();
}

TEST(Broker, FailsATrialThatTakesItsAgentDownEveryTime) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  for (std::int64_t attempt = 0; attempt <= kLostAgentRetries; ++attempt) {
    cluster.crash(cluster.take_started().agent);
    cluster.pass(kPastTimeout);
    cluster.join(machine("a", 1));
  }
  EXPECT_EQ(cluster.trial(0).error->kind, ErrorKind::lost);
  cluster.expect_nothing_else();
}

TEST(Broker, KeepsARunningAttemptAcrossItsOwnRestartAndDoesNotCountTheOutage) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1, stop: {time: 1h}");
  const Started worker = cluster.take_started();

  cluster.state.now.unix_time += Seconds{86'400};
  cluster.restart_broker();
  cluster.complete(worker, 0.5);

  EXPECT_EQ(cluster.trial(0).attempts, 1);
  EXPECT_EQ(cluster.status().state, ExperimentState::completed);
}

TEST(Broker, RetriesOwnErrorsButNotInterruptionsAgainstTheLimit) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1, retries: 1");
  cluster.tell(cluster.take_started(), WorkerEnded{Ending::interrupted});
  cluster.fail(cluster.take_started(), "once");
  cluster.fail(cluster.take_started(), "twice");
  EXPECT_EQ(cluster.trial(0).error->message, "twice");
  EXPECT_EQ(cluster.status().state, ExperimentState::failed);
}

TEST(Broker, ScoresThatAreNotFiniteDivergeAndAreNeverBest) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 4");
  for (const double loss : {std::nan(""), 0.5, -HUGE_VAL, 0.3}) {
    cluster.complete(cluster.take_started(), loss);
  }
  EXPECT_EQ(cluster.status().best->score, 0.3);
  EXPECT_EQ(cluster.trial(0).error->kind, ErrorKind::diverged);
  EXPECT_EQ(cluster.trial(2).error->kind, ErrorKind::diverged);
}

TEST(Broker, NamesWhatWasSeenWhenThereIsNoScore) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  cluster.tell(cluster.take_started(), WorkerEnded{.seen_names = {"acc"}});
  EXPECT_EQ(cluster.trial(0).error->message, "the trial never reported 'loss'; it reported acc");
}

TEST(Broker, TakesTheBestReportWhenAsked) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1, score: best");
  const Started worker = cluster.take_started();
  for (const double step : {1, 2, 3}) cluster.report(worker, step, std::abs(step - 2));
  cluster.tell(worker, WorkerEnded{});
  EXPECT_EQ(cluster.status().best->score, 0);
  EXPECT_EQ(cluster.status().best->metrics.at("loss"), 0);
}

TEST(Broker, KeepsAFinalResultWhenTheAgentIsLostAfterIt) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  cluster.tell(cluster.take_started(), WorkerReported{{Step{1}, {{"loss", 0.2}}}, true, true});
  cluster.crash("a");
  cluster.pass(kPastTimeout);
  EXPECT_EQ(cluster.trial(0).state, TrialState::completed);
}

TEST(Broker, KeepsAFinalResultWhenTheExperimentIsCancelledAfterIt) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2");
  cluster.tell(cluster.take_started(), WorkerReported{{Step{1}, {{"loss", 0.2}}}, true, true});
  must(cluster.send(request::Control{"x", request::Action::cancel}));
  EXPECT_EQ(cluster.status().best->score, 0.2);
}

TEST(Broker, DemotesTheBestSetWhenARetriedRunWorsensItsMean) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2, repeats: 2");
  cluster.complete(cluster.take_started(), 0.1);
  cluster.fail(cluster.take_started(), "flaky");
  cluster.complete_all([](const Started&) { return 0.3; });
  cluster.submit(kSearch + "trials: 2, repeats: 2", {.failed = request::Rerun::resume});
  cluster.complete(cluster.take_started(), 0.9);
  EXPECT_EQ(cluster.status().best->mean_score, 0.3);
}

TEST(Broker, PrunesAtTheRungWhateverIsReportedBeforeTheVerdictArrives) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2, early_stopping: {method: asha, max_step: 9}");
  const Started good = cluster.take_started();
  EXPECT_EQ(good.run_until, Step{1});
  EXPECT_EQ(cluster.report(good, 1, 0.1), Verdict::proceed);
  cluster.complete(good, 0.1);

  const Started bad = cluster.take_started();
  EXPECT_EQ(cluster.report(bad, 1, 0.9), Verdict::stop);
  cluster.report(bad, 9, 0.0);
  cluster.restart_broker();
  cluster.tell(bad, WorkerEnded{Ending::stopped});

  EXPECT_EQ(cluster.trial(1).state, TrialState::pruned);
  EXPECT_EQ(cluster.trial(1).reason, "it was not among the best at its rung");
  EXPECT_EQ(cluster.trial(1).step, Step{1});
  EXPECT_EQ(cluster.status().best->trial, 0);
}

TEST(Broker, StopsEarlyByTheFirstOfSeveralObjectives) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit("minimize: [loss, size], params: {x: [1, 2]}, early_stopping: asha");
  const Started accurate = cluster.take_started();
  const Started small = cluster.take_started();
  cluster.tell(accurate, WorkerReported{{Step{1}, {{"loss", 1}, {"size", 9}}}});
  cluster.tell(small, WorkerReported{{Step{1}, {{"loss", 2}, {"size", 1}}}});
  EXPECT_EQ(cluster.report(accurate, 2, 1), Verdict::proceed);
  EXPECT_EQ(cluster.report(small, 2, 1), Verdict::stop);
}

TEST(Broker, HyperbandResumesFromCheckpointsAndEndsWithNothingPaused) {
  for (const int slots : {1, 4}) {
    Cluster cluster{{machine("a", slots)}};
    cluster.submit(kSearch + "trials: 17, early_stopping: {method: hyperband, max_step: 9}");
    while (cluster.untaken() > 0) {
      const Started worker = cluster.take_started();
      EXPECT_EQ(worker.checkpoint.has_value(), worker.attempt > 1);
      cluster.checkpoint(worker, worker.budget->value);
      cluster.complete(worker, x_of(worker));
    }
    const ExperimentStatus status = cluster.status();
    EXPECT_EQ(status.counts.at("completed") + status.counts.at("pruned"), 17);
    EXPECT_GE(status.counts.at("pruned"), 9);
    EXPECT_EQ(status.best->step, Step{9});
  }
}

TEST(Broker, HyperbandTakesOneUnnumberedScoreForTheWholeBudget) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 17, early_stopping: {method: hyperband, max_step: 9}");
  while (cluster.untaken() > 0) {
    const Started worker = cluster.take_started();
    cluster.tell(worker, WorkerReported{{Step{1}, {{"loss", x_of(worker)}}}, false});
    cluster.tell(worker, WorkerEnded{});
  }
  EXPECT_GE(cluster.status().counts.at("pruned"), 9);
}

TEST(Broker, ATrialThatExitsBelowItsBudgetIsComplete) {
  Cluster cluster;
  cluster.submit(kSearch +
                 "trials: 6, early_stopping: {method: hyperband, min_step: 3, max_step: 27}");
  for (int trial = 0; trial < 6; ++trial) {
    const Started worker = cluster.take_started();
    cluster.report(worker, 2, 0.5);
    cluster.tell(worker, WorkerEnded{});
  }
  EXPECT_EQ(cluster.status().counts.at("completed"), 6);
  cluster.expect_nothing_else();
}

TEST(Broker, LearnsMaxStepFromTheFirstTrial) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 5, early_stopping: {method: hyperband}");
  const Started first = cluster.take_started();
  EXPECT_EQ(first.budget, std::nullopt);
  cluster.report(first, 9, 0.5);
  cluster.tell(first, WorkerEnded{});
  EXPECT_EQ(cluster.take_started().budget, Step{9});
}

TEST(Broker, PbtCopiesACheckpointAndKeepsItWhileAnyTrialHoldsIt) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit(
      "minimize: loss, params: {x: {uniform: [0, 1]}}, "
      "early_stopping: {method: pbt, min_step: 2, max_step: 4, population: 2}");
  for (const double loss : {0.1, 0.9}) {
    const Started worker = cluster.take_started();
    cluster.checkpoint(worker, 2);
    cluster.complete(worker, loss);
  }
  const Started winner = cluster.take_started();
  const Started copy = cluster.take_started();
  EXPECT_EQ(copy.checkpoint->blob.key, winner.checkpoint->blob.key);

  cluster.checkpoint(winner, 4);
  EXPECT_EQ(std::ranges::count(cluster.released_blobs, copy.checkpoint->blob.key), 0);
  cluster.checkpoint(copy, 4);
  EXPECT_EQ(cluster.released_blobs.back(), copy.checkpoint->blob.key);

  const std::vector<SchedulePhase> schedule = *cluster.trial(1).schedule;
  ASSERT_EQ(schedule.size(), 2);
  EXPECT_EQ(schedule[0].trial, 0);
  EXPECT_EQ(schedule[1].step, Step{2});
  EXPECT_EQ(schedule[1].params, copy.params);
}

TEST(Broker, KeepsOnlyTheLastCheckpointsOfTheBestTrials) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 20, checkpoints: {keep_last: 1, keep_best: 2}");
  cluster.complete_all([&](const Started& worker) {
    for (const double step : {1, 2, 3, 4, 5}) cluster.checkpoint(worker, step);
    return std::abs(static_cast<double>(worker.trial) - 7.4);
  });
  EXPECT_EQ(cluster.released_blobs.size(), 98);
  EXPECT_THAT(cluster.state.loaded.begin()->second.finished_with_checkpoints, ElementsAre(7, 8));
}

TEST(Broker, RanksRepeatsByTheirMean) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2, repeats: 2");
  for (const double loss : {0.0, 1.0, 0.3, 0.5}) cluster.complete(cluster.take_started(), loss);
  EXPECT_EQ(cluster.trial(0).params, cluster.trial(1).params);
  EXPECT_NE(cluster.trial(0).seed, cluster.trial(1).seed);
  EXPECT_EQ(cluster.status().best->trial, 2);
  EXPECT_EQ(cluster.status().best->mean_score, 0.4);
}

/// Submits an ASHA search with two runs of each set, and completes the first set with a loss of
/// 0.5.
void complete_first_of_repeated_sets(Cluster& cluster) {
  cluster.submit(kSearch + "trials: 3, repeats: 2, early_stopping: {method: asha, max_step: 9}");
  for (int run = 0; run < 2; ++run) {
    const Started worker = cluster.take_started();
    cluster.report(worker, 1, 0.5);
    cluster.report(worker, 3, 0.5);
    cluster.complete(worker, 0.5);
  }
}

TEST(Broker, LetsAnUnluckyRunFinishIfAnotherOfItsSetDid) {
  Cluster cluster;
  complete_first_of_repeated_sets(cluster);
  const Started lucky = cluster.take_started();
  cluster.report(lucky, 1, 0.4);
  cluster.complete(lucky, 0.4);

  const Started unlucky = cluster.take_started();
  EXPECT_EQ(cluster.report(unlucky, 1, 0.9), Verdict::proceed);
  cluster.complete(unlucky, 0.9);
  EXPECT_EQ(cluster.status().best->mean_score, 0.5);
}

TEST(Broker, LetsTheFirstRunAtARungDecideForItsSet) {
  Cluster cluster{{machine("a", 2)}};
  complete_first_of_repeated_sets(cluster);
  const Started first = cluster.take_started();
  const Started second = cluster.take_started();

  EXPECT_EQ(cluster.report(first, 1, 0.1), Verdict::proceed);
  EXPECT_EQ(cluster.report(second, 1, 0.9), Verdict::proceed);
  EXPECT_EQ(cluster.report(second, 3, 0.9), Verdict::stop);
  EXPECT_EQ(cluster.report(first, 3, 0.1), Verdict::stop);
}

TEST(Broker, StopsTheOtherRunsOfASetThatItsProgramPruned) {
  Cluster cluster;
  complete_first_of_repeated_sets(cluster);
  const Started first = cluster.take_started();
  cluster.report(first, 1, 0.1);
  cluster.tell(first, WorkerPruned{"too large"});
  cluster.tell(first, WorkerEnded{Ending::stopped});

  const Started second = cluster.take_started();
  EXPECT_EQ(cluster.report(second, 1, 0.1), Verdict::stop);
  cluster.tell(second, WorkerEnded{Ending::stopped});
  EXPECT_EQ(cluster.trial(second.trial).reason, "trial 2, a run of the same set, was stopped");
}

TEST(Broker, SaysWhenTheBestMeanLacksARun) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2, repeats: 2");
  cluster.complete(cluster.take_started(), 0.1);
  cluster.fail(cluster.take_started(), "flaky");
  cluster.complete_all([](const Started&) { return 0.3; });
  EXPECT_THAT(cluster.status().hints,
              testing::Contains(testing::HasSubstr("only 1 of the best set's 2 runs completed")));
}

TEST(Broker, LeavesInfeasibleAndDominatedTrialsOffTheFront) {
  Cluster cluster;
  cluster.submit(
      "minimize: [loss, size], params: {x: [1, 2, 3, 4]}, search: grid, "
      "constraints: {size: {max: 5}}");
  for (const auto& [loss, size] : {std::pair{1.0, 3.0}, {2, 2}, {3, 3}, {0, 9}}) {
    const Started worker = cluster.take_started();
    cluster.tell(worker, WorkerReported{{Step{1}, {{"loss", loss}, {"size", size}}}});
    cluster.tell(worker, WorkerEnded{});
  }
  const auto front = cluster.scan<FrontScan>();
  EXPECT_THAT(front.trials, ElementsAre(testing::Field(&TrialRecord::trial, 0),
                                        testing::Field(&TrialRecord::trial, 1)));
  EXPECT_EQ(cluster.status().best->trial, 0);
  EXPECT_EQ(cluster.trial(3).feasible, false);
}

TEST(Broker, FailsAllWorkersTogetherWithTheRealError) {
  Cluster cluster{{machine("a", 1), machine("b", 1)}};
  cluster.submit(kSearch + "trials: 1, workers: 2");
  const Started one = cluster.take_started();
  const Started other = cluster.take_started();
  cluster.fail(one, "Connection reset by peer");
  EXPECT_EQ(cluster.trial(0).state, TrialState::running);
  cluster.fail(other, "name 'epochs' is not defined");
  EXPECT_THAT(cluster.trial(0).error->message, HasSubstr("epochs"));
}

}  // namespace
}  // namespace tunemq::broker
