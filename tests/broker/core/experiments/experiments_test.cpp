#include "broker/core/queries/error_groups.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/codec/msgpack.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using request::Action;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Experiments, StopAfterExactlyTenTrialsThatFailAlike) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit(kSearch + "trials: 100");
  while (cluster.untaken() > 0) {
    const Started worker = cluster.take_started();
    cluster.fail(worker, "bad value " + std::to_string(x_of(worker) - 0.5));
  }
  EXPECT_EQ(cluster.status().state, ExperimentState::failed);
  const Experiment& experiment = cluster.state.loaded.begin()->second;
  EXPECT_EQ(experiment.trials.size(), 10);
  EXPECT_THAT(cluster.scan<ErrorScan>().errors,
              ElementsAre(testing::Field(&ErrorGroup::count, 10)));
}

TEST(Experiments, GoOnWhileOneOfTheFirstTrialsIsStillRunning) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit(kSearch + "trials: 100");
  cluster.take_started();
  while (cluster.untaken() > 0) cluster.fail(cluster.take_started(), "the same");
  cluster.pass(Seconds{3});
  EXPECT_EQ(cluster.take_started().trial, 10);
}

TEST(Experiments, EndAtEachStopRuleAndCancelWhatRuns) {
  for (const auto& [rule, reason] : {std::pair{"stop: {target: 0.5}", "target of 0.5"},
                                     {"stop: {plateau: 1}", "no gain"},
                                     {"stop: {failures: 1}", "stop.failures"},
                                     {"fail_fast: true", "fail_fast"},
                                     {"stop: {time: 1s}", "time of 1s"}}) {
    Cluster cluster{{machine("a", 3)}};
    cluster.submit(kSearch + "trials: 100, " + rule);
    cluster.complete(cluster.take_started(), 0.5);
    cluster.fail(cluster.take_started(), "broken");
    cluster.pass(Seconds{2});
    EXPECT_THAT(cluster.status().reason.value_or(""), HasSubstr(reason));
    EXPECT_EQ(cluster.trial(2).state, TrialState::cancelled);
  }
}

TEST(Experiments, ABatchFailsIfAnyJobDoes) {
  Cluster cluster;
  cluster.submit("params: {n: [1, 2]}");
  cluster.fail(cluster.take_started(), "broken");
  cluster.tell(cluster.take_started(), WorkerEnded{});
  EXPECT_EQ(cluster.status().reason, "1 of 2 jobs failed");
}

TEST(Experiments, ASeededSerialSearchIsTheSameAfterARestartOrWithRaisedTrials) {
  const std::string spec = "minimize: loss, search: tpe, params: {x: {uniform: [0, 1]}}, trials: ";
  Cluster calm;
  calm.submit(spec + "20");
  calm.complete_all(x_of);

  Cluster shaken;
  shaken.submit(spec + "15");
  shaken.complete_all([&](const Started& worker) {
    if (worker.trial % 6 == 1) shaken.restart_broker();
    return x_of(worker);
  });
  EXPECT_TRUE(shaken.submit(spec + "20").resumed);
  shaken.complete_all(x_of);

  for (TrialNumber trial = 0; trial < 20; ++trial) {
    EXPECT_EQ(shaken.trial(trial).params, calm.trial(trial).params) << "trial " << trial;
  }
}

TEST(Submitting, RefusesAChangedSpaceUnlessFresh) {
  Cluster cluster;
  cluster.submit("minimize: loss, params: {x: [1, 2]}");
  const std::string changed = "minimize: loss, params: {x: [1, 3]}";
  EXPECT_THAT(cluster.try_submit(changed).failure().message, HasSubstr("--fresh"));

  EXPECT_THAT(cluster.submit(changed, {.key = "k", .fresh = true}).notes,
              ElementsAre(HasSubstr("kept as x-1")));
  cluster.submit(changed, {.key = "k", .fresh = true});
  EXPECT_EQ(cluster.state.catalog.size(), 2);
  EXPECT_EQ(cluster.status("x-1").state, ExperimentState::cancelled);
}

TEST(Submitting, StartsAnewAfterNothingButFailures) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  cluster.fail(cluster.take_started(), "a bug");
  EXPECT_FALSE(cluster.submit(kSearch + "trials: 1, command: mended").resumed);
  EXPECT_EQ(cluster.take_started().attempt, 1);
}

