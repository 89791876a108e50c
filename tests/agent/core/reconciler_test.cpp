#include "tests/agent/core/agent_fixture.hpp"

namespace tunemq::agent {
namespace {

TEST_F(Agent, HoldsAWorkerUntilItsEndIsAcknowledgedAndNeverStartsItAgain) {
  want("a");
  launch();
  const Assignment old = assignment;
  EXPECT_EQ(exit().ending, Ending::exited);
  EXPECT_THAT(after(), IsEmpty());
  EXPECT_THAT(allocator.taken, IsEmpty());
  EXPECT_EQ(status().held.front().records.size(), 2);

  EXPECT_THAT(acknowledge(), IsEmpty());
  EXPECT_THAT(send(), IsEmpty());
  core.on_assignment(old, now);
  EXPECT_THAT(after(), IsEmpty());
  EXPECT_THAT(status().held, IsEmpty());
}

TEST_F(Agent, ListensToAnotherStoreWhateverItsEpoch) {
  send();
  assignment = {.store = "wiped", .plans = assignment.plans};
  want("a");

  EXPECT_THAT(send(), ElementsAre("start a"));
}

TEST_F(Agent, KeepsTheReservationOfAnUnlistedWorkerUntilItsTreeIsGone) {
  want("a");
  launch();
  assignment.workers.clear();
  want("b").queued = true;

  EXPECT_THAT(send(), ElementsAre("abandon a", "end a"));
  EXPECT_THAT(status().held.front().records, IsEmpty());
  EXPECT_THAT(after(1min), IsEmpty());
  worker().on_exit();
  EXPECT_THAT(after(), ElementsAre("start b"));
  EXPECT_EQ(status().held.size(), 1);
}

TEST_F(Agent, ReturnsWhatDoesNotFitUnlessItIsQueued) {
  want("a");
  want("z").queued = true;
  want("c");
  want("d").queued = true;
  launch();

  EXPECT_EQ(last_record("c").ending, Ending::returned);
  worker().on_exit();
  EXPECT_THAT(after(), ElementsAre("start z"));
}

TEST_F(Agent, FailsAWorkerWhoseSpecItCannotRead) {
  plan(R"(, "retries": "many")");
  want("a");

  EXPECT_THAT(send(), IsEmpty());
  EXPECT_EQ(last_record("a").error->kind, ErrorKind::launch);
  EXPECT_THAT(allocator.taken, IsEmpty());
}

TEST_F(Agent, ARankAboveZeroReservesAndWaitsForTheRendezvous) {
  want("a").rank = 1;
  EXPECT_THAT(send(), IsEmpty());
  EXPECT_THAT(allocator.taken, ElementsAre("a"));
  wanted().rendezvous = {"host", 1};
  launch();

  EXPECT_THAT(report(1), ElementsAre("continue"));
  EXPECT_EQ(status().held.front().records.size(), 1);
}

TEST_F(Agent, AReportAtTheRungWaitsForItsVerdictAndTheTrialHasItsGraceToExit) {
  want("a").run_until = Step{3};
  launch();
  EXPECT_THAT(report(2), ElementsAre("continue"));
  EXPECT_THAT(report(5), IsEmpty());
  EXPECT_THAT(send(), IsEmpty());

  wanted().verdict = Verdict::stop;
  EXPECT_THAT(acknowledge(), ElementsAre("stop"));
  EXPECT_THAT(after(kGrace), ElementsAre("end a"));
  EXPECT_EQ(exit(Ending::failed).ending, Ending::stopped);
}

TEST_F(Agent, WaitsOnlyOnceForABrokerThatIsAway) {
  want("a").run_until = Step{1};
  launch();

  EXPECT_THAT(report(1), IsEmpty());
  EXPECT_THAT(after(kVerdictTimeout), ElementsAre("continue"));
  EXPECT_THAT(report(2), ElementsAre("continue"));
  acknowledge();
  EXPECT_THAT(report(3), IsEmpty());
}

TEST_F(Agent, SignalsATrialThatOnlyPrintsButNotAtItsBudget) {
  allocator.count = 2;
  want("a").budget = Step{3};
  want("b").budget = Step{3};
  send();
  report(3, ReportSource::printed);
  for (WantedWorker& each : assignment.workers) each.verdict = Verdict::stop;

  EXPECT_THAT(send(), ElementsAre("end b"));
  EXPECT_THAT(after(1min), IsEmpty());
  EXPECT_EQ(exit().ending, Ending::exited);
}

TEST_F(Agent, PausesAtTheScoreOfItsLastStepAndNotAtAnotherMetricBeforeIt) {
  want("a").budget = Step{3};
  wanted().pause_at_budget = true;
  launch();
  worker().on_report({{Step{3}, {{"train_loss", 1}}}}, ReportSource::socket, now);
  EXPECT_THAT(after(), ElementsAre("continue"));
  EXPECT_THAT(report(3), ElementsAre("pause"));
}

TEST_F(Agent, PausesATrialThatGoesPastItsBudget) {
  want("a").budget = Step{3};
  wanted().pause_at_budget = true;
  launch();

  EXPECT_THAT(report(4), ElementsAre("pause"));
  EXPECT_THAT(report(4), ElementsAre("pause"));
  EXPECT_THAT(after(1min), IsEmpty());
  EXPECT_THAT(report(5), ElementsAre("pause", "end a"));
  EXPECT_EQ(exit().ending, Ending::paused);
}

TEST_F(Agent, AnswersOnlyOnceTheCheckpointIsCopiedHoweverLongThatTakes) {
  plan(R"(, "watchdog": {"silence": "1m"})");
  want("a");
  launch();

  EXPECT_THAT(report(1, ReportSource::checkpoint), IsEmpty());
  EXPECT_THAT(after(1h), IsEmpty());
  worker().on_checkpoint_copied();
  EXPECT_THAT(after(), ElementsAre("continue"));
}

TEST_F(Agent, AFinalResultStandsWhateverFollows) {
  want("a");
  launch();
  worker().on_report({.report = {Step{1}, {{"loss", 1}}}, .done = true}, ReportSource::socket, now);

  EXPECT_THAT(after(), ElementsAre("continue"));
  EXPECT_THAT(after(kGrace), ElementsAre("end a"));
  EXPECT_EQ(exit(Ending::failed).ending, Ending::exited);
}

TEST_F(Agent, PollingIsIdleAndSlowWorkIsNot) {
  want("a");
  launch();
  TreeUsage usage;
  const auto spend = [&](int minutes, Seconds cpu, std::int64_t bytes) {
    std::vector<std::string> actions;
    for (; minutes > 0 && actions.empty(); --minutes) {
      usage.cpu += cpu;
      usage.transferred += bytes;
      worker().on_usage(usage, now + 1min);
      actions = after(1min);
    }
    return actions;
  };

  EXPECT_THAT(spend(60, 2s, 0), IsEmpty());
  EXPECT_THAT(spend(60, 0s, 1 << 20), IsEmpty());
  EXPECT_THAT(spend(10, 0.1s, 1000), ElementsAre("end a with stacks"));
  const TrialError error = *exit().error;
  EXPECT_EQ(error.kind, ErrorKind::hung);
  EXPECT_EQ(error.traceback, "stacks");
}

TEST_F(Agent, GrowingMemoryIsWorkAlsoAfterMuchWasFreed) {
  want("a");
  launch();
  worker().on_usage({.memory = 1 << 30}, now);

  for (std::int64_t minute = 0; minute < 30; ++minute) {
    worker().on_usage({.memory = minute << 20}, now + 1min);
    ASSERT_THAT(after(1min), IsEmpty()) << minute;
  }
}

TEST_F(Agent, KnowsTheFirstStepOfItsBestScore) {
  plan(R"(, "score": "best")");
  want("a");
  launch();
  double step = 0;
  for (const double loss : {0.5, 0.1, -std::numeric_limits<double>::infinity(), 0.1, 0.9}) {
    report(++step, ReportSource::printed, loss);
  }

  EXPECT_EQ(worker().best_step(), Step{2});
}

TEST_F(Agent, GivesNoGraceAboveTheMemoryLimit) {
  want("a").demand.memory = 100 << 20;
  launch();
  worker().on_usage({.memory = 500 << 20}, now);

  EXPECT_THAT(after(), ElementsAre("end a now"));
  EXPECT_THAT(exit().error->message, ::testing::ContainsRegex("500MiB.*100MiB"));
}

TEST_F(Agent, LeavingInterruptsReturnsTheQueueAndEndsWithAGoodbye) {
  want("a");
  want("b").queued = true;
  launch();
  core.leave();
  EXPECT_THAT(after(), ElementsAre("end a"));
  EXPECT_THAT(report(1), ElementsAre("pause"));
  core.leave(0s);
  EXPECT_THAT(after(), ElementsAre("end a now"));

  EXPECT_EQ(exit().ending, Ending::interrupted);
  EXPECT_EQ(last_record("b").ending, Ending::returned);
  EXPECT_FALSE(core.finished());
  assignment.workers.clear();
  send();
  EXPECT_TRUE(status().leaving);
  EXPECT_TRUE(core.finished());
}

TEST_F(Agent, LeavesWhenIdleForLongAndNotWhileItWorks) {
  want("a");
  launch();
  after(2h);
  exit();
  acknowledge();
  after(59min);
  EXPECT_FALSE(core.leaving());
  after(1min);
  EXPECT_TRUE(core.leaving());
}

TEST_F(Agent, GoesOnTakingWorkOnceADrainIsUndone) {
  want("a");
  launch();
  assignment.drain = true;
  send();
  EXPECT_TRUE(status().draining);

  assignment.drain = false;
  send();
  exit();
  acknowledge();

  EXPECT_FALSE(status().draining);
  EXPECT_FALSE(core.leaving());
}

TEST_F(Agent, RetiringLetsWhatRunsFinishAndReturnsTheRest) {
  want("a");
  want("b").queued = true;
  launch();
  core.retire();

  EXPECT_THAT(after(1h), IsEmpty());
  EXPECT_TRUE(status().leaving);
  EXPECT_FALSE(core.leaving());
  EXPECT_EQ(last_record("b").ending, Ending::returned);
  EXPECT_EQ(exit().ending, Ending::exited);
  assignment.workers.clear();
  send();
  EXPECT_TRUE(core.leaving());
}

TEST_F(Agent, APreemptedWorkerKeepsTheCheckpointOfItsGrace) {
  want("a");
  launch();
  wanted().preempted = true;

  EXPECT_THAT(send(), ElementsAre("end a"));
  EXPECT_THAT(report(1), ElementsAre("pause"));
  worker().on_checkpoint_stored({Step{1}});
  EXPECT_EQ(exit(Ending::failed).ending, Ending::interrupted);
  EXPECT_EQ(records<WorkerCheckpointed>().size(), 1);
}

TEST_F(Agent, GivesBackAWorkerThatIsPreemptedWhenItFirstHearsOfIt) {
  want("a").preempted = true;

  EXPECT_THAT(send(), IsEmpty());
  EXPECT_EQ(last_record("a").ending, Ending::returned);
}

TEST_F(Agent, AFinalResultStandsThoughTheWorkerIsPreempted) {
  want("a");
  launch();
  wanted().preempted = true;
  send();
  worker().on_report({.report = {Step{1}, {{"loss", 1}}}, .done = true}, ReportSource::socket, now);

  EXPECT_EQ(exit(Ending::failed).ending, Ending::exited);
}

TEST_F(Agent, NeverStartsAWorkerThatCameWithoutItsParameters) {
  want("a").blobs.clear();
  EXPECT_THAT(send(), IsEmpty());
  EXPECT_THAT(status().held, IsEmpty());

  wanted().blobs = "blobs/";
  EXPECT_THAT(send(), ElementsAre("start a"));
}

TEST_F(Agent, FailsTheWorkerThatUsesTheMostMemory) {
  allocator.count = 2;
  want("a");
  want("b");
  send();
  for (const char* id : {"a", "b"}) {
    core.find({id})->on_launched(now);
    core.find({id})->on_usage({.memory = id[0]}, now);
  }
  core.fail_largest_worker({ErrorKind::oom});

  EXPECT_THAT(after(), ElementsAre("end b now"));
}

TEST_F(Agent, AsksForStacksOnceAndRepliesUntilTheRequestGoes) {
  want("a");
  launch();
  assignment.stacks = {{"request", {"a"}}};
  EXPECT_THAT(send(), ElementsAre("inspect a"));
  EXPECT_THAT(send(), IsEmpty());
  core.on_stacks("request", "text");

  EXPECT_EQ(status().stacks.front().text, "text");
  EXPECT_EQ(status().stacks.size(), 1);
  assignment.stacks.clear();
  send();
  EXPECT_THAT(status().stacks, IsEmpty());
}

TEST_F(Agent, AShortTrialTakesOneStatus) {
  status();
  want("a");
  launch();
  report(1, ReportSource::printed);
  EXPECT_FALSE(core.take_status(now));
  worker().on_exit();
  worker().on_stored({});

  EXPECT_EQ(core.take_status(now)->held.front().records.size(), 3);
}

TEST(RecordQueue, RecordsEverFewerOfEndlessReportsButAlwaysTheBestAndTheLast) {
  RecordQueue queue{std::make_shared<const Spec>(Spec{.objectives = {{"loss"}}})};
  std::vector<double> steps;
  const auto deliver = [&] {
    HeldWorker held;
    std::size_t room = 1;
    queue.write(held, room);
    for (const WorkerUpdate& record : held.records) {
      const auto* reported = std::get_if<WorkerReported>(&record);
      if (reported != nullptr) steps.push_back(reported->report.step.value);
    }
    queue.acknowledge(held.first + std::ssize(held.records) - 1);
  };
  for (int step = 1; step <= 100'003; ++step) {
    queue.push(WorkerReported{{Step{1.0 * step}, {{"loss", std::abs(step - 99'991)}}}});
    if (step % 100 == 0) deliver();
  }
  queue.push(WorkerEnded{});
  deliver();

  EXPECT_LT(steps.size(), 30'000);
  EXPECT_EQ(steps.at(RecordQueue::kAllReports - 1), RecordQueue::kAllReports);
  EXPECT_TRUE(std::ranges::is_sorted(steps));
  EXPECT_TRUE(std::ranges::binary_search(steps, 99'991));
  EXPECT_EQ(steps.back(), 100'003);
}

TEST_F(Agent, ThinsAFloodOfReportsButKeepsTheBestAndTheLastInOrder) {
  constexpr int kReports = 80'001;
  constexpr int kBest = 12'345;
  want("a");
  launch();
  for (int step = 1; step <= kReports; ++step) {
    worker().on_report({{Step{1.0 * step}, {{"loss", step == kBest ? 0 : 1}}}},
                       ReportSource::printed, now);
  }
  worker().on_checkpoint_stored({});

  std::vector<double> steps;
  for (HeldWorker held; !(held = status().held.front()).records.empty(); acknowledge()) {
    EXPECT_EQ(held.first, wanted().acknowledged + 1);
    for (const WorkerUpdate& record : held.records) {
      const auto* reported = std::get_if<WorkerReported>(&record);
      if (reported != nullptr) steps.push_back(reported->report.step.value);
    }
  }
  EXPECT_LT(steps.size(), kReports / 3);
  EXPECT_TRUE(std::ranges::is_sorted(steps));
  EXPECT_TRUE(std::ranges::binary_search(steps, kBest));
  EXPECT_EQ(steps.back(), kReports);
}

}  // namespace
}  // namespace tunemq::agent
