/// The steps of printed scores, and which of them end the training.
#include "tests/agent/core/output/printed.hpp"

namespace tunemq::agent {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(PrintedSteps, ComeFromStepElseEpoch) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {"epoch=2 step=700 loss=1", "700"},  {"{'loss': 1, 'epoch': 2.5}", "2.5"},
      {R"({"step": 7, "loss": 1})", "7"},  {"Epoch 3/10 - loss: 1", "3"},
      {"Epoch [3/10], loss: 1", "3"},      {"step 1,000: loss=1", "1000"},
      {"epochs=9 max_step=9 loss=1", "1"}, {"epoch 4, time per step: 12ms, loss=1", "4"},
      {"step=-5 epoch=inf loss=1", "1"},   {"[4711] loss=1", "1"},
      {"[7]\tvalid_0's loss: 1", "7"},
  };
  for (const auto& [line, step] : forms) {
    EXPECT_THAT(Printed(line).reports, ElementsAre(step + " loss=1.0")) << line;
  }
  EXPECT_THAT(Printed("[7] eval-rmse:0.5", minimizing({"eval-rmse"})).reports,
              ElementsAre("7 eval-rmse=0.5"));
}

TEST(PrintedSteps, AreShiftedByOneIfTheFirstIsZero) {
  EXPECT_THAT(Printed("epoch=0 loss=3\nepoch=1 loss=2\n").reports,
              ElementsAre("1 loss=3.0", "2 loss=2.0"));
  EXPECT_THAT(Printed("epoch=1 loss=3\nepoch=2 loss=2\n").reports,
              ElementsAre("1 loss=3.0", "2 loss=2.0"));
}

TEST(PrintedSteps, GoOnFromACheckpointHoweverTheScriptCounts) {
  for (const char* line : {"loss=1", "epoch=9 loss=1", "epoch=10 loss=1"}) {
    EXPECT_THAT(Printed(line, minimizing({"loss"}), Step{9}).reports, ElementsAre("10 loss=1.0"));
  }
}

TEST(PrintedSteps, AdvanceWhenANameRepeats) {
  EXPECT_THAT(Printed("a=1\nb=2\nb=3\na=4\na=5\n", minimizing({"a", "b"})).reports,
              ElementsAre("1 a=1.0", "1 b=2.0", "2 b=3.0", "2 a=4.0", "3 a=5.0"));
}

TEST(PrintedSteps, DoNotAdvanceForAClosingSummary) {
  EXPECT_THAT(Printed("epoch=27 loss=2\nfinal loss=1\n").reports,
              ElementsAre("27 loss=2.0", "27 loss=1.0"));
}

TEST(PrintedSteps, MayBeALeadingIndexOrAnEpochWithItsPhase) {
  EXPECT_THAT(Printed("0:\tloss: 3\n100:\tloss: 2\n").steps, ElementsAre(1, 101));
  EXPECT_THAT(Printed("Epoch(val) [2][9/9] loss: 3\nEpoch(val) [4][9/9] loss: 2\n").steps,
              ElementsAre(2, 4));
  EXPECT_THAT(Printed("3: loss=3\n3: loss=2\n").steps, ElementsAre(1, 2));
}

TEST(PrintedSteps, AreStillCountedIfMaxStepDoesNotFitALeadingIndex) {
  const char* log = "0:\tloss: 3\n100:\tloss: 2\n200:\tloss: 1\n";
  EXPECT_THAT(Printed(log, stopping_early("loss", Step{10})).steps, ElementsAre(1, 2, 3));
  EXPECT_THAT(Printed(log, stopping_early("loss", Step{150})).steps, ElementsAre(1, 101, 201));
}

TEST(PrintedSteps, AreNotShiftedIfEpochsAreSharesOfTheWork) {
  EXPECT_THAT(
      Printed("{'loss': 3, 'epoch': 0.0}\n{'loss': 2, 'epoch': 0.5}\n{'loss': 1, 'epoch': 1.0}\n")
          .steps,
      ElementsAre(0, 0.5, 1));
  EXPECT_THAT(Printed("epoch=0.0 loss=3\nepoch=1.0 loss=2\n").steps, ElementsAre(1, 2));
  EXPECT_THAT(Printed("{\"epoch\": 0.0, \"loss\": 3}\n").steps, ElementsAre(1));
}

TEST(PrintedSteps, AreShiftedForEachCounterByItself) {
  Spec spec = minimizing({"val"});
  spec.metrics = {"loss"};
  EXPECT_THAT(Printed("step=0 loss=3\nepoch=1 val=2\n", spec).steps, ElementsAre(1, 1));
  EXPECT_THAT(Printed("step=50 loss=3\nepoch=0 val=2\n", spec).steps, ElementsAre(50, 1));
}

TEST(PrintedSteps, FollowTheEpochIfMaxStepCountsEpochs) {
  const char* log =
      "Epoch [1/3], Step [100/200], loss: 3\nEpoch [1/3], Step [200/200], loss: 2\n"
      "Epoch [2/3], Step [100/200], loss: 1\n";
  const Printed printed{log, stopping_early("loss", Step{3})};
  EXPECT_THAT(printed.steps, ElementsAre(1, 1, 2));
  EXPECT_THAT(printed.notice_kinds, IsEmpty());
  EXPECT_THAT(Printed("epoch 1 step 0 loss=3\nepoch 1 step 50 loss=2\nepoch 2 step 0 loss=1\n",
                      stopping_early("loss", Step{9}))
                  .steps,
              ElementsAre(1, 1, 2));
  EXPECT_THAT(Printed("epoch 1/2 step 100 loss=3\nepoch 2/2 step 200 loss=2\n",
                      stopping_early("loss", Step{200}))
                  .steps,
              ElementsAre(100, 200));
}

TEST(PrintedSteps, AreCountedUnderAHeadingUnlessOnAProgressBar) {
  EXPECT_THAT(Printed("Epoch 1/2\nloss=3\nloss=2\nEpoch 2/2\nloss=1\n").steps,
              ElementsAre(1, 2, 3));
  EXPECT_THAT(
      Printed("Epoch 1/1\n1ms/step - loss: 3\n1ms/step - loss: 2\nEpoch 1/1\n1ms/step - loss: 1\n")
          .steps,
      ElementsAre(1, 1, 2));
}

TEST(LastReport, IsThatWhoseCounterIsComplete) {
  EXPECT_THAT(Printed("Epoch 1/2 loss=3\nEpoch 2/2 loss=2\nfinal loss=1\n").last_steps,
              ElementsAre(2, 2));
  EXPECT_THAT(Printed("step 5 of 10 loss=3\nstep 10 of 10 loss=2\n").last_steps, ElementsAre(10));
  EXPECT_THAT(Printed("Epoch 2/2 ━━━━ 8/8 0:00:01 9.5it/s v_num: 0\n   loss: 0.3\n").last_steps,
              ElementsAre(1));
}

TEST(LastReport, IsNotOneThatTrainingGoesOnFrom) {
  for (const char* log :
       {"Epoch 1/2 step 200/200 loss=3\n", "Epoch 1/1 step 5/10 loss=3\n",
        "Epoch 1/2\nstep 9/9 loss=3\n", "Epoch 1/1\nloss=3\n", "epoch=9 loss=3\n"}) {
    EXPECT_THAT(Printed(log).last_steps, IsEmpty()) << log;
  }
}

TEST(LastReport, IsAnyThatIsReadAfterTheTrialHasEnded) {
  EXPECT_THAT(Printed("epoch=1 loss=3\nepoch=2 loss=2").last_steps, ElementsAre(2));
}

}  // namespace
}  // namespace tunemq::agent