TEST(Submitting, ResumesTrialsOnTheirWayThoughTheOnlyResultIsAFailure) {
  Cluster cluster;
  cluster.submit(kSearch + "stop: {time: 1s}");
  cluster.fail(cluster.take_started(), "flaky");
  cluster.checkpoint(cluster.take_started(), 5);
  cluster.pass(Seconds{2});
  EXPECT_THAT(cluster.submit(kSearch + "stop: {time: 1s}").notes, ElementsAre(HasSubstr("`stop`")));
  cluster.submit(kSearch + "stop: {time: 1h}");
  EXPECT_EQ(cluster.take_started().checkpoint->step, Step{5});
}

TEST(Control, CancelledTrialsMakeNoPlateau) {
  Cluster cluster{{machine("a", 4)}};
  cluster.submit(kSearch + "stop: {plateau: 2}");
  cluster.complete(cluster.take_started(), 1);
  must(cluster.send(request::Control{"x", Action::cancel}));
  must(cluster.send(request::Control{"x", Action::resume}));
  EXPECT_EQ(cluster.status().counts.at("running"), 4);
}

TEST(Control, ARepeatedErrorFromAClientCostsOneRetry) {
  Cluster cluster{std::vector<Inventory>{}};
  cluster.submit(kSearch + "command: null, trials: 1, retries: 1");
  EXPECT_FALSE(try_ask(cluster.state, {"ask", "x"}));
  cluster.turn();
  const request::Tell error{.key = "1", .experiment = "x", .error = TrialError{}};
  must(cluster.send(error));
  must(cluster.send(error));
  EXPECT_EQ(cluster.trial(0).state, TrialState::waiting);
}

TEST(Submitting, RetriesFailedTrialsOnlyWhenAskedAndWarnsOfAChangedProgram) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2", {.programs = {{"train.py", "old"}}});
  cluster.fail(cluster.take_started(), "flaky");
  cluster.complete(cluster.take_started(), 1);
  EXPECT_THAT(cluster.submit(kSearch + "trials: 2", {.programs = {{"train.py", "new"}}}).notes,
              ElementsAre(HasSubstr("train.py has changed")));
  cluster.expect_nothing_else();

  cluster.submit(kSearch + "trials: 2", {.failed = request::Rerun::resume});
  cluster.complete(cluster.take_started(), 0.5);
  EXPECT_EQ(cluster.status().best->trial, 0);
  EXPECT_EQ(cluster.trial(0).error, std::nullopt);
}

TEST(Submitting, ARepeatedRequestRetriesFailedTrialsOnce) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  cluster.fail(cluster.take_started(), "broken");
  const request::Submit retry{.key = "k", .failed = request::Rerun::resume};
  cluster.submit(kSearch + "trials: 1", retry);
  cluster.fail(cluster.take_started(), "still broken");
  EXPECT_TRUE(cluster.submit(kSearch + "trials: 1", retry).resumed);
  cluster.expect_nothing_else();
}

TEST(Submitting, WarmStartHandsEarlierResultsToTheSampler) {
  Cluster cluster;
  cluster.submit(kSearch + "name: old, trials: 3");
  cluster.complete_all(x_of);
  EXPECT_THAT(
      cluster.try_submit("maximize: acc, params: {x: [1, 2]}, warm_start: old").failure().message,
      HasSubstr("other objectives"));
  cluster.submit("minimize: loss, params: {x: {uniform: [0, 1]}}, warm_start: old");
  EXPECT_EQ(must(find_experiment(cluster.state, "x"))->priors.size(), 3);
}

TEST(Control, CancelledWorkGoesOnWhenResumed) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  const Started first = cluster.take_started();
  must(cluster.send(request::Control{"x", Action::cancel}));
  cluster.complete(first, 0.1);
  EXPECT_EQ(cluster.trial(0).state, TrialState::cancelled);

  must(cluster.send(request::Control{"x", Action::resume}));
  EXPECT_EQ(cluster.take_started().params, first.params);
}

TEST(Control, UpdatesBudgetsButNotTheRepeats) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  cluster.complete_all(x_of);
  EXPECT_EQ(cluster.send(request::Update{"x", {{"repeats", 2}}}).failure().code,
            FailureCode::conflict);
  must(cluster.send(request::Update{"x", {{"trials", 2}}}));
  EXPECT_EQ(cluster.take_started().trial, 1);
}

