/// Each hint comes while the experiment runs, and a sound experiment gets none.

#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Steps = std::vector<double>;
const Steps kNineEpochs{1, 2, 3, 4, 5, 6, 7, 8, 9};

/// Plays a program that reports at `steps`, saves checkpoints if asked to, and obeys its verdicts.
void train(Cluster& cluster, const Steps& steps, bool saves = false) {
  const Started worker = cluster.take_started();
  Ending ending = Ending::exited;
  for (const double step : steps) {
    if (worker.checkpoint && Step{step} <= worker.checkpoint->step) continue;
    const Verdict verdict = cluster.report(worker, step, x_of(worker) + (1 / step));
    if (saves) cluster.checkpoint(worker, step);
    if (verdict == Verdict::stop) ending = Ending::stopped;
    if (verdict == Verdict::stop || (worker.pause_at_budget && Step{step} >= worker.budget)) break;
  }
  cluster.tell(worker, WorkerEnded{.ending = ending, .seconds = Seconds{60}});
}

/// The hints after four attempts of a search that would go on for long.
std::vector<std::string> early_hints(const std::string& stopping, const Steps& steps) {
  Cluster cluster;
  cluster.submit(kSearch + "early_stopping: " + stopping);
  for (int attempt = 0; attempt < 4; ++attempt) train(cluster, steps);
  EXPECT_EQ(cluster.status().state, ExperimentState::running);
  return cluster.status().hints;
}

void print_with_unit(Cluster& cluster, const std::optional<std::string>& unit) {
  const Started worker = cluster.take_started();
  WorkerReported report{{Step{1}, {{"loss", x_of(worker)}}}};
  if (unit) report.units = {{{"loss", *unit}}};
  cluster.tell(worker, report);
  cluster.report(worker, 2, x_of(worker));
  cluster.tell(worker, WorkerEnded{});
}

TEST(Recommended, IsTheBestTrialWhereScoresAreEqual) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit(kSearch + "trials: 2");
  const Started first = cluster.take_started();
  cluster.complete(cluster.take_started(), 1);
  cluster.complete(first, 1);

  EXPECT_EQ(cluster.status().best->trial, 1);
  EXPECT_EQ(cluster.status().recommended->trial, 1);
}

TEST(Hints, NameACostThatIsNotReported) {
  for (const std::string cost : {"secnds", "seconds", "loss"}) {
    Cluster cluster;
    cluster.submit("minimize: loss, params: {x: {uniform: [0, 1]}}, cost: " + cost);
    cluster.complete(cluster.take_started(), 1);

    EXPECT_THAT(
        cluster.status().hints,
        testing::Contains(HasSubstr("reported no " + cost)).Times(cost == "secnds" ? 1 : 0));
  }
}

TEST(Hints, NoneAtAnyTimeForASoundExperiment) {
  for (const char* keys :
       {"trials: 8", "trials: 3, repeats: 3", "trials: 12,  early_stopping: asha",
        "trials: 12,  score: best, early_stopping: {method: asha, max_step: 9}",
        "trials: 12,  early_stopping: {method: asha, max_step: 27}",
        "trials: 12,  early_stopping: {method: asha, min_step: auto}",
        "trials: 12,  early_stopping: median", "trials: 12,  early_stopping: hyperband",
        "trials: 12,  early_stopping: {method: hyperband, max_step: 9}",
        "early_stopping: {method: pbt, min_step: 3, max_step: 9, population: 4}"}) {
    Cluster cluster{{machine("a", 2)}};
    cluster.submit(kSearch + keys);
    while (cluster.untaken() > 0) {
      train(cluster, kNineEpochs, true);
      ASSERT_THAT(cluster.status().hints, IsEmpty()) << keys;
    }
    EXPECT_EQ(cluster.status().state, ExperimentState::completed) << keys;
  }
}

TEST(Hints, NoneForHyperbandOnAProgramThatPrintsOneScoreForItsBudget) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 30, early_stopping: {method: hyperband, max_step: 81}");
  while (cluster.untaken() > 0) {
    const Started worker = cluster.take_started();
    // The agent counts such reports from 1, or on from the checkpoint.
    const double step = worker.checkpoint ? worker.checkpoint->step.value + 1 : 1;
    cluster.tell(worker, WorkerReported{{Step{step}, {{"loss", x_of(worker)}}}, false});
    cluster.checkpoint(worker, step);
    cluster.tell(worker, WorkerEnded{});
    ASSERT_THAT(cluster.status().hints, IsEmpty());
  }
}

TEST(Hints, EqualScoresForUnequalParametersUntilOneDiffers) {
  Cluster cluster;
  cluster.submit(kSearch);
  for (int trial = 0; trial < 4; ++trial) cluster.complete(cluster.take_started(), 0.5);
  EXPECT_THAT(cluster.status().hints, IsEmpty());
  cluster.complete(cluster.take_started(), 0.5);
  cluster.restart_broker();
  EXPECT_THAT(cluster.status().hints, ElementsAre(HasSubstr("the same score, loss=0.5")));
  cluster.complete(cluster.take_started(), 0.4);
  EXPECT_THAT(cluster.status().hints, IsEmpty());
}

