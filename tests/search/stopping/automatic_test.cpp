#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "search/space/random.hpp"
#include "search/stopping/policy.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::search {
namespace {

constexpr int kTrainingSteps = 50;
using Curve = std::function<double(int step)>;

/// Runs one trial at a time as the broker does, which asks for a verdict only at a rung.
class AutoTrainer {
 public:
  explicit AutoTrainer(EarlyStopping rules = {.max_step = Step{kTrainingSteps}}) {
    rules.method = StoppingMethod::automatic;
    spec.early_stopping = rules;
    policy = make_policy(spec);
  }

  /// The step at which the trial ended.
  int train(const Curve& curve, int last = kTrainingSteps) {
    const TrialNumber trial = trials++;
    policy->on_created(trial, kFullRun, {});
    for (int step = 1; step <= last; ++step) {
      const auto rung = policy->run_until(trial);
      policy->on_report(trial, Step{static_cast<double>(step)}, curve(step));
      if (policy->run_until(trial) != rung && policy->reason_to_stop(trial)) {
        policy->on_finished(trial, curve(step));
        return step;
      }
    }
    policy->on_completed(trial, curve(last));
    policy->on_finished(trial, curve(last));
    return last;
  }

  Spec spec;
  std::unique_ptr<Policy> policy;
  TrialNumber trials = 0;
};

Curve parallel_curve(double result) {
  return [=](int step) { return result + (1.0 / step); };
}

/// The better it ends, the worse it looks until its rate is cut at step 40.
Curve late_curve(double result) {
  return [=](int step) { return step < 40 ? 3 - result : result; };
}

TEST(AutoStopping, StopsMostTrialsAtOnceWhereEarlyLossesPredict) {
  AutoTrainer trainer;
  Random random(1);
  int steps = 0;
  double best = 1;
  for (int trial = 0; trial < 200; ++trial) {
    const double result = random.uniform();
    const int trained = trainer.train(parallel_curve(result));
    if (result < best) {
      EXPECT_EQ(trained, kTrainingSteps) << trial;
    }
    best = std::min(best, result);
    steps += trained;
  }
  EXPECT_LT(steps, 200 * kTrainingSteps / 6);
}

TEST(AutoStopping, LetsEveryNewBestFinishWhereEarlyLossesMislead) {
  for (int seed = 0; seed < 10; ++seed) {
    AutoTrainer trainer;
    Random random(seed);
    double best = 1;
    for (int trial = 0; trial < 64; ++trial) {
      const double result = random.uniform();
      const int trained = trainer.train(late_curve(result));
      if (result < best) {
        EXPECT_EQ(trained, kTrainingSteps) << seed << " " << trial;
      }
      best = std::min(best, result);
    }
  }
}

TEST(AutoStopping, StopsAFlatTrialButNotOneThatIsCatchingUp) {
  for (const bool flat : {true, false}) {
    AutoTrainer trainer;
    trainer.train(parallel_curve(0.5));
    const int trained =
        trainer.train([&](int step) { return flat ? 1 : 3 - (0.7 * std::log2(step)); });
    EXPECT_EQ(trained, flat ? 2 : kTrainingSteps);
  }
}

/// As in boosting, where a high rate is done in a few steps and a lower one ends better.
TEST(AutoStopping, TellsASlowLearnerThatWillArriveFromOneThatWillNot) {
  const auto learner = [](double rate, double floor) {
    return [=](int step) { return floor + ((1 - floor) * std::exp(-rate * step)); };
  };
  AutoTrainer trainer;
  trainer.train(learner(1, 0.3));
  EXPECT_EQ(trainer.train(learner(0.005, 0)), 2);
  EXPECT_EQ(trainer.train(learner(0.1, 0.1)), kTrainingSteps);
}

TEST(AutoStopping, TakesNoNoiseAtTheStartOfALongTrainingForATrend) {
  constexpr int kLong = 1000;
  AutoTrainer trainer{EarlyStopping{.max_step = Step{kLong}}};
  trainer.train([](int step) { return 0.5 + std::exp(-0.02 * step); }, kLong);
  const Curve stumbling = [](int step) { return step == 2 ? 1.5 : std::exp(-0.02 * step); };
  EXPECT_EQ(trainer.train(stumbling, kLong), kLong);
}

TEST(AutoStopping, DoesNotGiveUpOnANoisyCurveThatPeaksAtItsRungs) {
  for (const double trough : {0.4, 0.6}) {
    AutoTrainer trainer;
    trainer.train(parallel_curve(0.5));
    const Curve noisy = [=](int step) {
      return step == 1 ? 1.5 : (step % 4 == 0 || step == 2 ? 0.7 : trough);
    };
    EXPECT_EQ(trainer.train(noisy), trough < 0.5 ? kTrainingSteps : 4);
  }
}

TEST(AutoStopping, SaysWhichRuleStopsATrial) {
  AutoTrainer trainer;
  const auto reason_for = [&](const Curve& curve) {
    trainer.train(curve);
    return std::string(trainer.policy->reason_to_stop(trainer.trials - 1).value_or(""));
  };
  EXPECT_EQ(reason_for(parallel_curve(0.4)), "");
  EXPECT_THAT(reason_for([](int /*step*/) { return 1; }), testing::HasSubstr("unlikely"));
  EXPECT_THAT(reason_for([](int /*step*/) { return NAN; }), testing::HasSubstr("no finite score"));
  for (const double result : {0.3, 0.2, 0.1}) trainer.train(parallel_curve(result));
  EXPECT_THAT(reason_for(parallel_curve(9)), testing::HasSubstr("behind"));
}

TEST(AutoStopping, JudgesByABestTrialThatEndedBeforeTheFirstRung) {
  AutoTrainer trainer{EarlyStopping{.min_step = Step{4}, .max_step = Step{kTrainingSteps}}};
  trainer.train([](int /*step*/) { return 0.1; }, 2);
  trainer.train(parallel_curve(0.5));
  EXPECT_EQ(trainer.train([](int /*step*/) { return 1; }), 8);
}

TEST(AutoStopping, SparesSomeTrialsSoThatASlowStarterCanWin) {
  AutoTrainer trainer;
  for (const double result : {0.1, 0.2, 0.3, 0.4}) trainer.train(parallel_curve(result));
  const Curve slow = [](int step) { return step < 6 ? 5.0 : 0.0; };
  std::vector<int> trained;
  for (int trial = 4; trial < 8; ++trial) trained.push_back(trainer.train(slow));
  EXPECT_LT(trained.front(), 6);
  EXPECT_EQ(trained.back(), kTrainingSteps);
}

TEST(AutoStopping, StopsOnlyADivergedTrialUntilItKnowsTheLastStep) {
  AutoTrainer trainer{EarlyStopping{}};
  for (const double result : {0.1, 0.2, 0.3, 0.4, 9.0}) {
    EXPECT_EQ(trainer.train(parallel_curve(result)), kTrainingSteps);
  }
  EXPECT_EQ(trainer.train([](int step) { return step < 2 ? 1 : NAN; }), 2);
  EXPECT_TRUE(trainer.policy->on_planned({Step{1}, Step{kTrainingSteps}}));
  EXPECT_EQ(trainer.train(parallel_curve(9)), 1);
  EXPECT_EQ(trainer.policy->budget(0), std::nullopt);
}

TEST(AutoStopping, FindsItsRungsFromThePlanWhenNoStepIsGiven) {
  const AutoTrainer trainer{EarlyStopping{.min_step = std::nullopt}};
  ASSERT_TRUE(wants_step_plan(trainer.spec));
  EXPECT_EQ(trainer.policy->run_until(0), std::nullopt);
  const auto policy =
      make_policy(trainer.spec, plan_steps(*trainer.spec.early_stopping, Step{0.1}, Step{1}, 1));
  policy->on_report(0, Step{1}, 7);
  using Rungs = std::vector<std::pair<double, double>>;
  EXPECT_EQ(policy->rungs(0), (Rungs{{0.1, 7}, {0.2, 7}, {0.4, 7}}));
}

TEST(AutoStopping, DescribesItsRungs) {
  EXPECT_THAT(describe_stopping(AutoTrainer().spec, 1).back(),
              testing::StartsWith("rungs at steps 1, 2, 4, 8, 16, 32;"));
}

TEST(AutoStopping, DoesNotStopATrialThatOutlastsAllCompletedOnes) {
  AutoTrainer trainer;
  for (const double result : {0.1, 0.2, 0.3, 0.4}) trainer.train(parallel_curve(result), 5);
  EXPECT_EQ(trainer.train([](int step) { return step < 5 ? 0 : 9; }), kTrainingSteps);
}

/// After an amendment, the broker tells the new policy of trials that ran under another.
TEST(AmendedPolicy, TakesOverFinishedTrialsAndJudgesNewOnes) {
  for (const auto method : {StoppingMethod::asha, StoppingMethod::median, StoppingMethod::automatic,
                            StoppingMethod::hyperband, StoppingMethod::pbt}) {
    Spec spec;
    spec.seed = 1;
    spec.early_stopping = {.method = method, .max_step = Step{9}};
    const auto policy = make_policy(spec);
    for (TrialNumber trial = 0; trial < 6; ++trial) {
      policy->on_created(
          trial, method == StoppingMethod::hyperband ? kFullRun : *policy->next_bracket(), {});
      const auto loss = static_cast<double>(trial);
      for (int step = 1; step <= (trial < 5 ? 12 : 2); ++step) {
        policy->on_report(trial, Step{static_cast<double>(step)}, loss);
      }
      if (trial < 5) policy->on_completed(trial, loss);
      policy->on_finished(trial, loss);
    }
    EXPECT_TRUE(policy->decide_paused(true).empty());
    EXPECT_FALSE(policy->promote_early());

    policy->on_created(6, policy->next_bracket().value(), {});
    policy->on_report(6, Step{1}, 100);
    EXPECT_EQ(policy->reason_to_stop(6).has_value(), only_stops_trials(method));
    EXPECT_LE(policy->budget(6).value(), Step{9});
  }
}

TEST(PbtMutate, ChangesOnlyTheNamedParameters) {
  Spec spec;
  spec.params = {{"rate", RealRange{1e-4, 1, true}}, {"width", IntRange{8, 512}}};
  spec.early_stopping = {.method = StoppingMethod::pbt, .max_step = Step{9}, .mutate = {"rate"}};
  for (std::int64_t seed = 0; seed < 20; ++seed) {
    spec.seed = seed;
    const auto policy = make_policy(spec);
    policy->on_created(0, 0, {{"rate", 0.01}, {"width", 64}});
    policy->on_created(1, 0, {{"rate", 0.5}, {"width", 300}});
    policy->on_paused(0, 1);
    policy->on_paused(1, 2);
    const Params params = policy->decide_paused(true).promote.back().params.value();
    EXPECT_EQ(params.at("width"), Value(64));
    EXPECT_NE(params.at("rate"), Value(0.01));
  }
}

}  // namespace
}  // namespace tunemq::search
