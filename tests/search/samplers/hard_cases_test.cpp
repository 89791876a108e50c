/// What the learning samplers make of costs, idle parameters, cliffs, defaults, branches and long
/// histories. bench/search measures how well; these check that each mechanism is at work.
#include <gmock/gmock.h>

#include <functional>
#include <ranges>

#include "search/gp/divergence.hpp"
#include "search/gp/final_loss.hpp"
#include "search/gp/gaussian_process.hpp"
#include "search/samplers/inferred_conditions.hpp"
#include "search/space/random.hpp"
#include "tests/search/searching.hpp"

namespace tunemq::search {
namespace {

Space square_and(int more) {
  Space space = unit_square();
  for (int index = 0; index < more; ++index) space.push_back({std::to_string(index), RealRange{}});
  return space;
}

std::vector<Point> random_points(const Cube& cube, int count, Random& random) {
  std::vector<Point> points(count, Point(cube.size(), kAbsent));
  for (Point& point : points) cube.make_valid(point, {}, random);
  return points;
}

EncodedTrial completed_at(Point point, double loss) {
  return {{.outcome = Outcome::completed, .losses = {loss}}, std::move(point), 1};
}

EncodedTrials pointers_to(const std::vector<EncodedTrial>& trials) {
  EncodedTrials pointers;
  for (const EncodedTrial& trial : trials) pointers.push_back(&trial);
  return pointers;
}

TEST(GaussianProcessSampler, StartsWithEachNumberAtItsMedian) {
  const Space space{{"rate", RealRange{1e-4, 1, true}}, {"layers", IntRange{1, 9}}};
  const Params first = Study(spec_of(SearchMethod::gp, space)).run(1).params().front();
  EXPECT_NEAR(number(first, "rate"), 0.01, 1e-12);
  EXPECT_EQ(first.at("layers"), Value(5));
}

class ModelSampler : public testing::TestWithParam<SearchMethod> {};

TEST_P(ModelSampler, SpendsLessWhenItWeighsCost) {
  const auto spent = [](const char* cost) {
    double total = 0;
    for (const int seed : {1, 2, 3}) {
      Spec spec = spec_of(GetParam(), square_and(1));
      spec.cost = cost;
      spec.seed = seed;
      Study(spec).run(20, [&](Observation& set) {
        scoring(bowl)(set);
        set.cost = std::pow(1000, number(set.params, "0"));
        if (set.number >= 5) total += *set.cost;
      });
    }
    return total;
  };
  EXPECT_LT(spent("seconds"), spent("none") / 3);
}

TEST_P(ModelSampler, ReachesAnOptimumThatIsDear) {
  Spec spec = spec_of(GetParam(), unit_square());
  spec.cost = "seconds";
  Study study(spec);
  study.run(GetParam() == SearchMethod::gp ? 35 : 120, [](Observation& set) {
    scoring(bowl)(set);
    set.cost = std::pow(1000, number(set.params, "x"));
  });

  EXPECT_LT(study.best_loss(), 0.06);
}

TEST_P(ModelSampler, SearchesNearAnInitialSetAtOnceAndLeavesABadOne) {
  const auto from = [](double x, double y) {
    Study study(spec_of(GetParam(), unit_square()));
    study.try_one(
        [](Observation& set) {
          scoring(bowl)(set);
          set.initial = true;
        },
        {{"x", x}, {"y", y}});
    return study;
  };
  const auto is_near = [](const Params& params) { return bowl(params) < 0.3; };
  EXPECT_GT(from(0.78, 0.33).run(7, scoring(bowl)).share(7, is_near), 0.55);
  EXPECT_LT(
      from(0.05, 0.95).run(GetParam() == SearchMethod::gp ? 25 : 80, scoring(bowl)).best_loss(),
      0.06);
}

INSTANTIATE_TEST_SUITE_P(Samplers, ModelSampler,
                         testing::Values(SearchMethod::tpe, SearchMethod::gp),
                         testing::PrintToStringParamName());

TEST(GaussianProcess, LeavesOutIdleAxesButKeepsManyThatAllMatter) {
  const Cube cube(square_and(14));
  Random random(1);
  const std::vector<Point> points = random_points(cube, 50, random);
  std::vector<double> of_two;
  std::vector<double> of_all;
  for (const Point& point : points) {
    of_two.push_back(std::sin(5 * point[3]) + std::abs(point[9] - 0.3));
    of_all.push_back(cube.squared_distance(point, Point(cube.size(), 0.4)));
  }

  EXPECT_THAT(GaussianProcess(cube, points, of_two, random).axes(), testing::ElementsAre(3, 9));
  EXPECT_EQ(GaussianProcess(cube, points, of_all, random).axes(), cube.varying());
}

TEST(GaussianProcess, TrustsTheMeanOfManyRunsMoreThanOneRun) {
  const Cube cube({{"x", RealRange{}}});
  const std::vector<Point> points{{0.5}, {0.5}, {0.5}, {0.5}};
  const std::vector<double> losses{0, 1, 2, 3};
  const auto predicted = [&](std::size_t repeated) {
    std::vector<Reliability> reliabilities(points.size());
    reliabilities[repeated].runs = 20;
    Random random(1);
    return GaussianProcess(cube, points, losses, random, reliabilities).predict(points)[0].mean;
  };

  EXPECT_LT(predicted(0), -0.5);
  EXPECT_GT(predicted(3), 0.5);
}

TEST(GaussianProcess, LearnsWhatANameDoesFromAllParametersThatShareIt) {
  Study study(spec_of(SearchMethod::gp, layers(12)));
  study.run(14, scoring([](const Params& set) { return -count_of("wide", set); }));
  EXPECT_EQ(study.best_loss(), -12);
}

TEST(SharedNames, AreOnlyThoseOfChoicesThatCanTakeTheSameValues) {
  const Cube cube({{"a", Choice{{"x", "y"}}},
                   {"b", Choice{{"x", "y"}, {1, 0}}},
                   {"c", Choice{{"x", "z"}}},
                   {"d", Choice{{"x", "y"}}}});
  const Point point = cube.encode({{"a", "y"}, {"b", "x"}, {"c", "x"}, {"d", "y"}});
  EXPECT_THAT(cube.shared_name_counts(point, cube.varying()), testing::ElementsAre(-1, 1));
  EXPECT_THAT(cube.shared_name_counts(point, {0}), testing::ElementsAre(-0.5, 0.5));
}

TEST(FinalLoss, OfAStoppedTrialKeepsItsLagAndFollowsItsTrend) {
  const auto trial = [](Outcome outcome, double step, double first, double second, double last) {
    return EncodedTrial(
        {.outcome = outcome, .losses = {last}, .step = step, .rungs = {{1, first}, {2, second}}},
        {}, 1);
  };
  const std::vector completed{trial(Outcome::completed, 4, 9, 7, 5)};
  const auto estimate = [&](double first, double second) {
    return estimate_final_loss(trial(Outcome::partial, 2, first, second, second),
                               pointers_to(completed));
  };
  EXPECT_DOUBLE_EQ(estimate(10, 8), 6.6) << "one that gained too slowly to keep its lag";
  EXPECT_DOUBLE_EQ(estimate(20, 8), 6) << "one that was catching up";
  EXPECT_DOUBLE_EQ(estimate(6.5, 6.5), 6.5) << "one that led, and had stopped gaining";
  EXPECT_DOUBLE_EQ(estimate_final_loss({{.outcome = Outcome::partial, .losses = {1}}, {}, 1},
                                       pointers_to(completed)),
                   5)
      << "one with no rung";
}

/// Descends Rosenbrock's valley with momentum. The loss falls with the rate, until it diverges.
void descend(Observation& set) {
  std::vector place{-1.2, 1.0, -1.2, 1.0};
  std::vector speed(place.size(), 0.0);
  const double rate = number(set.params, "rate");
  double loss = 0;
  for (int step = 0; step < 300; ++step) {
    loss = 0;
    for (double& one : speed) one *= number(set.params, "momentum");
    for (std::size_t axis = 0; axis + 1 < place.size(); ++axis) {
      const double along = place[axis] - 1;
      const double across = place[axis + 1] - (place[axis] * place[axis]);
      loss += (along * along) + (100 * across * across);
      speed[axis] -= rate * ((2 * along) - (400 * place[axis] * across));
      speed[axis + 1] -= rate * 200 * across;
    }
    std::ranges::transform(place, speed, place.begin(), std::plus{});
  }
  set.outcome = std::isfinite(loss) ? Outcome::completed : Outcome::failed;
  if (std::isfinite(loss)) set.losses = {loss};
}

TEST(Divergence, TheGaussianProcessDoesNotKeepSteppingOverACliff) {
  Spec spec = spec_of(SearchMethod::gp,
                      {{"rate", RealRange{5e-4, 1e4, true}}, {"momentum", RealRange{0, 0.99}}});
  std::ptrdiff_t failures = 0;
  for (std::int64_t seed = 0; seed < 20; ++seed) {
    spec.seed = seed;
    Study study(spec);
    failures +=
        std::ranges::count(study.run(50, descend).sets, Outcome::failed, &Observation::outcome);
  }
  EXPECT_LT(failures, 550) << "of 1,000; with no caution 662 fail";
}

TEST(Divergence, OnlyLossesBeyondAWideGapCountAsFailures) {
  const auto failures = [](const std::vector<double>& losses) {
    std::vector<EncodedTrial> trials;
    trials.reserve(losses.size());
    for (const double loss : losses) trials.push_back(completed_at({}, loss));
    EncodedTrials results = pointers_to(trials);
    std::deque<EncodedTrial> copies;
    count_huge_losses_as_failures(results, copies);
    return std::ranges::count(results, Outcome::failed, &EncodedTrial::outcome);
  };
  EXPECT_EQ(failures({0.3, 1e9, 0.5, 2.3, 4e3, 0.4}), 2);
  std::vector<double> mostly_huge{4.5, 3.7, 6};
  mostly_huge.resize(30, 1e9);
  EXPECT_EQ(failures(mostly_huge), 27);
  std::vector<double> closing_in(27, 0.5);
  closing_in.insert(closing_in.end(), {3e-9, 2e-9, 1e-9});
  EXPECT_EQ(failures(closing_in), 0);
  EXPECT_EQ(failures({1e-3, 1e-2, 0.1, 1, 10, 100, 1e3}), 0);
  EXPECT_EQ(failures({-0.991, -0.99, -0.99, -0.1}), 0);
  EXPECT_EQ(failures({0, 0, 0, 1, 2}), 0);
}

TEST(Branches, TheGaussianProcessTunesAModelThatIsWorstUntuned) {
  const Condition deep{"model", {"deep"}};
  Study study(spec_of(SearchMethod::gp, {{"model", Choice{{"linear", "deep"}}},
                                         {"c", RealRange{}, {{"model", {"linear"}}}},
                                         {"x", RealRange{}, {deep}},
                                         {"y", RealRange{}, {deep}},
                                         {"z", RealRange{}, {deep}}}));
  study.run(45, scoring([](const Params& p) {
              if (p.contains("c")) return 0.3 + (0.1 * std::abs(number(p, "c") - 0.5));
              return 3 * std::hypot(bowl(p), number(p, "z") - 0.2);
            }));

  EXPECT_LT(study.best_loss(), 0.3);
}

TEST(InferredConditions, FindValuesThresholdsAndBothTogether) {
  Space space{{"kind", Choice{{"a", "b", "c"}}}, {"layers", IntRange{1, 4}}, {"x", RealRange{}}};
  for (const char* name : {"always", "if b", "third layer", "if a and high x", "by chance"}) {
    space.push_back({.name = name, .domain = RealRange{}, .asked = true});
  }
  Cube cube(space);
  const auto as_asked = [&](Point point) {
    const Params params = Cube(space).decode(point);
    if (params.at("kind") != "b") point[4] = kAbsent;
    if (number(params, "layers") < 3) point[5] = kAbsent;
    if (params.at("kind") != "a" || number(params, "x") < 0.5) point[6] = kAbsent;
    return point;
  };
  Random random(1);
  std::vector<EncodedTrial> trials;
  for (Point point : random_points(cube, 100, random)) {
    if (random.below(2) == 0) point[7] = kAbsent;
    trials.push_back(completed_at(as_asked(point), 0));
  }
  const std::vector<Point> unseen = random_points(cube, 100, random);
  infer_conditions(cube, pointers_to(trials));

  EXPECT_GE(std::ranges::count_if(unseen,
                                  [&](const Point& point) {
                                    return fingerprint(cube.without_inactive(point)) ==
                                           fingerprint(as_asked(point));
                                  }),
            95);
}

/// A search on `auto` with more results than its Gaussian process takes, all at random points.
Study long_search(const Space& space, const Judge& judge) {
  Study study(spec_of(SearchMethod::automatic, space));
  study.sets = Study(spec_of(SearchMethod::random, space)).run(1100, judge).sets;
  for (const Observation& set : study.sets) study.sampler->observe(set);
  return study;
}

TEST(LongSearch, AutoScreensItsDrawsAndSoOutrunsPlainEvolution) {
  const Judge cone = scoring([](const Params& p) {
    double sum = 0;
    for (const auto& [name, value] : p) sum += std::abs(*value.number() - 0.3);
    return sum;
  });
  const Space space = square_and(4);
  EXPECT_LT(4 * long_search(space, cone).run(400, cone).best_loss(),
            Study(spec_of(SearchMethod::cmaes, space)).run(400, cone).best_loss());
}

TEST(LongSearch, AutoFollowsAKinkedValleyAndProposesTheSameAfterARestart) {
  const Judge valley = scoring([](const Params& p) {
    const double x = number(p, "x") - 0.8;
    const double y = number(p, "y") - 0.3;
    return (30 * std::abs(x + y)) + std::abs(x - y);
  });
  Study study = long_search(unit_square(), valley);
  EXPECT_LT(study.run(700, valley).best_loss(), 1e-5);

  Study restarted(spec_of(SearchMethod::automatic, unit_square()));
  for (const Observation& set : std::views::reverse(study.sets)) restarted.sampler->observe(set);
  restarted.sets = study.sets;
  EXPECT_EQ(restarted.run(3, valley).params(), study.run(3, valley).params());
}

}  // namespace
}  // namespace tunemq::search