TEST(Hints, EqualScoresInAShortSearchButNotForRepeatsOfOneSet) {
  for (const auto& [keys, hints] : {std::pair{"trials: 3", 1U}, {"trials: 1, repeats: 6", 0U}}) {
    Cluster cluster;
    cluster.submit(kSearch + keys);
    cluster.complete_all([](const Started&) { return 0.5; });
    EXPECT_EQ(cluster.status().hints.size(), hints) << keys;
  }
}

TEST(Hints, StepsThatDoNotFitEarlyStopping) {
  EXPECT_THAT(early_hints("asha", {0.1, 0.5, 1.0}), ElementsAre(HasSubstr("`min_step: auto`")));
  EXPECT_THAT(early_hints("{method: asha, min_step: auto}", {0.1, 0.5, 1.0}), IsEmpty());
  EXPECT_THAT(early_hints("{method: asha, max_step: 9}", {1}),
              ElementsAre(HasSubstr("reports loss only once")));
  EXPECT_THAT(early_hints("{method: asha, max_step: 1000}", kNineEpochs),
              ElementsAre(HasSubstr("trial 0 ended at step 9, far below")));
  EXPECT_THAT(early_hints("{method: asha, max_step: 9}", {20, 30}),
              ElementsAre(HasSubstr("at step 20, but early_stopping.max_step is 9")));
}

TEST(Hints, OutputThatArrivesOnlyWhenTheTrialHasEnded) {
  Cluster cluster;
  cluster.submit(kSearch + "early_stopping: {method: asha, max_step: 9}");
  for (const double loss : {0.1, 0.2, 0.3}) {
    const Started worker = cluster.take_started();
    cluster.report(worker, 1, loss);
    cluster.complete(worker, loss);
  }
  EXPECT_THAT(cluster.status().hints, ElementsAre(HasSubstr("flush its output")));
}

TEST(Hints, NoneForATrialThatWasJudgedAtItsLastStep) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2, early_stopping: {method: asha, max_step: 9}");
  for (const double last : {0.1, 0.2}) {
    const Started worker = cluster.take_started();
    cluster.report(worker, 1, 0.5);
    cluster.report(worker, 3, last);
    cluster.tell(worker, WorkerEnded{});
  }
  EXPECT_EQ(cluster.status().counts.at("completed"), 2);
  EXPECT_THAT(cluster.status().hints, IsEmpty());
}

TEST(Hints, ANoticeThatNamesTheCauseReplacesTheGeneralHint) {
  Cluster cluster;
  cluster.submit(kSearch + "early_stopping: asha");
  for (int trial = 0; trial < 4; ++trial) {
    const Started worker = cluster.take_started();
    cluster.report(worker, 1, x_of(worker));
    cluster.tell(worker, WorkerEnded{.notices = std::vector<Notice>{{"only_last_frame", "a bar"}}});
  }
  EXPECT_THAT(cluster.status().hints, ElementsAre("trial 0: a bar"));
}

TEST(Hints, EarlyStoppingOnAMeasuredObjective) {
  Cluster cluster;
  cluster.submit("minimize: seconds, params: {n: [1, 2]}, early_stopping: asha");
  cluster.tell(cluster.take_started(), WorkerEnded{.seconds = Seconds{1}});
  EXPECT_THAT(cluster.status().hints, ElementsAre(HasSubstr("measured when a trial ends")));
}

TEST(Hints, TrialsThatShareAMetricsFileLeaveTheMachineIdle) {
  Cluster cluster{{machine("a", 4)}};
  cluster.submit(kSearch + "metrics_file: out.json");
  EXPECT_THAT(cluster.status().hints, ElementsAre(HasSubstr("the same metrics_file")));
}

TEST(Hints, MixedUnits) {
  Cluster cluster;
  cluster.submit(kSearch);
  print_with_unit(cluster, "ms");
  print_with_unit(cluster, "ms");
  EXPECT_THAT(cluster.status().hints, IsEmpty());
  print_with_unit(cluster, std::nullopt);
  print_with_unit(cluster, "s");
  EXPECT_THAT(cluster.status().hints,
              ElementsAre(HasSubstr("trial 0 printed loss in 'ms' and trial 2 with no unit")));
}

TEST(Hints, PbtWithoutCheckpointsAlsoClaimsNoSchedule) {
  Cluster cluster;
  cluster.submit(kSearch +
                 "early_stopping: {method: pbt, min_step: 3, max_step: 9, population: 3}");
  train(cluster, kNineEpochs);
  EXPECT_THAT(cluster.status().hints,
              ElementsAre(AllOf(HasSubstr("checkpoint"), HasSubstr("trial 0"))));
  while (cluster.untaken() > 0) train(cluster, kNineEpochs);
  for (const TrialNumber trial : {0, 1, 2}) EXPECT_EQ(cluster.trial(trial).schedule->size(), 1);
}

TEST(Hints, TheFirstNoticeOfEachKind) {
  Cluster cluster;
  cluster.submit(kSearch);
  for (const std::string text : {"first", "second"}) {
    const Started worker = cluster.take_started();
    const std::vector<Notice> notices{{"two_labels", text}};
    cluster.tell(worker, WorkerReported{.report = {Step{1}, {{"loss", 1}}}, .notices = notices});
    cluster.tell(worker, WorkerEnded{.notices = std::vector<Notice>{{text, "at its end"}}});
  }
  EXPECT_THAT(cluster.status().hints,
              ElementsAre("trial 0: first", "trial 0: at its end", "trial 1: at its end"));
}

}  // namespace

}  // namespace tunemq::broker
