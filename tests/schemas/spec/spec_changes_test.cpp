#include "schemas/spec/spec_changes.hpp"

#include "tests/schemas/import/imports.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Kind = SpecChange::Kind;

std::vector<Kind> kinds_of_changes(const Spec& before, const Spec& after) {
  std::vector<Kind> kinds;
  for (const SpecChange& change : spec_changes(before, after)) kinds.push_back(change.kind);
  return kinds;
}

class SpecChanges : public testing::Test {
 protected:
  [[nodiscard]] Spec with(const std::string& change) const {
    return must(change_spec(spec_, must(parse_changes({change}))));
  }

  void expect_kind(Kind kind, std::initializer_list<const char*> changes) const {
    for (const char* change : changes) {
      EXPECT_THAT(kinds_of_changes(spec_, with(change)), ElementsAre(kind)) << change;
    }
  }

  Spec spec_ = spec_from(
      "{command: ./train, minimize: loss, seed: 1, env: {TOKEN: secret},"
      " params: {opt: [adam, sgd], epochs: 27}}");
};

TEST_F(SpecChanges, AreSortedByWhatTheyMeanForStoredResults) {
  expect_kind(Kind::free,
              {"trials=500", "stop.time=1h", "resources.gpus=1", "retries=2", "env.A=b",
               "watchdog.idle=off", "concurrency=2", "priority=1", "workdir=/x", "cost=seconds",
               "confirm=4", "preempt=true", "keep_stdout=true", "after=data", "search.startup=3"});
  expect_kind(Kind::amendment,
              {"search=tpe", "early_stopping=auto", "initial=[{opt: sgd}]", "params.opt.was=sgd"});
  expect_kind(Kind::revision,
              {"command=./other", "pattern=(?P<a>.)", "params.more=1", "params.epochs=[9, 27]",
               "params.lr=loguniform(1e-6,1)", "metrics_file=m.json", "arguments=python"});
  expect_kind(Kind::fixed, {"maximize=acc", "score=best", "repeats=2", "constraints.t.max=1",
                            "seed=2", "warm_start=old"});
  EXPECT_THAT(spec_changes(spec_, with("seed=null")), IsEmpty());
  EXPECT_THAT(spec_changes(spec_, with("name=other")), IsEmpty());
}

TEST_F(SpecChanges, ShowBothValuesButNoneOfEnv) {
  EXPECT_EQ(spec_changes(spec_, with("params.epochs=9")).at(0).text,
            "params.epochs: was 27, is now 9");
  EXPECT_EQ(spec_changes(spec_, with("env.TOKEN=other")).at(0).text, "env.TOKEN: has changed");
  EXPECT_EQ(spec_changes(spec_, with("env=null")).at(0).text, "env.TOKEN: was set, is now not set");
}

TEST_F(SpecChanges, TheOrderOfParamsMayBeAmendedAndThatOfObjectivesNot) {
  EXPECT_THAT(kinds_of_changes(spec_from("{command: p, params: {a: 1, b: 2}}"),
                               spec_from("{command: p, params: {b: 2, a: 1}}")),
              ElementsAre(Kind::amendment));
  EXPECT_THAT(kinds_of_changes(spec_from("{command: p, minimize: a, maximize: b}"),
                               spec_from("{command: p, maximize: b, minimize: a}")),
              ElementsAre(Kind::fixed));
}

TEST_F(SpecChanges, ItemsMayComeFromElsewhereButKeepTheirNames) {
  const Spec before = spec_from("{command: p, each: {f: a.txt}}");

  EXPECT_THAT(refused_changes(before, spec_from("{command: p, each: {f: b.txt}}")), IsEmpty());
  EXPECT_THAT(refused_changes(before, spec_from("{command: p, glob: {f: '*.c'}}")), IsEmpty());
  EXPECT_THAT(kinds_of_changes(before, spec_from("{command: p, each: {g: a.txt}}")),
              testing::Contains(Kind::fixed));
}

TEST_F(SpecChanges, OtherRowsOfABatchAreOnlyOtherJobs) {
  const auto batch = [](const std::string& table, const std::string& keys = "") {
    return must(with_file(formats::add_points, table, keys)).spec;
  };
  const Spec before = batch("id,n\n007,1\n8,2");

  EXPECT_TRUE(changes_only_jobs(before, batch("id,n\n8,2\n009,3\n007,1")));
  EXPECT_TRUE(changes_only_jobs(before, spec_from("{command: p, columns: [n, id]}")));
  EXPECT_FALSE(changes_only_jobs(before, spec_from("{command: p, columns: [id]}")));
  EXPECT_FALSE(changes_only_jobs(before, batch("id,n,more\n007,1,a\n8,2,b")));
  EXPECT_FALSE(changes_only_jobs(before, batch("id,n\n007,1\n8,2", "params: {k: 1}")));
  EXPECT_FALSE(changes_only_jobs(before, batch("id,n\n07,1\n8,2")));
  EXPECT_FALSE(
      changes_only_jobs(batch("n\n1", "minimize: loss"), batch("n\n1\n2", "minimize: loss")));
}

}  // namespace
}  // namespace tunemq
