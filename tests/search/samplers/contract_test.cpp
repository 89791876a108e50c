/// What every sampler promises, and what every one that learns promises besides.
#include <gmock/gmock.h>

#include <ranges>
#include <set>

#include "search/space/random.hpp"
#include "tests/search/searching.hpp"

namespace tunemq::search {
namespace {

using enum SearchMethod;
using testing::AllOf;
using testing::Ge;
using testing::IsSubsetOf;
using testing::Le;

std::size_t count_distinct(const std::vector<Params>& sets) {
  std::set<std::string> distinct;
  for (const Params& params : sets) distinct.insert(to_json(params));
  return distinct.size();
}

std::set<std::string> values_of(const Study& study, std::string_view name) {
  std::set<std::string> values;
  for (const Observation& set : study.sets) {
    if (const Value* value = set.params.find(name)) values.insert(to_json(*value));
  }
  return values;
}

/// Every outcome, with losses that have nothing to do with the parameters.
void judge_by_chance(Observation& set) {
  Random chance(set.number);
  set.outcome = static_cast<Outcome>(chance.below(2) == 0 ? 1 : chance.below(5));
  set.losses = {chance.normal()};
  set.violation = std::max(0.0, chance.normal() - 1);
  set.step = set.outcome == Outcome::partial ? 1 : 3;
  set.rungs = {{1, chance.normal()}};
}

class EverySampler : public testing::TestWithParam<SearchMethod> {
 protected:
  static Spec spec(Space space) { return spec_of(GetParam(), std::move(space)); }

