/// What a trial is said to have achieved: its state, its score, its model and its error.

#include "broker/core/queries/error_groups.hpp"
#include "broker/core/queries/queries.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

const std::string kAsha = kSearch + "trials: 3, early_stopping: {method: asha, max_step: 27}";
const std::string kTimed = "minimize: seconds, search: grid, params: {n: [1, 2, 3]}, ";

/// Submits an ASHA search whose first trial is a good one, and returns the second.
Started second_of_asha(Cluster& cluster) {
  cluster.submit(kAsha);
  const Started good = cluster.take_started();
  cluster.report(good, 1, 0.1);
  cluster.complete(good, 0.1);
  return cluster.take_started();
}

TrialDetail detail_of(const Cluster& cluster, TrialNumber trial) {
  const request::GetTrials get{.from = trial, .limit = 1, .details = true};
  return query(cluster.state, cluster.state.loaded.begin()->second, get).trials.at(0);
}

std::vector<double> kept_steps(const Cluster& cluster, TrialNumber trial) {
  std::vector<double> steps;
  for (const Checkpoint& checkpoint : detail_of(cluster, trial).checkpoints)
    steps.push_back(checkpoint.step.value);
  return steps;
}

WorkerEnded leaving(Ending ending, const std::string& folder) {
  return {.ending = ending, .artifacts = BlobRef{folder}};
}

TEST(Pruning, SparesATrialAtItsLastStep) {
  Cluster cluster;
  const Started bad = second_of_asha(cluster);
  cluster.tell(bad, WorkerReported{.report = {Step{1}, {{"loss", 0.9}}}, .last = true});
  EXPECT_EQ(cluster.report(bad, 1, 0.9), Verdict::proceed);
  cluster.tell(bad, WorkerEnded{});
  EXPECT_EQ(cluster.trial(1).state, TrialState::completed);
}

TEST(Pruning, SparesATrialThatHadExitedAndKeepsItsWholeCurve) {
  Cluster cluster;
  const Started late = second_of_asha(cluster);
  EXPECT_EQ(cluster.report(late, 1, 0.9), Verdict::stop);
  cluster.report(late, 2, 0.05);
  cluster.restart_broker();
  cluster.tell(late, WorkerEnded{.seconds = Seconds{60}});
  EXPECT_EQ(cluster.trial(1).state, TrialState::completed);
  EXPECT_EQ(cluster.status().best->score, 0.05);
}

TEST(Pruning, HoldsForATrialThatIsToldToStopAndReturnsAResult) {
  Cluster cluster;
  const Started bad = second_of_asha(cluster);
  cluster.report(bad, 1, 0.9);
  cluster.tell(bad, WorkerReported{.report = {Step{1}, {{"loss", 0.0}}}, .done = true});
  cluster.tell(bad, WorkerEnded{.seconds = Seconds{60}});
  EXPECT_EQ(cluster.trial(1).state, TrialState::pruned);
  EXPECT_EQ(cluster.trial(1).score, 0.9);
}

TEST(Pruning, HoldsForATrialThatIsQuickerThanAnyVerdict) {
  Cluster cluster;
  const Started bad = second_of_asha(cluster);
  cluster.report(bad, 1, 0.9);
  cluster.report(bad, 2, 0.0);
  cluster.tell(bad, WorkerEnded{.seconds = Seconds{0.01}});
  EXPECT_EQ(cluster.trial(1).state, TrialState::pruned);
}

TEST(Pruning, GivesNoVerdictOnProgramsThatPrintOneScoreAtTheirEnd) {
  Cluster cluster;
  cluster.submit(kAsha);
  for (const double loss : {0.1, 0.9}) {
    const Started worker = cluster.take_started();
    cluster.tell(worker, WorkerReported{.report = {Step{1}, {{"loss", loss}}}, .numbered = false});
    EXPECT_EQ(cluster.state.loaded.begin()->second.trial(worker.trial).live->verdict,
              Verdict::proceed);
    cluster.tell(worker, WorkerEnded{});
  }
  EXPECT_EQ(cluster.status().counts.at("completed"), 2);
}

TEST(ScoreBest, KeepsTheCheckpointThatScoredAndResumesFromTheLatest) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1, score: best");
  const Started first = cluster.take_started();
  double step = 0;
  for (const double loss : {0.5, 0.1, 0.4, 0.9}) {
    cluster.report(first, ++step, loss);
    cluster.checkpoint(first, step);
  }
  cluster.tell(first, WorkerEnded{Ending::interrupted});
  const Started second = cluster.take_started();
  EXPECT_EQ(second.checkpoint->step, Step{4});
  cluster.tell(second, WorkerEnded{});

  EXPECT_THAT(kept_steps(cluster, 0), ElementsAre(2, 4));
  EXPECT_EQ(cluster.released_blobs.size(), 2);
  EXPECT_EQ(detail_of(cluster, 0).scored_step, Step{2});
  EXPECT_EQ(cluster.status().best->step, Step{2});
}

TEST(ScoreBest, KeepsTheEarlierBestUntilTheBetterOneIsStored) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1, score: best");
  const Started worker = cluster.take_started();
  double step = 0;
  for (const double loss : {0.2, 0.5, 0.1}) cluster.report(worker, ++step, loss);
  cluster.checkpoint(worker, 1);
  cluster.checkpoint(worker, 2);
  EXPECT_THAT(kept_steps(cluster, 0), ElementsAre(1, 2));
  cluster.checkpoint(worker, 3);
  EXPECT_THAT(kept_steps(cluster, 0), ElementsAre(3));
}