TEST(Control, AddsSetsOnceAndEndsWhenClosed) {
  Cluster cluster;
  cluster.submit("minimize: loss, search: external, params: {x: {uniform: [0, 1]}}");
  const request::AddTrials add{"k", "x", {{{"x", 0.25}}, {{"x", 0.5}}}};
  EXPECT_THAT(must(cluster.send(add)).trials, ElementsAre(0, 1));
  EXPECT_THAT(must(cluster.send(add)).trials, ElementsAre(0, 1));
  EXPECT_FALSE(cluster.send(request::AddTrials{"other", "x", {{{"x", 0.1}}, {{"y", 1}}}}));
  cluster.complete_all(x_of);
  EXPECT_EQ(cluster.status().state, ExperimentState::running);
  must(cluster.send(request::Control{"x", Action::close}));
  EXPECT_EQ(cluster.status().reason, "it was closed after 2 trials");
}

TEST(Control, AskAndTellAreHarmlessToRepeat) {
  Cluster cluster{std::vector<Inventory>{}};
  cluster.submit(kSearch + "command: null, trials: 1");
  EXPECT_FALSE(try_ask(cluster.state, {"ask", "x"}));
  cluster.turn();
  EXPECT_EQ(must(*try_ask(cluster.state, {"ask", "x"})).trial->trial, 0);
  EXPECT_FALSE(must(*try_ask(cluster.state, {"another", "x"})).trial);

  const request::Tell step{.key = "1", .experiment = "x", .metrics = {{"loss", 2}}, .done = false};
  EXPECT_EQ(must(cluster.send(step)).verdict, Verdict::proceed);
  must(cluster.send(step));
  must(cluster.send(request::Tell{.key = "2", .experiment = "x", .metrics = {{"loss", 1}}}));
  EXPECT_EQ(cluster.status().best->score, 1);
  EXPECT_EQ(cluster.status().best->step, Step{1});
}

TEST(Import, TakesAWholeJournalAndRefusesADamagedOne) {
  Cluster source;
  source.submit(kSearch + "trials: 2");
  source.complete(source.take_started(), 0.5);
  request::Import import{.key = "k", .name = "copy"};
  for (const std::string& entry : source.journals.begin()->second) {
    import.events.push_back(must(unpack(entry)).as<Map>());
  }

  Cluster target;
  request::Import damaged = import;
  damaged.events[2].set("trial", 99);
  EXPECT_THAT(target.send(damaged).failure().message, HasSubstr("event 3 names trial 99"));
  must(target.send(import));
  EXPECT_EQ(target.status("copy").best->score, 0.5);
  EXPECT_EQ(target.status("copy").state, ExperimentState::paused);
  target.expect_nothing_else();
}

TEST(Import, StoresEachPageAsItComesAndGivesWayToALaterImportOrToTime) {
  Cluster source;
  source.submit(kSearch + "trials: 1");
  source.complete(source.take_started(), 0.5);
  std::vector<Map> events;
  for (const std::string& entry : source.journals.begin()->second)
    events.push_back(must(unpack(entry)).as<Map>());
  const auto first_page = [&](const std::string& key) {
    return request::Import{.key = key, .events = {events.begin(), events.end() - 1}, .last = false};
  };
  const auto last_page = [&](const std::string& key) {
    return request::Import{.key = key, .events = {events.back()}};
  };

  Cluster target;
  must(target.send(first_page("slow")));
  target.pass(kProvisionalLife * 0.9);
  EXPECT_THAT(target.send(last_page("slow")).failure().message, HasSubstr("import again"));
  must(target.send(first_page("earlier")));
  must(target.send(first_page("later")));
  EXPECT_THAT(target.send(last_page("earlier")).failure().message, HasSubstr("import again"));
  EXPECT_TRUE(target.state.catalog.empty());

  must(execute(target.state, last_page("later")));
  EXPECT_EQ(target.state.outbox.appends.begin()->second.after, std::ssize(events) - 1);
  target.turn();
  EXPECT_EQ(target.status().best->score, 0.5);
  EXPECT_THAT(target.send(first_page("again")).failure().message, HasSubstr("is here already"));
}

TEST(Import, KeepsAFinalResultWhoseProcessHadNotEnded) {
  Cluster source;
  source.submit(kSearch + "trials: 1");
  source.tell(source.take_started(),
              WorkerReported{.report = {Step{1}, {{"loss", 0.2}}}, .done = true});
  request::Import import{.key = "k"};
  for (const std::string& entry : source.journals.begin()->second)
    import.events.push_back(must(unpack(entry)).as<Map>());

  Cluster target;
  must(target.send(import));
  EXPECT_EQ(target.trial(0).state, TrialState::completed);
}

