/// What the journal holds, and how journals, agents and clients of release 0.1.0 are served.

#include "broker/core/experiments/format_1.hpp"
#include "broker/core/queries/queries.hpp"
#include "broker/core/scheduling/assignment.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spec_text.hpp"
#include "tests/broker/core/cluster.hpp"
#include "tests/support/replay.hpp"

namespace tunemq::broker {
namespace {

using testing::HasSubstr;

const std::string kAutomatic = "minimize: loss, params: {x: {uniform: [0, 1]}}, ";

/// Edits each stored event, and restarts the broker on the result.
void rewrite_journal(Cluster& cluster, const std::function<void(Map&)>& edit) {
  for (std::string& bytes : cluster.journals.begin()->second) {
    Map event = must(unpack(bytes)).as<Map>();
    edit(event);
    bytes = pack(event);
  }
  cluster.restart_broker();
}

void as_format_1(Map& event) {
  event.erase("plan");
  event.erase("brackets");
  if (!event.contains("spec")) return;
  Map spec = event.at("spec").as<Map>();
  spec.erase("capture");
  spec.erase("keep_dir");
  event.set("spec", spec);
}

Inventory first_release(const std::string& name) {
  Inventory agent = machine(name, 1);
  agent.version.reset();
  agent.features.clear();
  return agent;
}

Map spec_sent_to_the_agent(const Cluster& cluster) {
  return make_assignment(cluster.state, cluster.state.agents.begin()->second)
      .plans.at(0)
      .spec.as<Map>();
}

TEST(Format, KeepsTheMethodThatAutoChoseWhenTrialsAreRaised) {
  Cluster cluster{std::vector<Inventory>{}};
  EXPECT_EQ(cluster.submit(kAutomatic + "trials: 10").status.search, "gp");
  EXPECT_EQ(must(cluster.send(request::Update{"x", {{"trials", 1001}}})).search, "gp");
  EXPECT_EQ(cluster.submit(kAutomatic + "trials: 2000").status.search, "gp");
  cluster.restart_broker();
  EXPECT_EQ(cluster.status().search, "gp");
  EXPECT_EQ(cluster.status().trials, 2000);
}

TEST(Format, ReplayFollowsTheStoredPlanAndAppliesNoRuleToTheSpec) {
  Cluster cluster{std::vector<Inventory>{}};
  cluster.submit(kAutomatic + "early_stopping: {method: hyperband, max_step: 9}");
  rewrite_journal(cluster, [](Map& event) {
    if (!event.contains("spec")) return;
    Map spec = event.at("spec").as<Map>();
    spec.set("key_of_a_later_release", 1);
    spec.set("pattern", "today's rules refuse this, since it has no group");
    event.set("spec", spec);
    const StepPlan steps{Step{1}, Step{9}, 1, {{.trials = 4, .rungs = {Step{2}, Step{9}}}}};
    event.set("plan",
              to_value(SearchPlan{.method = SearchMethod::sobol, .sets = 7, .steps = steps}));
  });
  EXPECT_EQ(cluster.status().search, "sobol");
  EXPECT_EQ(cluster.status().trials, 7);
  cluster.join(machine("a", 1));
  EXPECT_EQ(cluster.trial(0).state, TrialState::running);
  cluster.complete(cluster.take_started(), 1);
  EXPECT_EQ(cluster.take_started().budget, Step{2});
}

TEST(Format, RefusesADamagedPlan) {
  Cluster cluster;
  cluster.submit(kSearch + "early_stopping: {method: hyperband, max_step: 9}");
  event::Entry entry = must(event::read_entry(cluster.journals.begin()->second.front()));
  std::get<event::ExperimentCreated>(entry.change).submission.plan->steps->brackets.clear();
  Experiment experiment;
  EXPECT_EQ(apply(experiment, entry).failure().message, "the plan is damaged");
}

TEST(Format, GivesFormat1ThePlansOfTheFirstRelease) {
  const auto plan = [](const std::string& yaml) {
    const Spec spec = must(parse_spec(must(parse_value_text("{command: t, " + yaml + "}"))));
    return to_value(plan_of_format_1(spec));
  };
  const auto json = [](const char* text) { return must(parse_json(text)); };
  EXPECT_EQ(plan(kAutomatic),
            json(R"({"method": "gp", "learns": true, "sets": 100, "concurrency": 25})"));
  EXPECT_EQ(plan(kAutomatic + "trials: 1001"),
            json(R"({"method": "tpe", "learns": true, "sets": 1001, "concurrency": 250})"));
  EXPECT_EQ(plan("params: {n: [1, 2, 3]}"),
            json(R"({"method": "grid", "learns": false, "space_size": 3, "sets": 3})"));
  EXPECT_EQ(plan(kAutomatic + "early_stopping: {method: pbt, min_step: auto, max_step: 50}"),
            json(R"({"method": "random", "learns": false, "sets": 8,
                     "steps": {"min_step": 5, "max_step": 50, "slots": 1, "brackets": []}})"));
  EXPECT_EQ(plan(kSearch + "early_stopping: {method: hyperband, max_step: 9}"),
            json(R"({"method": "random", "learns": false, "sets": 100,
                     "steps": {"min_step": 1, "max_step": 9, "slots": 1, "brackets": [
                       {"trials": 3, "rungs": [9]}, {"trials": 5, "rungs": [3, 9]},
                       {"trials": 9, "rungs": [1, 3, 9]}]}})"));
}

TEST(Format, AHyperbandSearchOfFormat1GoesOnAsIfNothingHadChanged) {
  const auto budgets = [](bool downgrade) {
    Cluster cluster;
    cluster.submit(kSearch + "trials: 12, early_stopping: {method: hyperband}");
    std::vector<double> given;
    while (cluster.untaken() > 0) {
      const Started worker = cluster.take_started();
      if (downgrade && given.size() == 5) rewrite_journal(cluster, as_format_1);
      cluster.report(worker, given.emplace_back(worker.budget.value_or(Step{9}).value),
                     x_of(worker));
      cluster.tell(worker, WorkerEnded{});
    }
    return given;
  };
  EXPECT_THAT(budgets(false), testing::Contains(3));
  EXPECT_EQ(budgets(true), budgets(false));
}

TEST(Format, AnExperimentStoredWithoutCaptureResumesWithoutIt) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  EXPECT_EQ(spec_sent_to_the_agent(cluster).at("capture"), "auto");
  cluster.complete_all(x_of);
  rewrite_journal(cluster, as_format_1);

