/// The front, importances, perturbation, and the mathematics under the samplers.
#include <gmock/gmock.h>

#include <set>

#include "search/analysis/importance.hpp"
#include "search/analysis/pareto.hpp"
#include "search/analysis/statistics.hpp"
#include "search/gp/improvement.hpp"
#include "search/gp/minimize.hpp"
#include "search/samplers/ranking.hpp"
#include "search/space/perturb.hpp"
#include "tests/search/searching.hpp"

namespace tunemq::search {
namespace {

using testing::ElementsAre;
using Rows = std::vector<std::vector<double>>;

Rows small_integers(std::size_t rows, std::size_t columns, Random& random) {
  Rows table(rows, std::vector<double>(columns));
  for (auto& row : table) {
    for (double& loss : row) loss = static_cast<double>(random.below(5));
  }
  return table;
}

bool is_covered(const Rows& rows, const std::vector<double>& point) {
  return std::ranges::any_of(
      rows, [&](const auto& row) { return std::ranges::equal(row, point, std::less_equal{}); });
}

TEST(ParetoFront, IsTheRowsThatNoneBeats) {
  EXPECT_THAT(pareto_front({{1, 3}, {2, 2}, {3, 3}}), ElementsAre(0, 1));
  EXPECT_THAT(pareto_front({}), ElementsAre());

  Random random(1);
  for (int round = 0; round < 100; ++round) {
    const Rows rows = small_integers(12, 1 + (round % 4), random);
    std::vector<std::size_t> expected;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      Rows others = rows;
      std::erase(others, rows[index]);
      if (!is_covered(others, rows[index])) expected.push_back(index);
    }
    EXPECT_EQ(pareto_front(rows), expected);
  }
}

TEST(Improvement, OfACertainResultIsTheVolumeThatItAdds) {
  Random random(2);
  for (int round = 0; round < 50; ++round) {
    const Rows rows = small_integers(6, 3, random);
    const auto added = small_integers(1, 3, random).front();
    int cells = 0;
    for (int cell = 0; cell < 64; ++cell) {
      const auto digit = [&](int place) {
        return std::floor(std::fmod(cell / std::pow(4, place), 4));
      };
      const std::vector corner{digit(0), digit(1), digit(2)};
      cells += is_covered({added}, corner) && !is_covered(rows, corner) ? 1 : 0;
    }
    const std::vector<Prediction> certain{{added[0], 1e-9}, {added[1], 1e-9}, {added[2], 1e-9}};
    EXPECT_NEAR(Improvement(rows, {4, 4, 4}).expected(certain), cells, 1e-6);
  }
}

TEST(Improvement, WithOneObjectiveIsTheExpectedImprovement) {
  const std::vector<Prediction> level_with_best{{1, 2}};
  EXPECT_NEAR(Improvement({{3}, {1}}, {9}).expected(level_with_best), 2 * 0.398942, 1e-5);
}

TEST(Statistics, TheNormalQuantileInvertsTheDistribution) {
  for (const double z : {-7.0, -1.5, 0.0, 0.01, 3.0}) {
    EXPECT_NEAR(normal_quantile(normal_cdf(z)), z, 1e-9);
  }
}

TEST(Minimize, FollowsACurvedValley) {
  const auto valley = [](const std::vector<double>& x, std::vector<double>& gradient) {
    const double off = x[1] - (x[0] * x[0]);
    gradient = {(-40 * x[0] * off) + (2 * (x[0] - 1)), 20 * off};
    return (10 * off * off) + std::pow(x[0] - 1, 2);
  };
  EXPECT_THAT(minimize(valley, {-1, 2}, 200, 1e-14), testing::Each(testing::DoubleNear(1, 1e-4)));
}

TEST(GaussianProcess, PredictsAHeavyTailedFunctionInOrderAndDoubtsLessWhereItBelieves) {
  const Cube cube(unit_square());
  Random random(3);
  std::vector<Point> points;
  std::vector<double> losses;
  for (int index = 0; index < 30; ++index) {
    const Point& point = points.emplace_back(Point{0.7 * random.uniform(), random.uniform()});
    losses.push_back(std::exp(12 * std::pow(point[0] - 0.2, 2)));
  }
  GaussianProcess model(cube, points, losses, random);
  const std::vector<Point> probes{{0.2, 0.9}, {0.35, 0.1}, {0.6, 0.5}, {1, 1}};
  const auto before = model.predict(probes);
  model.assume_predicted({&probes.back(), 1});
  const auto after = model.predict(probes);

  EXPECT_LT(before[0].mean, before[1].mean);
  EXPECT_LT(before[1].mean, before[2].mean);
  EXPECT_GT(before[3].deviation, 3 * before[1].deviation);
  EXPECT_NEAR(after[3].mean, before[3].mean, 1e-6);
  EXPECT_LT(after[3].deviation, before[3].deviation / 10);
}

TEST(Ranking, ALuckySurvivorDoesNotOutrankABetterTrialThatWasStopped) {
  const auto result = [](std::int64_t number, Outcome outcome, double early, double last) {
    return EncodedTrial(
        {.number = number, .outcome = outcome, .losses = {last}, .rungs = {{1, early}}}, {}, 1);
  };
  const std::vector results{result(0, Outcome::completed, 9, 0.9),
                            result(1, Outcome::completed, 1, 0.5),
                            result(2, Outcome::completed, 2, 0.1),
                            result(3, Outcome::partial, 3, 3), result(4, Outcome::failed, 0, 0)};
  EncodedTrials list;
  for (const EncodedTrial& trial : results) list.push_back(&trial);

  std::vector<std::int64_t> order;
  for (const EncodedTrial* trial : best_of(list, 1, 5)) order.push_back(trial->number);
  EXPECT_THAT(order, ElementsAre(2, 1, 3, 0, 4));
}

TEST(Importances, RankParametersByTheirEffect) {
  Space space = unit_square();
  space.push_back({"kind", Choice{{"a", "b", "c"}}});
  space.push_back({"idle", RealRange{}, {{"kind", {"b"}}}});
  space.push_back({"fixed", Constant{1}});
  const Judge judge = scoring([](const Params& p) {
    return (8 * std::abs(number(p, "x") - 0.5)) + (p.at("kind") == "b" ? 1 : 0);
  });
  for (const int trials : {60, 3000}) {
    auto shares =
        importances(space, Study(spec_of(SearchMethod::random, space)).run(trials, judge).sets);

    ASSERT_EQ(shares.size(), 4);
    EXPECT_NEAR(shares["x"] + shares["y"] + shares["kind"] + shares["idle"], 1, 1e-9);
    EXPECT_GT(shares["x"], 0.6);
    EXPECT_GT(shares["kind"], std::max(shares["y"], shares["idle"]));
    EXPECT_LT(shares["y"] + shares["idle"], 0.1);
  }
}

TEST(Importances, AreEmptyUntilResultsDiffer) {
  Study study(spec_of(SearchMethod::random, unit_square()));
  EXPECT_TRUE(importances(unit_square(), study.run(9).sets).empty());
  study.run(9, scoring([](const Params&) { return 0.1; }));
  EXPECT_TRUE(importances(unit_square(), study.sets).empty());
}

TEST(Perturb, MostlyScalesOrStepsAndKeepsConditions) {
  const Space space{
      {"rate", RealRange{1e-4, 1, true}},     {"decay", RealRange{0, 1}},
      {"batch", Choice{{16, 128, 32, 64}}},   {"layers", IntRange{1, 9}},
      {"optimizer", Choice{{"adam", "sgd"}}}, {"momentum", RealRange{}, {{"optimizer", {"sgd"}}}}};
  const Params parent{
      {"rate", 0.9}, {"decay", 0.0}, {"batch", 32}, {"layers", 1}, {"optimizer", "adam"}};
  Random random(4);
  std::multiset<std::string> seen;
  for (int round = 0; round < 400; ++round) {
    const Params child = perturb(space, parent, random);
    EXPECT_EQ(child.contains("momentum"), child.at("optimizer") == "sgd");
    for (const auto& [name, value] : child) {
      const double rounded = std::round(100 * value.number().value_or(0)) / 100;
      seen.insert(name + "=" + to_json(value.get_if<double>() != nullptr ? rounded : value));
    }
  }

  for (const char* usual : {"rate=0.72", "rate=1.0", "decay=0.05", "batch=16", "batch=64"}) {
    EXPECT_NEAR(static_cast<double>(seen.count(usual)), 160, 45) << usual;
  }
  EXPECT_GT(seen.count("layers=2"), 270);
  EXPECT_NEAR(static_cast<double>(seen.count(R"(optimizer="sgd")")), 50, 25);
}

}  // namespace
}  // namespace tunemq::search
