#include "search/analysis/advice.hpp"

#include <gmock/gmock.h>

#include <array>

#include "schemas/codec/json.hpp"
#include "schemas/spec/asked.hpp"
#include "search/analysis/widen.hpp"
#include "search/space/cube.hpp"
#include "tests/search/searching.hpp"

namespace tunemq::search {
namespace {

using LossOf = std::function<double(const Params&)>;

/// A history of random sets, or of ones that a test lists.
struct Tuning {
  explicit Tuning(Space space = unit_square(), std::int64_t seed = 0)
      : spec(spec_of(SearchMethod::automatic, std::move(space))), random(seed) {}

  Observation& add(Params params, const std::vector<double>& runs) {
    double sum = 0;
    for (const double run : runs) sum += run;
    return sets.emplace_back(Observation{.number = std::ssize(sets),
                                         .params = std::move(params),
                                         .outcome = Outcome::completed,
                                         .losses = {sum / static_cast<double>(runs.size())},
                                         .runs = runs});
  }

  Tuning& draw(int count, const LossOf& loss, double noise = 0) {
    const Cube cube(spec.params);
    for (; count > 0; --count) {
      Point point(cube.size(), kAbsent);
      cube.make_valid(point, {}, random);
      const Params params = cube.decode(point);
      add(params, {loss(params) + (noise * random.normal())});
    }
    return *this;
  }

  void confirm(std::int64_t set, const std::vector<double>& runs) {
    for (const double run : runs) add(sets[set].params, {run}).confirms = set;
  }

  [[nodiscard]] const Observation& luckiest() const {
    return std::ranges::min_element(sets, {}, &Observation::losses)[0];
  }
  [[nodiscard]] Advice advice() const { return advise(spec, sets, std::ssize(sets)); }