  const std::int64_t seq = cluster.status().seq;
  EXPECT_EQ(cluster.submit(kSearch + "trials: 1").status.seq, seq);
  EXPECT_TRUE(cluster.submit(kSearch + "trials: 2").resumed);
  EXPECT_EQ(spec_sent_to_the_agent(cluster).at("capture"), "none");
}

TEST(Format, AgentsAndClientsOfTheFirstReleaseGetOnlyTheKeysThatTheyKnow) {
  Cluster cluster{{first_release("old")}};
  cluster.submit(kSearch + "trials: 1");
  EXPECT_FALSE(spec_sent_to_the_agent(cluster).contains("capture"));
  const auto has_capture = [&](bool all_keys) {
    const request::GetSpec get{.all_keys = all_keys};
    return query(cluster.state, cluster.state.loaded.begin()->second, get)
        ->spec.as<Map>()
        .contains("capture");
  };
  EXPECT_FALSE(has_capture(false));
  EXPECT_TRUE(has_capture(true));
}

TEST(Format, AnExperimentWaitsForAnAgentThatHasItsFeatures) {
  Cluster cluster{{first_release("old")}};
  cluster.submit(kSearch + "trials: 1, keep_dir: true");
  cluster.expect_nothing_else();
  EXPECT_THAT(*cluster.status().waiting, HasSubstr("no agent has the feature `keep_dir`"));
  cluster.join(machine("new", 1));
  EXPECT_EQ(cluster.take_started().agent, "new");
}

}  // namespace

}  // namespace tunemq::broker