TEST(ScoreBest, APbtCopyTakesTheCheckpointThatScoredWithTheScore) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit(
      kSearch +
      "score: best, early_stopping: {method: pbt, min_step: 2, max_step: 4, population: 2}");
  for (const double loss : {0.1, 0.5}) {
    const Started worker = cluster.take_started();
    for (const double step : {1, 2}) {
      cluster.report(worker, step, loss * step);
      cluster.checkpoint(worker, step);
    }
    cluster.tell(worker, WorkerEnded{Ending::paused});
  }
  EXPECT_EQ(cluster.trial(1).score, 0.1);
  EXPECT_EQ(detail_of(cluster, 1).checkpoints.at(0).blob.key,
            detail_of(cluster, 0).checkpoints.at(0).blob.key);
}

TEST(KeepDir, HandsOnTheLastFolderAndTheCurveUpToWhereItResumes) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1, keep_dir: true, score: best");
  const Started first = cluster.take_started();
  EXPECT_FALSE(first.folder);
  cluster.report(first, 1, 0.2);
  cluster.report(first, 2, 0.1);
  cluster.tell(first, leaving(Ending::interrupted, "one"));
  cluster.tell(cluster.take_started(), WorkerEnded{Ending::interrupted});

  const Started third = cluster.take_started();
  EXPECT_EQ(third.folder->key, "one");
  cluster.report(third, 2, 0.3);
  cluster.tell(third, WorkerEnded{});
  EXPECT_EQ(cluster.trial(0).score, 0.2);
}

TEST(KeepDir, GivesNoFolderAfterARestartOrWithoutTheKey) {
  for (const std::string keep : {"true", "false"}) {
    Cluster cluster;
    const std::string spec = kSearch + "trials: 1, keep_dir: " + keep;
    cluster.submit(spec);
    cluster.tell(cluster.take_started(), leaving(Ending::interrupted, "one"));
    EXPECT_EQ(cluster.take_started().folder.has_value(), keep == "true");
    cluster.submit(spec, {.unfinished = request::Rerun::restart});
    EXPECT_FALSE(cluster.take_started().folder);
  }
}

TEST(MeasuredObjectives, AreThoseOfTheAttemptThatCompleted) {
  Cluster cluster;
  cluster.submit("minimize: [seconds, cpu_seconds, peak_memory], retries: 1, params: {n: [1]}");
  cluster.tell(cluster.take_started(), WorkerEnded{.ending = Ending::failed,
                                                   .seconds = Seconds{50},
                                                   .cpu_seconds = Seconds{50},
                                                   .peak_memory = 9000});
  cluster.tell(cluster.take_started(),
               WorkerEnded{.seconds = Seconds{3}, .cpu_seconds = Seconds{2}, .peak_memory = 1000});
  EXPECT_EQ(cluster.status().best->score, 3);
  EXPECT_EQ(cluster.trial(0).metrics,
            (Metrics{{"seconds", 3}, {"cpu_seconds", 2}, {"peak_memory", 1000}}));
}

TEST(MeasuredObjectives, GiveWayOnceAnyTrialReportsTheName) {
  Cluster cluster;
  cluster.submit(kTimed);
  cluster.tell(cluster.take_started(), WorkerEnded{.seconds = Seconds{0.01}});
  EXPECT_EQ(cluster.status().best->score, 0.01);

  const Started reporting = cluster.take_started();
  cluster.tell(reporting, WorkerReported{{Step{1}, {{"seconds", 70}}}});
  cluster.tell(reporting, WorkerEnded{.seconds = Seconds{90}});
  cluster.tell(cluster.take_started(), WorkerEnded{.seconds = Seconds{0.01}});

  EXPECT_EQ(cluster.status().best->score, 70);
  for (const TrialNumber silent : {0, 2}) {
    EXPECT_EQ(cluster.trial(silent).error->kind, ErrorKind::no_score);
    EXPECT_EQ(cluster.trial(silent).score, std::nullopt);
  }
}

TEST(Errors, NoScoreCarriesTheReadersAdviceAndStaysOneGroup) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2");
  for (const char* advice : {"it printed: adam loss is 3", "it printed: sgd loss is 4"}) {
    cluster.tell(cluster.take_started(), WorkerEnded{.advice = advice});
  }
  EXPECT_EQ(cluster.trial(0).error->message,
            "the trial never reported 'loss'\nit printed: adam loss is 3");
  EXPECT_EQ(cluster.scan<ErrorScan>().errors.size(), 1);
}

TEST(Errors, AGroupsHeadlineIsTrueOfAllItsTrials) {
  Cluster cluster;
  cluster.submit("params: {n: [1, 2, 3]}");
  for (const std::string status : {"1", "-3", "42"}) {
    cluster.fail(cluster.take_started(), "layer 2: exit status " + status + ".\nat " + status);
  }
  EXPECT_EQ(cluster.scan<ErrorScan>().errors.at(0).error.message,
            "layer 2: exit status <number>.\nat 1");
}

TEST(Status, EstimatesNoTimeWhileNothingRunsOrCanStart) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 5");
  cluster.complete(cluster.take_started(), 1);
  EXPECT_TRUE(cluster.status().seconds_left);
  cluster.crash("a");
  cluster.pass(Seconds{16});
  EXPECT_FALSE(cluster.status().seconds_left);
  EXPECT_THAT(*cluster.status().waiting, StartsWith("no agent is connected"));
}

}  // namespace

}  // namespace tunemq::broker
