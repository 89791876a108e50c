/// The plan, and what is particular to the samplers that do not learn.
#include <gmock/gmock.h>

#include <set>

#include "tests/search/searching.hpp"

namespace tunemq::search {
namespace {

using enum SearchMethod;
using testing::ElementsAre;
using testing::HasSubstr;

Space many(int count, const Domain& domain) {
  Space space;
  for (int index = 0; index < count; ++index) space.push_back({std::to_string(index), domain});
  return space;
}

std::string refusal(const Spec& spec) { return plan_search(spec).failure().message; }

TEST(Plan, AutoFollowsTheSpaceAndTheObjectives) {
  const auto method = [](Space space, std::size_t objectives, std::optional<int> trials = {}) {
    Spec spec = spec_of(automatic, std::move(space), objectives);
    spec.trials.count = trials;
    return must(plan_search(spec)).method;
  };
  EXPECT_EQ(method(many(2, IntRange{}), 0), grid);
  EXPECT_EQ(method(many(40, IntRange{}), 0), random);
  EXPECT_EQ(method(unit_square(), 0), random);
  EXPECT_EQ(method(unit_square(), 1), gp);
  EXPECT_EQ(method(unit_square(), 3, 1000), gp);
  EXPECT_EQ(method(unit_square(), 1, 100'000), gp);
  EXPECT_EQ(method(unit_square(), 4), tpe);
  EXPECT_EQ(method(many(65, RealRange{}), 1), tpe);
}

TEST(Plan, CountsTheSetsToTry) {
  const auto sets = [](SearchMethod method, Space space, TrialLimit trials = {}) {
    Spec spec = spec_of(method, std::move(space));
    spec.trials = trials;
    return must(plan_search(spec)).sets;
  };
  EXPECT_EQ(sets(tpe, unit_square()), 100);
  EXPECT_EQ(sets(tpe, unit_square(), {.unlimited = true}), std::nullopt);
  EXPECT_EQ(sets(tpe, many(8, IntRange{}), {.unlimited = true}), 256);
  EXPECT_EQ(sets(random, many(99, IntRange{}), {.unlimited = true}), std::nullopt);
  EXPECT_EQ(sets(grid, many(8, IntRange{})), 256);
  EXPECT_EQ(sets(grid, many(8, IntRange{}), {.count = 5}), 5);
  EXPECT_EQ(sets(external, many(2, IntRange{})), std::nullopt);
  EXPECT_EQ(sets(external, many(2, IntRange{}), {.count = 50}), 50);
}

TEST(Plan, ABatchWithNothingToVaryRunsOnceOrAsOftenAsAsked) {
  Spec spec = spec_of(automatic, {{"epochs", Constant{3}}}, 0);
  EXPECT_EQ(must(plan_search(spec)).sets, 1);

  spec.trials.count = 3;
  EXPECT_EQ(must(plan_search(spec)).sets, 3);
  EXPECT_EQ(Study(spec).run(3).params(), std::vector(3, Params{{"epochs", 3}}));
}

TEST(Plan, PopulationBasedTrainingStartsFromARandomPopulation) {
  Spec spec = spec_of(automatic, unit_square());
  spec.early_stopping = {.method = StoppingMethod::pbt, .population = 12};

  const SearchPlan plan = must(plan_search(spec));
  EXPECT_EQ(plan.method, random);
  EXPECT_EQ(plan.sets, 12);
}

TEST(Plan, ALearnerRunsAQuarterOfItsTrialsAtOnceButAtLeastEight) {
  Spec spec = spec_of(tpe, unit_square());
  EXPECT_EQ(must(plan_search(spec)).concurrency, 25);
  spec.trials.count = 20;
  EXPECT_EQ(must(plan_search(spec)).concurrency, 8);
  spec.concurrency = 2;
  EXPECT_EQ(must(plan_search(spec)).concurrency, 2);
  EXPECT_EQ(must(plan_search(spec_of(sobol, unit_square()))).concurrency, std::nullopt);
}

TEST(Plan, ASpaceThatTrialsHaveYetToAskForGetsALearnerAndTheConcurrencyOfItsBudget) {
  Spec spec = spec_of(automatic, {});
  spec.trials.count = 200;

  EXPECT_TRUE(must(plan_search(spec)).learns);
  EXPECT_EQ(must(plan_search(spec)).concurrency, 50);
  EXPECT_EQ(must(plan_search(spec_of(cmaes, {}))).method, cmaes);
}

TEST(Plan, WeighsSecondsByDefaultOnlyUnderATimeLimitAndWithoutASeed) {
  Spec spec = spec_of(automatic, unit_square());
  const auto cost = [&] { return must(plan_search(spec)).cost; };
  spec.stop.time = Seconds{60};
  EXPECT_EQ(cost(), std::nullopt);
  spec.seed.reset();
  EXPECT_EQ(cost(), "seconds");
  spec.cost = "none";
  EXPECT_EQ(cost(), std::nullopt);
  spec.cost = "tokens";
  EXPECT_EQ(cost(), "tokens");

  spec.search.method = sobol;
  EXPECT_THAT(refusal(spec), HasSubstr("only gp and tpe weigh"));
  spec.cost.reset();
  EXPECT_EQ(cost(), std::nullopt);
}

TEST(Plan, SaysWhyAMethodCannotServe) {
  EXPECT_THAT(refusal(spec_of(grid, unit_square())), HasSubstr("params.x is continuous"));
  EXPECT_THAT(refusal(spec_of(grid, many(99, IntRange{}))), HasSubstr("more than 1000000000"));
  EXPECT_THAT(refusal(spec_of(tpe, unit_square(), 0)), HasSubstr("there is no objective"));
  EXPECT_THAT(refusal(spec_of(cmaes, unit_square(), 2)), HasSubstr("at most 1 objective"));
  EXPECT_THAT(refusal(spec_of(cmaes, many(2, Choice{{"a", "b"}}))), HasSubstr("numbers"));
  EXPECT_THAT(refusal(spec_of(gp, unit_square(), 4)), HasSubstr("at most 3 objectives"));
  EXPECT_THAT(refusal(spec_of(gp, many(257, RealRange{}))), HasSubstr("at most 256 parameters"));
  EXPECT_THAT(refusal(spec_of(sobol, many(3668, RealRange{}))), HasSubstr("at most 3667"));
}

TEST(Grid, RunsInTheOrderWrittenWithTheLastParameterFastest) {
  Study study(spec_of(grid, {{"a", Choice{{32, 16}}}, {"b", RealRange{0.1, 0.3, false, 0.2}}}));

  EXPECT_THAT(study.run(9).params(),
              ElementsAre(Params{{"a", 32}, {"b", 0.1}}, Params{{"a", 32}, {"b", 0.3}},
                          Params{{"a", 16}, {"b", 0.1}}, Params{{"a", 16}, {"b", 0.3}}));
}

TEST(Grid, AnInactiveParameterAddsNoSets) {
  const Spec spec = spec_of(grid, {{"optimizer", Choice{{"sgd", "adam"}}},
                                   {"momentum", IntRange{1, 3}, {{"optimizer", {"sgd"}}}}});

  EXPECT_EQ(must(plan_search(spec)).sets, 4);
  EXPECT_EQ(Study(spec).run(9).params().at(3), (Params{{"optimizer", "adam"}}));
}

TEST(Grid, CountsNestedAndJointConditionsAsChanceFindsThem) {
  const Space space{{"a", IntRange{1, 5}},
                    {"b", Choice{{"x", "y"}}},
                    {"c", IntRange{0, 2}, {{"a", {2, 4}}, {"b", {"y"}}}},
                    {"d", IntRange{0, 3}, {{"c", {1}}}}};
  const auto walked = Study(spec_of(grid, space)).run(99).params();

  EXPECT_EQ(walked.size(), 8 + (2 * (2 + 4)));
  EXPECT_THAT(Study(spec_of(random, space)).run(99).params(),
              testing::UnorderedElementsAreArray(walked));
}

TEST(Grid, IsNeverListed) {
  const Spec spec = spec_of(grid, many(9, IntRange{0, 9}));

  EXPECT_EQ(must(plan_search(spec)).sets, 1'000'000'000);
  EXPECT_EQ(Study(spec).run(13).params().back().at("7"), Value(1));
}

TEST(Grid, WalksALongListOfAnyValues) {
  List values{1, 1.0, true, false, Value{}, List{1, 2}, Map{{"a", 1}}, Map{{"b", 1}}};
  for (int file = 0; file < 20'000; ++file) values.emplace_back(std::to_string(file) + ".csv");
  Study study(spec_of(grid, {{"input", Choice{values}}}));

  List walked;
  for (const Params& params : study.run(30'000).params()) walked.push_back(params.at("input"));
  EXPECT_TRUE(walked == values);
}

TEST(Grid, SkipsInitialSetsAndMakesRoomForThoseOutsideIt) {
  Spec spec = spec_of(grid, {{"a", IntRange{1, 3}}});
  spec.initial = {{{"a", 2}}, {{"a", 9}}, {{"a", 2}}};
  Study study(spec);
  for (const Params& given : spec.initial) study.try_one(leave_pending, given);

  EXPECT_EQ(must(plan_search(spec)).sets, 5);
  ASSERT_EQ(study.run(9).sets.size(), 5);
  EXPECT_EQ(study.sets[3].params.at("a"), Value(1));
  EXPECT_EQ(study.sets[4].params.at("a"), Value(3));
}

TEST(RandomSearch, FollowsEachDistribution) {
  Study study(spec_of(random, {{"rate", RealRange{1e-4, 1, true}},
                               {"noise", Normal{5, 2}},
                               {"spread", Normal{0, 1, true}},
                               {"count", IntRange{1, 4}},
                               {"width", IntRange{1, 8, true}},
                               {"kind", Choice{{3, 1, 2}, {6, 3, 1}}}}));
  study.run(4000);
  const auto share_below = [&](const char* name, double limit) {
    return study.share(4000, [&](const Params& params) { return number(params, name) < limit; });
  };

  EXPECT_NEAR(share_below("rate", 1e-3), 0.25, 0.03);
  EXPECT_NEAR(share_below("noise", 7), 0.841, 0.03);
  EXPECT_NEAR(share_below("spread", std::exp(-1)), 0.159, 0.03);
  EXPECT_NEAR(share_below("count", 2), 0.25, 0.03);
  EXPECT_NEAR(share_below("count", 4), 0.75, 0.03);
  EXPECT_NEAR(share_below("width", 8), std::log(7.5 / 0.5) / std::log(8.5 / 0.5), 0.02);
  EXPECT_NEAR(share_below("kind", 2), 0.3, 0.03);
  EXPECT_NEAR(share_below("kind", 3), 0.4, 0.03);
}

TEST(RandomSearch, ServesTheWidestRanges) {
  constexpr auto kTop = std::numeric_limits<std::int64_t>::max();
  Study study(spec_of(random, {{"any", IntRange{-kTop, kTop}},
                               {"top", IntRange{kTop - 2, kTop}},
                               {"real", RealRange{-1.7e308, 1.7e308}},
                               {"point", RealRange{0.5, 0.5}}}));
  study.run(400);

  EXPECT_NEAR(study.share(400, [](const Params& p) { return number(p, "any") > 0; }), 0.5, 0.1);
  EXPECT_NEAR(study.share(400, [](const Params& p) { return p.at("top") == kTop; }), 0.33, 0.1);
  EXPECT_NEAR(study.share(400, [](const Params& p) { return number(p, "real") > 0; }), 0.5, 0.1);
  EXPECT_EQ(study.share(400, [](const Params& p) { return p.at("point") == 0.5; }), 1);
}

std::size_t count_cells(const Study& study, int columns, int rows) {
  std::set<std::pair<int, int>> cells;
  for (const Params& params : study.params()) {
    cells.emplace(columns * number(params, "x"), rows * number(params, "y"));
  }
  return cells.size();
}

TEST(Sobol, PutsOnePointInEachCellOfEveryBinaryTiling) {
  Study study(spec_of(sobol, unit_square()));
  study.run(64);

  for (int columns = 1; columns <= 64; columns *= 2) {
    EXPECT_EQ(count_cells(study, columns, 64 / columns), 64);
  }
}

TEST(LatinHypercube, PutsOnePointInEachRowAndColumn) {
  Spec spec = spec_of(lhs, unit_square());
  spec.trials.count = 37;
  Study study(spec);
  study.run(37);

  EXPECT_EQ(count_cells(study, 37, 1), 37);
  EXPECT_EQ(count_cells(study, 1, 37), 37);
  EXPECT_GT(count_cells(study, 4, 4), 11);
}

}  // namespace
}  // namespace tunemq::search