  Spec spec;
  Random random;
  std::vector<Observation> sets;
};

Params square_at(double x, double y = 0.5) { return {{"x", x}, {"y", y}}; }
double smooth_bowl(const Params& params) { return std::pow(bowl(params), 2); }

TEST(Advice, WithoutNoiseRecommendsTheBestTrialAndGivesNoHint) {
  for (std::int64_t seed = 0; seed < 20; ++seed) {
    Tuning tuning(unit_square(), seed);
    const Advice advice = tuning.draw(2 + (3 * static_cast<int>(seed)), bowl).advice();
    EXPECT_EQ(advice.recommended->set, tuning.luckiest().number) << seed;
    EXPECT_EQ(advice.recommended->loss, tuning.luckiest().losses.front()) << seed;
    EXPECT_EQ(advice.recommended->error, 0) << seed;
    EXPECT_EQ(advice.leaders.front(), advice.recommended->set);
    EXPECT_FALSE(advice.leaders_tie || !advice.edges.empty() || !advice.idle_parameters.empty())
        << seed;
  }
}

TEST(Advice, UnderNoiseBeatsTheLuckiestTrialAndKnowsItsError) {
  constexpr double kNoise = 0.1;
  constexpr int kSeeds = 30;
  double lucky = 0;
  double recommended = 0;
  double bias = 0;
  int covered = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Tuning tuning(unit_square(), seed);
    const Estimate estimate = *tuning.draw(64, smooth_bowl, kNoise).advice().recommended;
    const double truth = smooth_bowl(tuning.sets[estimate.set].params);
    lucky += smooth_bowl(tuning.luckiest().params);
    recommended += truth;
    bias += (estimate.loss - truth) / kSeeds;
    covered += std::abs(estimate.loss - truth) < 2 * estimate.error ? 1 : 0;
  }
  EXPECT_LT(recommended, 0.75 * lucky);
  EXPECT_LT(std::abs(bias), kNoise / 2);
  EXPECT_GE(covered, 0.9 * kSeeds);
}

TEST(Advice, SaysSoWhenItPassesOverTheBestTrialForNoiseThatItHasNotMeasured) {
  Tuning tuning;
  tuning.draw(60, smooth_bowl, 0.05).add(square_at(0.5), {-0.15});
  EXPECT_TRUE(tuning.advice().presumes_noise);
  tuning.confirm(tuning.advice().recommended->set, {0.05, -0.05, 0});
  EXPECT_FALSE(tuning.advice().presumes_noise);
}

TEST(Advice, IsNotFlatteredByTheLuckOfALongHistory) {
  Tuning tuning;
  const Advice advice = tuning.draw(3000, [](const Params&) { return 5.0; }, 1).advice();
  EXPECT_NEAR(advice.recommended->loss, 5, 2 * advice.recommended->error);
  EXPECT_LT(advice.recommended->error, 1.5);
  EXPECT_TRUE(advice.leaders_tie);
}

TEST(Advice, TakesRunsThatAgreeAsProofOfNoNoise) {
  Tuning tuning;
  tuning.draw(64, smooth_bowl, 0.1);
  const Observation best = tuning.luckiest();
  tuning.confirm(best.number, best.runs);
  const Estimate estimate = *tuning.advice().recommended;
  EXPECT_EQ(std::tuple(estimate.set, estimate.loss, estimate.error),
            std::tuple(best.number, best.losses.front(), 0.0));
}

TEST(Advice, TakesExactTiesOnARuggedGridAsASignOfNoNoise) {
  Tuning tuning({{"a", IntRange{0, 29}}, {"b", Choice{{"same", "alike"}}}, {"c", IntRange{0, 1}}});
  for (int a = 0; a < 30; ++a) {
    const double loss = tuning.random.normal();
    for (const char* b : {"same", "alike"}) {
      tuning.add({{"a", a}, {"b", b}, {"c", 0}}, {a % 3 == 0 ? loss : tuning.random.normal()});
    }
  }
  EXPECT_EQ(tuning.advice().recommended->error, 0);
}

TEST(Advice, RanksRepeatedSetsByTheirMeans) {
  Tuning tuning;
  tuning.add(square_at(0.1), {0.1, 2.9, 3.1, 2.7});
  tuning.add(square_at(0.5), {1.0, 1.2, 0.8, 1.0});
  tuning.add(square_at(0.9), {5.0, 5.2, 4.8, 5.0});
  const Estimate estimate = *tuning.advice().recommended;
  EXPECT_EQ(estimate.set, 1);
  EXPECT_NEAR(estimate.loss, 1, estimate.error);
  EXPECT_NEAR(estimate.error, 0.5, 0.4);
}

TEST(Advice, MeasuresNoiseOnAPoorSetIfNoGoodOneRanTwice) {
  Tuning tuning;
  tuning.add(square_at(0.1), {1.62});
  tuning.add(square_at(0.5), {1.65});
  tuning.add(square_at(0.9), {1.66, 1.70});
  EXPECT_GT(tuning.advice().recommended->error, 0.01);
}

TEST(Advice, TakesNoSearchForSettledWhileFewOfItsSetsHaveCompleted) {
  Space space = unit_square();
  for (const char* name : {"a", "b"}) space.push_back({name, RealRange{}});
  Tuning tuning(space);
  tuning.draw(40, bowl);
  for (Observation& set : tuning.sets) {
    if (set.number >= 10) set.outcome = Outcome::partial;
  }
  EXPECT_NE(tuning.advice().more_trials_pay, false);
}

TEST(Advice, RestsOnConfirmingRuns) {
  Tuning tuning;
  tuning.add(square_at(0.1), {0.0});
  tuning.add(square_at(0.5), {0.1});
  tuning.add(square_at(0.9), {0.2});
  tuning.confirm(0, {2.0, 2.1, 1.9, 2.0});
  tuning.confirm(1, {1.0, 1.1, 0.9, 1.0});
  Advice advice = tuning.advice();
  EXPECT_EQ(advice.recommended->set, 1) << "set 2 looks better, but has run only once";
  EXPECT_NEAR(advice.recommended->loss, 1, 0.15);
  EXPECT_FALSE(advice.leaders_tie);

  const std::int64_t later = tuning.add(square_at(0.7), {-9.0}).number;
  EXPECT_EQ(tuning.advice().recommended->set, later) << "the search went on, and clearly gained";
}

TEST(Advice, ComparesConfirmedLeadersSeedBySeed) {
  for (const double lead : {0.0, 0.1}) {
    Tuning tuning;
    tuning.add(square_at(0.1), {1.0});
    tuning.add(square_at(0.9), {1.0});
    tuning.confirm(0, {0.0, 3.0, 1.01, 2.0});
    tuning.confirm(1, {0.01 + lead, 3.0 + lead, 1.0 + lead, 2.0 + lead});
    EXPECT_EQ(tuning.advice().leaders_tie, lead == 0);
  }
}

TEST(Advice, DropsALeaderThatFailsWhenItRunsAgain) {
  Tuning tuning;
  tuning.add(square_at(0.1), {0.0});
  tuning.add(square_at(0.9), {1.0});
  tuning.confirm(0, {0.0});
  tuning.sets.back().violation = 1;
  EXPECT_EQ(tuning.advice().recommended->set, 1);
}

TEST(Advice, SizesTheLeadersToTheConfirmingRuns) {
  Tuning tuning;
  tuning.draw(20, bowl);
  for (const auto& [runs, leaders] : {std::pair{1, 1U}, {2, 2U}, {12, 4U}, {1000, 8U}}) {
    tuning.spec.confirm = runs;
    EXPECT_EQ(tuning.advice().leaders.size(), leaders);
  }
}

TEST(Advice, RecommendsOnlyAFeasibleCompletedSetOfThisExperiment) {
  Tuning tuning;
  tuning.add(square_at(0.1), {0.0}).number = -1;
  tuning.add(square_at(0.2), {0.0}).violation = 1;
  tuning.add(square_at(0.3), {0.0}).outcome = Outcome::partial;
  tuning.add(square_at(0.4), {-HUGE_VAL});
  EXPECT_FALSE(tuning.advice().recommended);
  tuning.add(square_at(0.5), {7.0});
  EXPECT_EQ(tuning.advice().leaders, std::vector<std::int64_t>{4});
}

TEST(Advice, SurvivesExtremeAndEqualLosses) {
  for (const double size : {0.0, 5e-324, 1.7e308}) {
    Tuning tuning;
    tuning.draw(30, [&](const Params& set) { return number(set, "x") < 0.5 ? -size : size; });
    const Estimate estimate = *tuning.advice().recommended;
    EXPECT_EQ(std::pair(estimate.loss, estimate.error), std::pair(-size, 0.0));
  }
}

TEST(Advice, DoesNotTakeAChangeOfCodeOrSpaceForNoise) {
  Tuning tuning({{"x", RealRange{}}, {"removed", RealRange{}}});
  tuning.draw(30, [](const Params& set) { return 1 + number(set, "x") + number(set, "removed"); });
  for (Observation& set : tuning.sets) set.earlier_revision = true;
  tuning.spec.params = unit_square();
  tuning.spec.params.push_back({.name = "never_asked", .domain = RealRange{}, .asked = true});
  EXPECT_TRUE(tuning.advice().leaders.empty()) << "no set has a value for y";

  tuning.draw(30, smooth_bowl);
  for (Observation& set : tuning.sets) set.params.erase("never_asked");
  const Advice advice = tuning.advice();
  EXPECT_EQ(advice.recommended->set, tuning.luckiest().number);
  EXPECT_EQ(advice.recommended->error, 0);
  EXPECT_THAT(advice.idle_parameters, testing::IsEmpty());
  EXPECT_THAT(advice.importances,
              testing::ElementsAre(testing::Pair("never_asked", 0), testing::Key("x"),
                                   testing::Pair("y", testing::Gt(0))));
}

TEST(Recommended, IsNoSetThatScoredPoorlyOnTheBrinkOfDivergence) {
  // The rate, momentum and loss of a descent that has no noise.
  const std::vector<std::array<double, 3>> runs{
      {8.78e-4, .597, .353},  {5e-4, .717, .464},      {5e-4, .524, 2.27},
      {1.51e-3, .631, .273},  {8.57e-4, .639, .289},   {1.98e-3, .665, .0766},
      {2.01e-3, .687, .0854}, {2.067e-3, .675, 3.703}, {5e-4, .678, .676},
      {5e-4, .662, .803},     {7.64e-4, .666, .303},   {5e-4, .375, 3.04},
      {7.08e-4, .673, .331},  {2.091e-3, .689, 3.704}, {5e-4, .667, .758},
      {5e-4, .658, .835},     {9.4e-4, .433, .953},    {2.12e-3, .6618, .0486},
      {5e-4, .671, .732}};
  Tuning tuning({{"rate", RealRange{5e-4, 1e4, true}}, {"momentum", RealRange{0, 0.99}}});
  for (const auto& [rate, momentum, loss] : runs)
    tuning.add({{"rate", rate}, {"momentum", momentum}}, {loss});

  EXPECT_LT(runs.at(tuning.advice().recommended->set)[2], 0.3) << "five of the 19 lie below";
}

TEST(Edges, NameTheRangeThatEndsBeforeTheOptimum) {
  for (const double optimum : {8.0, 4.8, 4.86}) {
    Study study(spec_of(SearchMethod::gp, {{"x", RealRange{2, 5}}, {"y", RealRange{}}}));
    study.run(25, scoring([&](const Params& set) {
                return std::pow(number(set, "x") - optimum, 2) + std::pow(number(set, "y") + 1, 2);
              }));
    const Spec spec = spec_of(SearchMethod::gp, {{"x", RealRange{2, 5}}, {"y", RealRange{}}});
    const std::vector<Edge> edges = advise(spec, study.sets, 25).edges;
    ASSERT_EQ(edges.size(), optimum > 5 ? 1 : 0) << "y is best at 0, which is a natural bound";
    if (edges.empty()) continue;
    EXPECT_EQ(std::pair(edges[0].parameter, edges[0].upper), std::pair(std::string("x"), true));
    EXPECT_EQ(std::get<RealRange>(edges[0].wider).high, 8);
  }
}

TEST(Edges, AreNamedSoonWhereTheSearchRunsIntoACornerAndMoreTrialsAreNotRuledOut) {
  const Spec spec = spec_of(SearchMethod::gp, {{"x", RealRange{2, 5}}, {"y", RealRange{2, 5}}});
  Study study(spec);
  const Judge judge = scoring([](const Params& set) {
    return std::pow(number(set, "x") - 7, 2) + std::pow(number(set, "y") - 7, 2);
  });
  EXPECT_EQ(advise(spec, study.run(12, judge).sets, 12).edges.size(), 2);

  const Advice settled = advise(spec, study.run(18, judge).sets, 30);
  EXPECT_EQ(settled.edges.size(), 2);
  EXPECT_NE(settled.more_trials_pay, false);
}

TEST(Edges, AreNamedWhereEveryLevelWasTried) {
  // The sizes of a text, compressed at these levels.
  const std::array sizes{60808., 58365., 57846., 55501., 54832., 54347., 53984., 53568.};
  Tuning tuning({{"level", IntRange{1, 8}}, {"idle", Choice{{"a", "b", "c"}}}});
  for (std::int64_t level = 1; level <= 8; ++level) {
    for (const char* idle : {"a", "b", "c"})
      tuning.add({{"level", level}, {"idle", idle}}, {sizes.at(level - 1)});
  }

  EXPECT_THAT(tuning.advice().edges,
              testing::ElementsAre(testing::Field(&Edge::parameter, "level")));
}

TEST(Edges, AreNamedAgainWhereAWidenedRangeIsStillTooNarrow) {
  Tuning tuning({{"level", IntRange{1, 4}}, {"mode", IntRange{0, 4}}});
  for (std::int64_t index = 0; index < 20; ++index) {
    const Params set{{"level", 1 + (index / 5)}, {"mode", index % 5}};
    const double size =
        (60'000 / std::pow(number(set, "level"), 0.1)) + (40 * std::abs(number(set, "mode") - 2));
    tuning.add(set, {size}).earlier_revision = index < 15;
  }

  EXPECT_THAT(tuning.advice().edges,
              testing::ElementsAre(testing::Field(&Edge::parameter, "level")));
}

TEST(Edges, AreNotNamedForAGainThatIsNegligible) {
  Tuning tuning({{"x", RealRange{1e-8, 1, true}}});
  const auto plateau = [](const Params& set) { return 50 + std::pow(number(set, "x"), 0.8); };
  tuning.add({{"x", 1e-8}}, {plateau({{"x", 1e-8}})});
  EXPECT_THAT(tuning.draw(24, plateau).advice().edges, testing::IsEmpty());
}

TEST(Edges, WidenToValidDomainsWithinNaturalBounds) {
  const std::vector<std::array<std::string, 3>> cases{
      // The domain, then widened down and up.
      {"uniform(0,1)", "", ""},
      {"uniform(-1,1)", "uniform(-3,1)", "uniform(-1,3)"},
      {"uniform(0.1,0.3)", "uniform(0.01,0.3)", "uniform(0.1,0.5)"},
      {"uniform(0.5,0.99)", "uniform(0.01,0.99)", "uniform(0.5,0.998)"},
      {"uniform(-5,-2)", "uniform(-8,-2)", "uniform(-5,-0.2)"},
      {"uniform(-8e307,8e307)", "", ""},
      {"loguniform(1e-4,1)", "loguniform(1e-6,1)", "loguniform(1e-4,100)"},
      {"int(1,8)", "", "int(1,15)"},
      {"int(3,8)", "int(1,8)", "int(3,13)"},
      {"int(0,9007199254740992)", "", ""},
      {"[16,64,32]", "[8,16,64,32]", "[16,64,32,128]"},
      {"[1,2,3]", "", "[1,2,3,4]"},
      {"[0.1,0.2,0.3]", "[0.01,0.1,0.2,0.3]", "[0.1,0.2,0.3,0.4]"},
      {"[0.001,0.003,0.01]", "[0.000333,0.001,0.003,0.01]", "[0.001,0.003,0.01,0.0333]"},
      {"[16,32]", "", ""},
      {"normal(0,1)", "", ""},
      {R"({"int":[32,96],"step":32})", "", R"({"int":[32,160],"step":32})"},
      {R"({"uniform":[0.3,0.7],"step":0.2})", R"({"uniform":[0.1,0.7],"step":0.2})",
       R"({"uniform":[0.3,0.9],"step":0.2})"}};
  const auto read = [](const std::string& text) {
    const Result<Value> json = parse_json(text);
    return must(read_asked_domain("p", json ? *json : Value(text)));
  };
  for (const auto& texts : cases) {
    for (const bool upper : {false, true}) {
      const std::optional<Domain> wider = widened(read(texts[0]), upper);
      const std::string& expected = texts[upper ? 2 : 1];
      EXPECT_EQ(wider ? write_domain(*wider) : Value(),
                expected.empty() ? Value() : write_domain(read(expected)))
          << texts[0];
    }
  }
}

TEST(IdleParameters, AreThoseThatChangeNeitherTheLossNorTheOutcome) {
  Space space = unit_square();
  space.push_back({"unused", RealRange{}});
  space.push_back({"label", Choice{{"a", "b"}}});
  space.push_back({"risk", RealRange{}});
  Tuning tuning(space, 1);
  tuning.draw(80, smooth_bowl);
  for (Observation& set : tuning.sets) {
    if (number(set.params, "risk") > 0.75) set.outcome = Outcome::failed;
  }
  EXPECT_THAT(tuning.advice().idle_parameters, testing::ElementsAre("unused", "label"));
  EXPECT_EQ(tuning.advice().importances.at("unused"), 0);
  tuning.spec.objectives.resize(2);
  EXPECT_THAT(tuning.advice().idle_parameters, testing::IsEmpty());
}

TEST(IdleParameters, AreToldFromThoseThatActThroughTheNamesThatTheyShare) {
  Tuning tuning(layers(5), 1);
  tuning.draw(80, [](Params set) {
    set.erase("4");
    return -count_of("wide", set);
  });
  EXPECT_THAT(tuning.advice().idle_parameters, testing::ElementsAre("4"));
}

TEST(MoreTrials, PayWhileTheSearchGainsAndNotOnceItHasSettled) {
  Tuning tuning;
  const auto approach = [&](int count) {
    for (; count > 0; --count) {
      const double x = 0.8 - (0.7 * std::pow(0.85, static_cast<double>(tuning.sets.size())));
      tuning.add(square_at(x, 0.3), {bowl(square_at(x, 0.3))});
    }
    return tuning.advice().more_trials_pay;
  };
  EXPECT_EQ(approach(5), std::nullopt);
  EXPECT_EQ(approach(7), true);
  EXPECT_EQ(approach(40), false);
}

}  // namespace
}  // namespace tunemq::search