TEST(Control, ALateRepeatOfAnEarlierTellChangesNothing) {
  Cluster cluster{std::vector<Inventory>{}};
  cluster.submit(kSearch + "command: null, trials: 1");
  EXPECT_FALSE(try_ask(cluster.state, {"ask", "x"}));
  cluster.turn();
  const request::Tell first{.key = "1", .experiment = "x", .metrics = {{"loss", 2}}, .done = false};
  must(cluster.send(first));
  must(cluster.send(
      request::Tell{.key = "2", .experiment = "x", .metrics = {{"loss", 1}}, .done = false}));
  must(cluster.send(first));
  EXPECT_EQ(cluster.trial(0).score, 1);
}

TEST(Feed, HasSelfContainedRecordsWithConsecutiveIds) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  cluster.complete(cluster.take_started(), 0.5);
  List types;
  for (const FeedRecord& record : cluster.feed) {
    const Map fields = must(parse_json(record.json)).as<Map>();
    types.push_back(fields.at("type"));
    EXPECT_EQ(fields.at("id"), Value(types.size()));
    EXPECT_EQ(fields.at("trial").as<Map>().at("score"), Value(0.5));
  }
  EXPECT_THAT(types, ElementsAre("trial_finished", "best_changed", "experiment_finished"));
}

TEST(Placement, NeverSplitsAFractionOverTwoDevices) {
  Cluster cluster{{machine("a", 64, 8)}};
  cluster.submit(kSearch + "trials: 60, resources: {gpus: 0.15}");
  EXPECT_EQ(cluster.untaken(), 48);
}

TEST(Placement, SaysWhatCannotRunAndGoesOnWithSmallerWork) {
  Cluster cluster{{machine("a", 4, 2)}};
  cluster.submit("params: {n: [4, 1]}, resources: {gpus: '{n}'}");
  const Started small = cluster.take_started();
  EXPECT_EQ(cluster.trial(0).reason, "a trial needs gpus: 4, and the largest agent has 2");
  EXPECT_FALSE(cluster.status().unplaceable);
  cluster.tell(small, WorkerEnded{});
  EXPECT_TRUE(cluster.status().unplaceable);
}

TEST(Placement, FollowsLabelsAndFallsBackToTheCpu) {
  Cluster cluster;
  cluster.submit(kSearch + "resources: {gpus: 1, fallback: cpu, labels: {zone: eu}}");
  EXPECT_EQ(cluster.status().waiting, "no agent has the label zone=eu");
  Inventory labelled = machine("b", 1);
  labelled.labels = {{"zone", "eu"}};
  cluster.join(labelled);
  EXPECT_EQ(cluster.take_started().demand.gpus, Amount{});
}

TEST(Placement, SharesEquallyWithinAPriority) {
  Cluster cluster{std::vector<Inventory>{}};
  cluster.submit(kSearch + "name: low, priority: -1");
  cluster.submit(kSearch + "name: one");
  cluster.submit(kSearch + "name: two");
  cluster.submit(kSearch + "name: urgent, priority: 1, trials: 2");
  cluster.join(machine("a", 8));
  std::vector<std::int64_t> running;
  for (const char* name : {"low", "one", "two", "urgent"}) {
    running.push_back(cluster.status(name).counts.at("running"));
  }
  EXPECT_THAT(running, ElementsAre(0, 3, 3, 2));
}

TEST(Placement, GivesLargeTrialsTheirTurnAmongEndlessSmallOnes) {
  for (const char* size : {"resources: {cpus: 2}", "workers: 4"}) {
    Cluster cluster{{machine("a", 2), machine("b", 2)}};
    cluster.submit(kSearch + "name: small, trials: unlimited");
    cluster.submit(kSearch + "name: large, trials: 1, " + size);
    for (int ended = 0; ended < 4; ++ended) cluster.complete(cluster.take_started(), 1);
    EXPECT_EQ(cluster.trial(0, "large").state, TrialState::running) << size;
  }
}

TEST(Placement, HoldsToConcurrencyAndHintsAtTheIdleMachine) {
  Cluster cluster{{machine("a", 64)}};
  cluster.submit(kSearch + "concurrency: 1");
  EXPECT_EQ(cluster.untaken(), 1);
  EXPECT_EQ(cluster.status().waiting, "concurrency is 1");
  EXPECT_THAT(cluster.status().hints, ElementsAre(HasSubstr("most of the machine unused")));

  cluster.submit("name: learner, minimize: loss, search: tpe, params: {x: {uniform: [0, 1]}}");
  EXPECT_EQ(cluster.status("learner").counts.at("running"), 25);
  EXPECT_THAT(*cluster.status("learner").waiting, HasSubstr("so that the searcher can learn"));
}

}  // namespace
}  // namespace tunemq::broker
