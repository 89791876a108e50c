#include "search/stopping/policy.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <deque>
#include <limits>

#include "tests/support/printers.hpp"

namespace tunemq::search {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Verdict kGo = Verdict::proceed;
constexpr Verdict kStop = Verdict::stop;
constexpr double kFailed = std::numeric_limits<double>::infinity();

Spec spec_with(const EarlyStopping& rules) {
  Spec spec;
  spec.seed = 1;
  spec.params = {{"lr", RealRange{0.001, 1, true}}};
  spec.early_stopping = rules;
  return spec;
}

EarlyStopping hyperband(double max_step, RungMode rungs = RungMode::synchronous) {
  return {.method = StoppingMethod::hyperband, .max_step = Step{max_step}, .rungs = rungs};
}

std::vector<Verdict> verdicts(Policy& policy, Step step, const std::vector<double>& losses) {
  std::vector<Verdict> given;
  for (const double loss : losses) {
    const auto trial = static_cast<TrialNumber>(given.size());
    policy.on_report(trial, step, loss);
    given.push_back(policy.reason_to_stop(trial) ? Verdict::stop : Verdict::proceed);
  }
  return given;
}

/// Runs a promoting policy on some slots, where trials end in the order in which they started.
/// Returns how many attempts trained up to each budget.
std::map<double, int> run(Policy& policy, std::int64_t trials, std::size_t slots) {
  std::map<double, int> attempts;
  std::deque<TrialNumber> queue;
  std::int64_t created = 0;
  std::int64_t finished = 0;
  const auto promote = [&](const Promotion& promotion) {
    policy.on_promoted(promotion);
    queue.push_back(promotion.trial);
  };
  while (true) {
    const PauseDecisions decisions = policy.decide_paused(created == trials);
    for (const Promotion& promotion : decisions.promote) promote(promotion);
    for (const TrialNumber trial : decisions.prune) policy.on_finished(trial, 0);
    finished += std::ssize(decisions.prune);
    while (queue.size() < slots) {
      if (const auto promotion = policy.promote_early()) {
        promote(*promotion);
      } else if (created < trials && policy.next_bracket()) {
        policy.on_created(created, *policy.next_bracket(), {{"lr", 0.1}});
        queue.push_back(created++);
      } else {
        break;
      }
    }
    if (queue.empty() && decisions.empty()) break;
    if (queue.empty()) continue;
    const TrialNumber trial = queue.front();
    queue.pop_front();
    ++attempts[policy.budget(trial)->value];
    const double loss = std::sin(static_cast<double>(trial));
    finished += policy.pauses(trial) ? 0 : 1;
    policy.pauses(trial) ? policy.on_paused(trial, loss) : policy.on_finished(trial, loss);
  }
  EXPECT_EQ(finished, trials) << "some trials were left paused";
  return attempts;
}

TEST(Asha, LetsTheBestThirdGoOn) {
  const auto policy = make_policy(spec_with({.max_step = Step{27}}));
  EXPECT_THAT(verdicts(*policy, Step{1}, {5, 6, 4, 4.5, 7, 4.2, 4, 8, 4.2}),
              ElementsAre(kGo, kStop, kGo, kStop, kStop, kGo, kGo, kStop, kGo));
}

TEST(Asha, StopsNaNEvenWhenItIsAlone) {
  EXPECT_THAT(verdicts(*make_policy(spec_with({})), Step{1}, {std::nan("")}), ElementsAre(kStop));
}

TEST(Asha, JudgesEachRungOnceWhenReportsFallBetweenThem) {
  const auto policy = make_policy(spec_with({.max_step = Step{27}}));
  for (const double step : {2, 2, 5, 6, 10}) policy->on_report(0, Step{step}, step);
  EXPECT_THAT(policy->rungs(0), ElementsAre(std::pair(1, 2), std::pair(3, 5), std::pair(9, 10)));
  EXPECT_EQ(policy->run_until(0), std::nullopt);
}

TEST(Asha, JudgesOnlyAtTheStepsThatAreListed) {
  const auto policy = make_policy(spec_with({.max_step = Step{20}, .steps = {Step{2}, Step{6}}}));
  for (const double step : {1, 2, 6, 18}) policy->on_report(0, Step{step}, step);
  EXPECT_THAT(policy->rungs(0), ElementsAre(std::pair(2, 2), std::pair(6, 6)));
}

TEST(Asha, NeverStopsATrialAtItsLastStep) {
  const auto policy = make_policy(spec_with({.max_step = Step{9}}));
  EXPECT_THAT(verdicts(*policy, Step{9}, {1, 2}), ElementsAre(kGo, kGo));
}

TEST(Asha, KeepsItsRungsWhenItLearnsTheLastStep) {
  const auto policy = make_policy(spec_with({}));
  policy->on_report(0, Step{9}, 0.5);
  ASSERT_TRUE(policy->on_planned({Step{1}, Step{9}}));
  EXPECT_EQ(policy->rungs(0).size(), 3);
  EXPECT_THAT(verdicts(*policy, Step{9}, {0.5, 0.9}), ElementsAre(kGo, kGo));
}

TEST(Asha, TakesFractionalSteps) {
  const auto policy = make_policy(spec_with({.min_step = Step{0.1}, .max_step = Step{1}}));
  policy->on_report(0, Step{0.1}, 1);
  EXPECT_EQ(policy->run_until(0), Step{0.3});
}

TEST(Median, StopsTrialsBehindTheMedianOnceThereAreEnough) {
  const auto policy = make_policy(spec_with({.method = StoppingMethod::median}));
  EXPECT_THAT(verdicts(*policy, Step{1}, {1, 2, 4, 5, 3, 9, 2.5}),
              ElementsAre(kGo, kGo, kGo, kGo, kGo, kStop, kGo));
}

TEST(Hyperband, HasTheBracketsOfThePapersFormula) {
  EXPECT_THAT(describe_stopping(spec_with(hyperband(81)), 1),
              ElementsAre(HasSubstr(": 5 trials at steps 81"), HasSubstr(": 8-2 trials"),
                          HasSubstr(": 15-5-1 trials"), HasSubstr(": 34-11-3-1 trials"),
                          HasSubstr(": 81-27-9-3-1 trials at steps 1, 3, 9, 27, 81"),
                          HasSubstr("one round")));
  EXPECT_EQ(describe_stopping(spec_with(hyperband(243)), 1).size(), 6 + 1);
}

TEST(Hyperband, RunsExactlyThoseBracketsInEitherOrder) {
  const std::map<double, int> expected{{1, 81}, {3, 61}, {9, 35}, {27, 19}, {81, 10}};
  for (const BracketOrder order : {BracketOrder::parallel, BracketOrder::sequential}) {
    EarlyStopping rules = hyperband(81);
    rules.brackets = order;
    EXPECT_EQ(run(*make_policy(spec_with(rules)), 143, 4), expected);
  }
}

TEST(Hyperband, EndsWithNothingPausedWhateverTheSlotsAndTrials) {
  for (const RungMode mode : {RungMode::asynchronous, RungMode::synchronous}) {
    for (const std::size_t slots : {1, 4, 64}) {
      for (const std::int64_t trials : {1, 2, 7, 49, 50, 300}) {
        EXPECT_GT(run(*make_policy(spec_with(hyperband(27, mode))), trials, slots).at(27), 0);
      }
    }
  }
}

TEST(Hyperband, PromotesEarlyOnlyFromTheTopOfARung) {
  const auto policy = make_policy(spec_with(hyperband(9, RungMode::asynchronous)));
  for (const TrialNumber trial : {0, 1, 2}) {
    EXPECT_FALSE(policy->promote_early());
    policy->on_created(trial, 2, {});
    policy->on_paused(trial, trial == 1 ? 0.1 : 0.5);
  }
  const Promotion promotion = policy->promote_early().value();
  EXPECT_EQ(promotion.trial, 1);
  EXPECT_EQ(promotion.budget, Step{3});
  policy->on_promoted(promotion);
  EXPECT_FALSE(policy->promote_early());
}

TEST(Hyperband, AFailedTrialFillsItsPlaceAndRanksLast) {
  const auto policy = make_policy(spec_with(hyperband(3)));
  for (const TrialNumber trial : {0, 1, 2}) policy->on_created(trial, 1, {});
  policy->on_paused(1, 0.5);
  policy->on_paused(2, 0.4);
  EXPECT_TRUE(policy->decide_paused(false).empty());
  policy->on_finished(0, kFailed);
  EXPECT_EQ(policy->decide_paused(false).promote.at(0).trial, 2);
  EXPECT_THAT(policy->decide_paused(false).prune, ElementsAre(1));
}

TEST(Hyperband, GivesInitialPointsAFullRun) {
  Spec spec = spec_with(hyperband(27));
  spec.initial.resize(9);
  EXPECT_EQ(run(*make_policy(spec), 9, 2), (std::map<double, int>{{27, 9}}));
}

TEST(Hyperband, FitsABudgetToTheSlots) {
  EarlyStopping rules = hyperband(27);
  rules.budget = 4;
  for (const std::int64_t slots : {1, 8}) {
    const auto policy = make_policy(spec_with(rules), plan_steps(rules, Step{1}, Step{27}, slots));
    const std::map<double, int> attempts = run(*policy, *policy->trial_limit(), 1);
    double at_least = 0;  // Every attempt trains at least two thirds of its budget.
    for (const auto& [budget, count] : attempts) at_least += budget * count * 2 / 3;
    EXPECT_LE(at_least, 4.0 * 27 * slots);
    EXPECT_GE(at_least, 2.0 * 27 * slots);
  }
}

TEST(Pbt, ReplacesTheWorstByTheBestOnceAllHavePaused) {
  const auto policy = make_policy(
      spec_with({.method = StoppingMethod::pbt, .min_step = Step{4}, .max_step = Step{6}}));
  for (const TrialNumber trial : {0, 1, 2}) policy->on_created(trial, 0, {{"lr", 0.1}});
  policy->on_paused(0, 0.9);
  policy->on_paused(1, 0.1);
  EXPECT_TRUE(policy->decide_paused(true).empty());
  policy->on_paused(2, 0.5);

  const std::vector<Promotion> promotions = policy->decide_paused(true).promote;
  ASSERT_EQ(promotions.size(), 3);
  EXPECT_FALSE(promotions[0].donor || promotions[1].donor);
  EXPECT_EQ(promotions[2].trial, 0);
  EXPECT_EQ(promotions[2].donor, 1);
  EXPECT_NE(promotions[2].params->at("lr"), Value(0.1));
  EXPECT_EQ(promotions[2].budget, Step{6});
}

TEST(Pbt, TakesATenthOfMaxStepForAnIntervalOnAuto) {
  const auto policy = make_policy(
      spec_with({.method = StoppingMethod::pbt, .min_step = std::nullopt, .max_step = Step{45}}));
  policy->on_created(0, *policy->next_bracket(), {});
  EXPECT_EQ(policy->budget(0), Step{4});
}

TEST(AutoSteps, ComeFromACompletedTrial) {
  const EarlyStopping rules{.method = StoppingMethod::hyperband, .min_step = std::nullopt};
  EXPECT_EQ(make_policy(spec_with(rules))->budget(0), std::nullopt);
  EXPECT_EQ(make_policy(spec_with({.min_step = std::nullopt, .max_step = Step{9}}))->budget(0),
            Step{9});
  const StepPlan plan = plan_steps(rules, Step{100}, Step{10'000}, 1);
  EXPECT_EQ(plan.min_step, Step{300});
  EXPECT_EQ(plan.max_step, Step{10'000});
}

}  // namespace
}  // namespace tunemq::search
