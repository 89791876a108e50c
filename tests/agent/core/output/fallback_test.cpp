/// Scores with no `=` or `:` after their name, and scores in tables.
#include "tests/agent/core/output/printed.hpp"

namespace tunemq::agent {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(SpacedScores, AreReadWhereTheNumberPlainlyBelongsToTheName) {
  for (const char* line :
       {"loss 0.25", "loss\t0.25", "valid | loss 0.25 | ppl 4.3", "| loss | 0.25 |",
        "│ loss │ 0.25 │", "acc 0.9, loss 0.25.", "final loss 0.25 after 3 rounds", "loss => 0.25",
        "loss 0.25 12.5 it/s"}) {
    EXPECT_THAT(Printed(line).reports, ElementsAre("1 loss=0.25")) << line;
  }
  EXPECT_THAT(Printed("loss 285\n").reports, ElementsAre("1 loss=285.0"));
}

TEST(SpacedScores, AreNotReadFromProseOrFromARowOfNumbers) {
  for (const char* line :
       {"computing the loss 3 times", "--loss 0.25", "target loss 0.25", "initial loss 2.3",
        "loss 0.5 -> 0.25", "loss 0.5 0.25", "| loss | 0.5 | 0.25 |", "loss [3]", "loss 3/10",
        "val_loss 0.25", "loss improved to 0.25"}) {
    EXPECT_THAT(Printed(line).reports, IsEmpty()) << line;
  }
}

TEST(SpacedScores, AreNotReadAfterAUnit) {
  EXPECT_THAT(Printed("after 3 seconds 95.5% were done\n", minimizing({"seconds"})).reports,
              IsEmpty());
}

TEST(SpacedScores, HaveTheirStepsAndNeverGetATrialPruned) {
  const Printed printed{
      "iter 10: train loss 1.6, val loss 1.75\niter 20: train loss 1.5, val loss 1.5\n",
      minimizing({"val loss"})};
  EXPECT_THAT(printed.reports, ElementsAre("10 val loss=1.75", "20 val loss=1.5"));
  EXPECT_EQ(printed.last_steps, printed.steps);
  EXPECT_THAT(printed.notice_kinds, IsEmpty());
}

TEST(SpacedScores, ChangeNothingWhereTheObjectiveComesInAnExplicitForm) {
  Spec spec = minimizing({"loss"});
  spec.metrics = {"acc"};
  const Printed printed{"step 100 loss 2.5 acc 0.1\nstep 200 loss 1.5 acc 0.2\nloss=0.5\n", spec};
  EXPECT_THAT(printed.reports, ElementsAre("1 loss=0.5"));
  EXPECT_THAT(printed.notice_kinds, IsEmpty());
}

TEST(SpacedScores, GiveWayToTheReportSocket) {
  OutputReader reader{must(OutputRules::compile(stopping_early("loss")))};
  EXPECT_THAT(reader.feed(Stream::out, "step 10 loss 2.5\nstep 20 loss 1.5\n").reports, IsEmpty());
  EXPECT_EQ(show_report(reader.accept({.metrics = {{"loss", 0.5}}}).reported), "1 loss=0.5");
  const Output end = reader.finish();
  EXPECT_THAT(end.reports, IsEmpty());
  EXPECT_THAT(end.notices, IsEmpty());
}

TEST(SpacedScores, KeepTheBestAndTheLastOfAFlood) {
  std::string log = "loss 2.5\nloss 0.5\n";
  for (int line = 0; line < 10'000; ++line) log += "loss 2.5\n";
  const Printed printed{log + "loss 1.5\n"};
  EXPECT_LT(printed.reports.size(), 10'000U);
  EXPECT_EQ(printed.reports.front(), "2 loss=0.5");
  EXPECT_EQ(printed.reports.back(), "10003 loss=1.5");
}

TEST(Tables, GiveTheColumnUnderTheName) {
  for (const char* log :
       {"epoch  train  loss  time\n0      1.6    0.5   00:01\n1      1.5    0.25  00:01\n",
        "epoch,train,loss\n1,1.6,0.5\n2,1.5,0.25\n",
        "epoch\tloss\n1\t0.5\nsaved the model\n2\t0.25\n", "step loss\n1 0.5\n2 0.25\n",
        "| Epoch | Train Loss | loss |\n|---|---|---|\n| 1 | 1.6 | 0.5 |\n| 2 | 1.5 | 0.25 |\n"}) {
    EXPECT_THAT(Printed(log).reports, ElementsAre("1 loss=0.5", "2 loss=0.25")) << log;
  }
  EXPECT_THAT(Printed("acc   loss\n0.9   0.25\n").reports, ElementsAre("1 loss=0.25"));
}

TEST(Tables, AreNotReadWhereNoRowIsPlainlyTheResult) {
  for (const char* log :
       {"size  loss\n8     0.5\n16    0.25\n", "class  loss\ncat    0.5\n", "acc  loss\n0.9\n",
        "about the loss\n1 2 3\n", "acc  loss\nlater on\n1  2\n", "epoch  loss  loss\n1  2  3\n"}) {
    EXPECT_THAT(Printed(log).reports, IsEmpty()) << log;
  }
}

TEST(Tables, EndWhereAnotherBegins) {
  EXPECT_THAT(Printed("epoch  loss\n1  0.5\n2  0.25\nclass  count\n1  30\n2  40\n3  50\n").reports,
              ElementsAre("1 loss=0.5", "2 loss=0.25"));
}

}  // namespace
}  // namespace tunemq::agent