  /// Every kind of parameter; a grid gets steps on the continuous ones.
  static Space every_kind() {
    const auto step = GetParam() == grid ? std::optional(0.25) : std::nullopt;
    return {
        {"rate", RealRange{1e-5, 0.7, true, step}},
        {"noise", Normal{2, 0.5, false, step}},
        {"scale", Normal{0, 1, true, 0.5}},
        {"dropout", RealRange{-0.3, 0.45, false, 0.1}},
        {"width", IntRange{3, 50, true}},
        {"stride", IntRange{-4, 5, false, 4}},
        {"batch", Choice{{64, 16, 32}, {1, 2, 0}}},
        {"epochs", Constant{List{1, 2}}},
        {"optimizer", Choice{{"adam", "sgd", Value{}}}},
        {"nesterov", Choice{{true, false}}, {{"optimizer", {"sgd"}}}},
        {"momentum", RealRange{0, 1, false, step}, {{"nesterov", {true}}}},
    };
  }
};

TEST_P(EverySampler, KeepsToBoundsStepsAndConditions) {
  Study study(spec(every_kind()));
  study.run(40, judge_by_chance);

  ASSERT_EQ(count_distinct(study.params()), 40);
  for (const Params& params : study.params()) {
    EXPECT_THAT(params.at("rate").as<double>(), AllOf(Ge(1e-5), Le(0.7)));
    EXPECT_THAT(params.at("noise").as<double>(), AllOf(Ge(0), Le(4)));
    EXPECT_THAT(params.at("width").as<std::int64_t>(), AllOf(Ge(3), Le(50)));
    EXPECT_GT(params.at("scale").as<double>(), 0);
    EXPECT_EQ(std::fmod(params.at("scale").as<double>(), 0.5), 0);
    EXPECT_EQ(params.at("epochs"), Value(List{1, 2}));
    const bool sgd = params.at("optimizer") == "sgd";
    EXPECT_EQ(params.contains("nesterov"), sgd);
    EXPECT_EQ(params.contains("momentum"), sgd && params.at("nesterov").as<bool>());
  }
  EXPECT_THAT(values_of(study, "dropout"),
              IsSubsetOf({"-0.3", "-0.2", "-0.1", "0.0", "0.1", "0.2", "0.3", "0.4"}));
  EXPECT_THAT(values_of(study, "stride"), IsSubsetOf({"-4", "0", "4"}));
  EXPECT_THAT(values_of(study, "batch"), IsSubsetOf({"64", "16"}));
}

TEST_P(EverySampler, UsesUpAThreeByThreeSpaceInNineTrials) {
  Spec finite = spec({{"a", IntRange{1, 3}}, {"b", Choice{{"x", "y", "z"}}}});
  finite.trials.count = 50;
  finite.search.startup = 2;
  finite.search.population = 2;

  EXPECT_EQ(must(plan_search(finite)).sets, 9);
  for (const Judge& judge : {Judge(leave_pending), Judge(judge_by_chance)}) {
    const auto sets = Study(finite).run(50, judge).params();
    EXPECT_EQ(sets.size(), 9);
    EXPECT_EQ(count_distinct(sets), 9);
  }
}

TEST_P(EverySampler, ReachesEveryValueOfAChoiceOrAnIntegerRange) {
  for (const Domain& domain : {Domain{IntRange{1, 12, true}}, Domain{IntRange{-6, 5}},
                               Domain{Choice{{9, 8, 7, 6, 5, 4, 3, 2, 1, 0.5, 0, -1}}}}) {
    EXPECT_EQ(count_distinct(Study(spec({{"a", domain}})).run(99, judge_by_chance).params()), 12);
  }
}

TEST_P(EverySampler, GivesEightSlotsThatAskAtOnceEightDifferentSets) {
  Study study(spec(every_kind()));
  study.run(8).run(24, judge_by_chance).run(8);

  EXPECT_EQ(count_distinct(study.params()), 40);
}

TEST_P(EverySampler, FollowsItsSeed) {
  Spec seeded = spec(every_kind());
  const auto first = Study(seeded).run(24, judge_by_chance).params();
  EXPECT_EQ(Study(seeded).run(24, judge_by_chance).params(), first);

  seeded.seed = 8;
  EXPECT_EQ(Study(seeded).run(24, judge_by_chance).params() == first, GetParam() == grid);
}

TEST_P(EverySampler, ProposesTheSameAfterARestartWhateverTheOrderOfResults) {
  Study study(spec(every_kind()));
  study.run(3).run(33, judge_by_chance);
  for (const int late : {1, 20}) {
    scoring([](const Params&) { return -9; })(study.sets[late]);
    study.sampler->observe(study.sets[late]);
  }

  Study restarted(spec(every_kind()));
  for (const Observation& set : std::views::reverse(study.sets)) restarted.sampler->observe(set);
  restarted.sets = study.sets;

  EXPECT_EQ(restarted.run(3, judge_by_chance).params(), study.run(3, judge_by_chance).params());
}

TEST_P(EverySampler, CompletesAPartialSetAndKeepsWhatIsGiven) {
  Study study(spec(every_kind()));
  const Params given{{"optimizer", "sgd"}, {"nesterov", true}, {"rate", 3.0}, {"batch", 48}};
  for (const int before : {0, 24}) {
    ASSERT_TRUE(study.run(before, judge_by_chance).try_one(judge_by_chance, given));

    const Params& params = study.sets.back().params;
    for (const auto& [name, value] : given) EXPECT_EQ(params.at(name), value);
    EXPECT_EQ(params.size(), every_kind().size());
  }
}

INSTANTIATE_TEST_SUITE_P(Samplers, EverySampler,
                         testing::Values(automatic, random, grid, sobol, lhs, tpe, gp, cmaes,
                                         nsga2),
                         testing::PrintToStringParamName());

class EveryLearner : public testing::TestWithParam<SearchMethod> {
 protected:
  static Spec square() { return spec_of(GetParam(), unit_square()); }
  /// The evolutionary ones need some generations.
  static int budget() { return GetParam() == gp ? 40 : 120; }
  /// An eighth of the square.
  static bool is_near_best(const Params& params) { return bowl(params) < 0.2; }
};

TEST_P(EveryLearner, GathersAroundTheOptimum) {
  Study study(square());
  study.run(budget(), scoring(bowl));

  EXPECT_GT(study.share(budget() / 2, is_near_best), 0.5);
  EXPECT_LT(study.best_loss(), 0.05);
}

TEST_P(EveryLearner, LearnsWhichNameIsBest) {
  Space space = unit_square();
  space.push_back({"kind", Choice{{"a", "b", "c", "d", "e"}}});
  const auto is_d = [](const Params& params) { return params.at("kind") == "d"; };
  Study study(spec_of(GetParam(), space));
  study.run(budget(), scoring([&](const Params& p) { return bowl(p) + (is_d(p) ? 0 : 1); }));

  EXPECT_GT(study.share(budget() / 2, is_d), 0.5);
}

TEST_P(EveryLearner, AvoidsWhereTrialsFailOrDiverge) {
  const auto breaks = [](const Params& params) { return number(params, "x") < 0.6; };
  Study study(square());
  study.run(budget(), [&](Observation& set) {
    scoring([&](const Params& p) { return breaks(p) ? std::nan("") : bowl(p); })(set);
    if (breaks(set.params) && set.number % 2 == 0) set.outcome = Outcome::failed;
  });

  EXPECT_LT(study.share(budget() / 2, breaks), 0.3);
}

TEST_P(EveryLearner, IsNotMisledByFailuresThatStrikeAtRandom) {
  Study study(square());
  study.run(2 * budget(), [](Observation& set) {
    scoring(bowl)(set);
    if (Random(set.number).below(3) == 0) set.outcome = Outcome::failed;
  });

  EXPECT_LT(study.best_loss(), 0.05);
}

TEST_P(EveryLearner, LearnsFromPrunedTrialsAlone) {
  Study study(square());
  study.run(budget(), [](Observation& set) {
    // Later steps have far lower losses wherever they are, which must not pass for merit.
    set.outcome = Outcome::partial;
    set.rungs = {{1, 10 + bowl(set.params)}};
    if (number(set.params, "x") < 0.3) set.rungs.emplace_back(3, bowl(set.params));
    set.step = set.rungs.back().first;
    set.losses = {set.rungs.back().second};
  });

  EXPECT_GT(study.share(budget() / 2, is_near_best), 0.5);
}

TEST_P(EveryLearner, SeeksTheBestThatMeetsTheConstraints) {
  Study study(square());
  study.run(budget(), [](Observation& set) {
    scoring(bowl)(set);
    set.violation = std::max(0.0, number(set.params, "x") - 0.3);
  });

  EXPECT_LT(study.best_loss(), 0.54);
  EXPECT_GT(study.share(budget() / 2, [](const Params& p) { return number(p, "x") < 0.4; }), 0.6);
}

TEST_P(EveryLearner, StartsFromAnEarlierExperimentWithAnotherSpace) {
  Study study(square());
  Random chance(1);
  for (int number = -200; number < 0; ++number) {
    Observation earlier{number,
                        {{"x", 1.5 * chance.uniform()}, {"y", chance.uniform()}, {"gone", "a"}}};
    scoring(bowl)(earlier);
    if (number % 50 == 0) earlier.params.set("y", "no number");
    study.sampler->observe(earlier);
  }
  study.run(20, scoring(bowl));

  EXPECT_GT(study.share(20, is_near_best), 0.4);
  EXPECT_EQ(study.share(20, [](const Params& p) { return number(p, "x") <= 1; }), 1);
}

TEST_P(EveryLearner, SurvivesLossesThatAreEqualOrExtreme) {
  for (const double size : {0.0, 1e-310, 1.7e308}) {
    Study study(square());
    study.run(30, scoring([&](const Params& p) { return size * ((2 * number(p, "x")) - 1); }));

    EXPECT_EQ(count_distinct(study.params()), 30);
    EXPECT_EQ(study.share(30, [](const Params& p) { return bowl(p) < 2; }), 1);
  }
}

TEST_P(EveryLearner, KeepsImprovingOnAHistoryTooLongToModelWhole) {
  Study study(square());
  study.sets = Study(spec_of(random, unit_square())).run(3000, scoring(bowl)).sets;
  for (const Observation& set : study.sets) study.sampler->observe(set);

  EXPECT_GT(study.run(budget() / 2, scoring(bowl)).share(budget() / 4, is_near_best), 0.4);
}

INSTANTIATE_TEST_SUITE_P(Samplers, EveryLearner, testing::Values(tpe, gp, cmaes, nsga2),
                         testing::PrintToStringParamName());

TEST(RuggedGrid, TheGaussianProcessTriesEveryStepFromABestSetThatLasts) {
  Study study(
      spec_of(gp, {{"a", IntRange{0, 20}}, {"b", IntRange{0, 20}}, {"c", IntRange{0, 20}}}));
  const Params lucky{{"a", 3}, {"b", 3}, {"c", 3}};
  const Judge judge = scoring([&](const Params& p) {
    return p == lucky ? -60.5 : -number(p, "a") - number(p, "b") - number(p, "c");
  });
  study.try_one(judge, lucky);
  const auto tried = study.run(24, judge).params();

  for (const char* name : {"a", "b", "c"}) {
    for (const int value : {2, 4}) {
      Params step = lucky;
      step.set(name, value);
      EXPECT_THAT(tried, testing::Contains(step));
    }
  }
}

TEST(EarlyStopping, ModelsTryMoreCheapGuessesWhereTrialsAreStoppedEarly) {
  const auto far_share = [](SearchMethod method, double stopped_at) {
    Study study(spec_of(method, unit_square()));
    study.run(70, [&](Observation& set) {
      scoring(bowl)(set);
      set.step = 100;
      set.rungs = {{stopped_at, bowl(set.params)}};
      if (bowl(set.params) < 0.2) return;
      set.outcome = Outcome::partial;
      set.step = stopped_at;
    });
    return study.share(40, [](const Params& params) { return bowl(params) > 0.08; });
  };
  EXPECT_GT(far_share(gp, 1), far_share(gp, 99) + 0.2);
  EXPECT_GT(far_share(tpe, 1), far_share(tpe, 99) + 0.2);
}

/// Only the first set completes, and the others are stopped at once.
void stop_all_but_the_first(Observation& set) {
  scoring(bowl)(set);
  set.step = 1000;
  set.rungs = {{1, bowl(set.params)}};
  if (set.number == 0) return;
  set.outcome = Outcome::partial;
  set.step = 1;
}

TEST(EarlyStopping, CheapGuessesKeepTheirDistanceFromEarlierSets) {
  for (const SearchMethod method : {gp, tpe}) {
    const auto sets =
        Study(spec_of(method, unit_square())).run(20, stop_all_but_the_first).params();
    for (std::size_t later = 10; later < sets.size(); ++later) {
      for (const Params& earlier : sets | std::views::take(later)) {
        EXPECT_GT(std::hypot(number(sets[later], "x") - number(earlier, "x"),
                             number(sets[later], "y") - number(earlier, "y")),
                  0.06);
      }
    }
  }
}

TEST(EarlyStopping, TheGaussianProcessStartsAfterFiveResultsUnlessToldOtherwise) {
  Spec spec = spec_of(gp, unit_square());
  const auto by_default = Study(spec).run(6, stop_all_but_the_first).params();
  spec.search.startup = 8;
  const auto told = Study(spec).run(6, stop_all_but_the_first).params();
  EXPECT_EQ(by_default[4], told[4]);
  EXPECT_NE(by_default[5], told[5]);
}

TEST(EarlyStopping, TheGaussianProcessSeeksTheBestEndWhereCurvesCross) {
  for (const int one_in : {2, 6}) {
    Study study(spec_of(gp, unit_square()));
    study.run(25 * one_in, [&](Observation& set) {
      scoring(bowl)(set);
      set.step = 2;
      set.rungs = {{1, number(set.params, "x")}};
      if (set.number % one_in == 0) return;
      set.outcome = Outcome::partial;
      set.step = 1;
      set.losses = {set.rungs.front().second};
    });

    // An eighth of all sets lie this close, and the best early scores are far from there.
    const double least = one_in == 2 ? 0.6 : 0.4;
    EXPECT_GT(study.share(20, [](const Params& params) { return bowl(params) < 0.2; }), least)
        << one_in;
  }
}

class SeveralObjectives : public testing::TestWithParam<SearchMethod> {};

TEST_P(SeveralObjectives, SpreadAlongTheFront) {
  for (const std::size_t objectives : {2, 3}) {
    Study study(spec_of(GetParam(), unit_square(), objectives));
    const int budget = GetParam() == gp ? 30 : 150;
    study.run(budget, [&](Observation& set) {
      const double x = number(set.params, "x");
      const double miss = 4 * std::abs(number(set.params, "y") - 0.7);
      set.outcome = Outcome::completed;
      set.losses = {x + miss, 1 - x + miss, (x * x) + miss};
      set.losses.resize(objectives);
    });

    std::set<int> thirds;
    for (const Params& params : study.params()) {
      if (std::abs(number(params, "y") - 0.7) < 0.03) {
        thirds.insert(static_cast<int>(2.999 * number(params, "x")));
      }
    }
    EXPECT_EQ(thirds.size(), 3);
    const auto is_close = [](const Params& p) { return std::abs(number(p, "y") - 0.7) < 0.1; };
    EXPECT_GT(study.share(budget / 2, is_close), 0.5);
  }
}

INSTANTIATE_TEST_SUITE_P(Samplers, SeveralObjectives, testing::Values(tpe, gp, nsga2),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tunemq::search
