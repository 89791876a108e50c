/// Batches of items, and chains of experiments.
#include "broker/core/queries/fleet.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string run_items(Cluster& cluster) {
  std::string ran;
  cluster.complete_all([&](const Started& worker) {
    ran += worker.params.at("f").as<std::string>();
    if (const Value* size = worker.params.find("n"))
      ran += std::to_string(size->as<std::int64_t>());
    return 0.0;
  });
  return ran;
}

TEST(Items, AreCrossedWithTheGrid) {
  Cluster cluster;
  cluster.submit("each: {f: list}, params: {n: [1, 2]}", {.items = cluster.items({"a", "b"})});

  EXPECT_EQ(cluster.status().trials, 4);
  EXPECT_EQ(run_items(cluster), "a1a2b1b2");
}

TEST(Items, OnlyNewOnesRunWhenTheListChanges) {
  Cluster cluster;
  cluster.state.settings.slice = 2;
  cluster.submit("each: {f: list}", {.items = cluster.items({"a", "b", "b", "c", "d"})});
  EXPECT_EQ(run_items(cluster), "abbcd");

  cluster.submit("each: {f: list}", {.items = cluster.items({"e", "b", "d", "b", "b", "f"})});
  EXPECT_EQ(cluster.status().trials, 8);
  cluster.restart_broker();

  EXPECT_EQ(run_items(cluster), "ebf");
  EXPECT_EQ(cluster.status().state, ExperimentState::completed);
  EXPECT_EQ(cluster.status().revision, 1);
}

TEST(After, WaitsAndSaysForWhat) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit("name: prepare");
  cluster.submit("after: prepare");
  EXPECT_THAT(*cluster.status().waiting, HasSubstr("runs after prepare"));
  EXPECT_THAT(cluster.send(request::Control{"prepare", request::Action::remove}).failure().message,
              HasSubstr("needs its outputs"));
  const Started first = cluster.take_started();
  cluster.expect_nothing_else();

  cluster.complete(first, 0);

  EXPECT_EQ(cluster.take_started().experiment, "x");
  EXPECT_THAT(list_prunable(cluster.state, {}, {}).experiments, IsEmpty());
}

TEST(After, FailsAlongTheChain) {
  Cluster cluster;
  cluster.submit("name: prepare");
  cluster.submit("name: tune, after: prepare");
  cluster.submit("after: tune");

  cluster.fail(cluster.take_started(), "no data");

  EXPECT_EQ(cluster.status().reason, "it runs after 'tune', which failed");
  cluster.expect_nothing_else();
}

TEST(After, DoesNotGoOnWithoutTheFilesOfItsInput) {
  Cluster cluster;
  cluster.submit("name: prepare");
  cluster.submit("after: prepare");
  cluster.complete(cluster.take_started(), 0);
  must(cluster.send(request::Control{"x", request::Action::cancel}));
  cluster.state.catalog.at(cluster.status("prepare").id).status.files_pruned = true;

  must(cluster.send(request::Control{"x", request::Action::resume}));

  EXPECT_THAT(*cluster.status().reason, HasSubstr("the files of its input 'prepare' are gone"));
}

TEST(After, RefusesUnknownNamesAndCycles) {
  Cluster cluster{{}};
  cluster.submit("name: prepare");
  cluster.submit("after: prepare");

  EXPECT_THAT(cluster.try_submit("name: y, after: prepar").failure().message,
              HasSubstr("no experiment 'prepar'"));
  EXPECT_THAT(cluster.try_submit("name: prepare, after: x").failure().message,
              HasSubstr("prepare -> x -> prepare"));
}

TEST(After, StartsAnewOnlyIfAnInputHasChanged) {
  Cluster cluster;
  const auto submit_chain = [&](const std::vector<std::string>& items) {
    cluster.submit("name: prepare, each: {f: list}", {.items = cluster.items(items)});
    return cluster.submit("after: prepare");
  };
  submit_chain({"a", "b"});
  cluster.complete_all([](const Started&) { return 0.0; });
  EXPECT_TRUE(submit_chain({"b", "a"}).resumed);
  cluster.expect_nothing_else();

  const auto reply = submit_chain({"a", "b", "c"});

  EXPECT_THAT(reply.notes, ElementsAre(HasSubstr("its input 'prepare' has changed")));
  EXPECT_THAT(cluster.status("x-1").hints, Contains(HasSubstr("out of date")));
}

}  // namespace
}  // namespace tunemq::broker
