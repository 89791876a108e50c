/// What the reader says where it is in doubt, and that what it offers works.
#include "tests/agent/core/output/printed.hpp"

namespace tunemq::agent {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Expects just one notice, and returns the reports of the same log once its offer is taken.
Texts after_notice(const std::string& kind, const std::string& log, const Spec& spec) {
  const Printed doubted{log, spec};
  EXPECT_THAT(doubted.notice_kinds, ElementsAre(kind)) << log;
  const Printed mended{log, following(doubted.notice_text, spec)};
  EXPECT_THAT(mended.notice_kinds, IsEmpty()) << doubted.notice_text;
  return mended.reports;
}

/// Expects no score, and returns the reports of the same log once the advice is taken.
Texts after_advice(const std::string& log, const Spec& spec) {
  const Printed unscored{log, spec};
  EXPECT_THAT(unscored.reports, IsEmpty()) << log;
  return Printed(log, following(unscored.reader.advice().value_or(""), spec)).reports;
}

TEST(TwoLabels, QuoteBothLinesAndOfferTheHeldOutOne) {
  EXPECT_EQ(Printed("val loss: 0.75\ntrain loss: 0.25\n").notice_text,
            "'loss' is printed under two labels, and whichever comes last counts: \"val loss: "
            "0.75\" and \"train loss: 0.25\". To read only the one that is 0.75, set "
            R"(`pattern: '\bval\s+loss:\s*(?P<loss>\S+)'`.)");
  for (const char* log :
       {"val loss: 0.75, train loss: 0.25\n", "train loss 0.25, val loss 0.75\n",
        "[valid] acc=1 loss=0.75\n[train] acc=1 loss=0.25\n", "loss=0.25\nTest set: loss=0.75\n",
        "{\"mode\": \"val\", \"loss\": 0.75}\n{\"mode\": \"train\", \"loss\": 0.25}\n",
        "    loss : 0.75\n  Balanced loss : 0.25\n", "policy loss: 0.25\nvalue loss: 0.75\n",
        "Top-1 loss: 0.25\nTop-5 loss: 0.75\n"}) {
    EXPECT_THAT(after_notice("two_labels", log, minimizing({"loss"})), ElementsAre("1 loss=0.75"))
        << log;
  }
}

TEST(ValuePassedOver, IsOfferedIfItIsHeldOutOrLater) {
  for (const char* log :
       {"train | epoch 001: loss=4.5, ppl=24\nvalid | epoch 001 | loss 2.25 | ppl 4\n",
        "valid loss 2.25\ntrain loss=4.5\n", "loss=4.5\nfinal loss 2.25\n"}) {
    EXPECT_THAT(after_notice("value_passed_over", log, minimizing({"loss"})),
                ElementsAre("1 loss=2.25"))
        << log;
  }
}

TEST(ProgressBarThatComesLast, IsDoubtedIfItReplacesAnotherValue) {
  const std::string bar = "100%|##| 9/9 [00:01<00:00, 8.1it/s, loss=0.75]\n";
  EXPECT_THAT(
      after_notice("progress_bar_came_last", "final loss=0.25\n" + bar, minimizing({"loss"})),
      ElementsAre("1 loss=0.25"));
  for (const std::string& log :
       {bar + "loss=0.25\n", "loss=0.7512\n" + bar, "loss=2.5\n" + bar + bar}) {
    EXPECT_THAT(Printed(log).notice_kinds, IsEmpty()) << log;
  }
}

TEST(RunningMean, IsOfferedUnderANameThatAGroupCanHave) {
  EXPECT_THAT(after_notice("running_mean", "Acc@1: 100.000 (100.000)\nAcc@1:  20.000 ( 72.500)\n",
                           minimizing({"Acc@1"})),
              ElementsAre("1 Acc_1=100.0", "2 Acc_1=72.5"));
}

TEST(UnreadableLastValue, IsQuoted) {
  for (const std::string line : {"loss=NA", "final loss: None", "{\"loss\": null}", "loss=<nil>",
                                 "loss= ******", "loss=0,31", "loss=", "loss=garbage"}) {
    const Printed printed{"loss=0.5\n" + line + "\n"};
    EXPECT_THAT(printed.notice_kinds, ElementsAre("unreadable_value")) << line;
    EXPECT_THAT(printed.notice_text, AllOf(HasSubstr(line), HasSubstr("value 0.5 counts")));
  }
  Spec spec = minimizing({"loss"});
  spec.pattern = R"(ends at (?P<loss>\S+))";
  EXPECT_THAT(Printed("ends at 1\nends at NA\n", spec).notice_kinds,
              ElementsAre("unreadable_value"));
  EXPECT_THAT(Printed("loss 0.5\nloss NA\n").notice_kinds, ElementsAre("unreadable_value"));
}

TEST(StepsThatGoBack, OfferTheEpochOrOneKindOfLine) {
  EXPECT_THAT(after_notice("steps_go_back",
                           "Epoch [1/2], Step [100/200], loss: 3\nEpoch [1/2], Step [200/200], "
                           "loss: 2\nEpoch [2/2], Step [100/200], loss: 1\n",
                           minimizing({"loss"})),
              ElementsAre("1 loss=3.0", "1 loss=2.0", "2 loss=1.0"));
  EXPECT_THAT(after_notice("steps_go_back",
                           "step 100 loss=4\nepoch 1 loss=3\nstep 200 loss=2\nepoch 2 loss=1\n",
                           stopping_early("loss")),
              ElementsAre("1 loss=3.0", "2 loss=1.0"));
  EXPECT_THAT(after_notice("steps_go_back", "loss=9\nepoch 1 loss=3\nepoch 2 loss=1\n",
                           stopping_early("loss")),
              ElementsAre("1 loss=3.0", "2 loss=1.0"));
  EXPECT_THAT(Printed("epoch 1 loss=4\nepoch 2 loss=3\nepoch 1 loss=2\nepoch 2 loss=1\n",
                      stopping_early("loss"))
                  .notice_text,
              HasSubstr("never starts again"));
}

TEST(StepsThatRunPastMaxStep, OfferTheEpoch) {
  EXPECT_THAT(after_notice("steps_count_batches", "Epoch 1/3 step 10/200 loss=3\n",
                           stopping_early("loss", Step{27})),
              ElementsAre("1 loss=3.0"));
}

TEST(ScoreBeforeTraining, IsLeftOutByTheOfferedPattern) {
  EXPECT_THAT(
      after_notice("scored_before_training", "epoch 0 loss=9\nepoch 1 loss=3\nepoch 2 loss=1\n",
                   stopping_early("loss", Step{2})),
      ElementsAre("1 loss=3.0", "2 loss=1.0"));
  EXPECT_THAT(after_notice("scored_before_training", "step 0: loss=9\nstep 250: loss=3\n",
                           stopping_early("loss")),
              ElementsAre("250 loss=3.0"));
  EXPECT_THAT(after_notice("scored_before_training", "initial loss=9\nloss=3\nloss=1\n",
                           stopping_early("loss", Step{2})),
              ElementsAre("1 loss=3.0", "2 loss=1.0"));
}

TEST(ScoresReadTooLateToStopEarly, AreReadAtOnceWithTheOfferedPattern) {
  for (const char* log :
       {"epoch 1 loss 0.5\nepoch 2 loss 0.25\n", "iter 1 loss 0.5\niter 2 loss 0.25\n",
        "epoch  acc  loss\n0      0.1  0.5\n1      0.2  0.25\n",
        "epoch,loss,acc\n1,0.5,0.1\n2,0.25,0.2\n"}) {
    EXPECT_THAT(after_notice("read_too_late", log, stopping_early("loss")),
                ElementsAre("1 loss=0.5", "2 loss=0.25"))
        << log;
  }
}

TEST(SoundLogs, GetNoNotice) {
  for (const char* log : {
           "epoch=0 loss=0.75\nepoch=1 loss=0.5\nepoch=2 loss=0.25\n",
           "loss=0.75\nloss=0.5\nloss=0.25\nfinal loss=0.2\n",
           "epoch 1 loss=0.5\nepoch 2 loss=0.25\nepoch 3 loss=0.75\nbest epoch 2 loss=0.25\n",
           "epoch 1 loss=0.254\nsaved model loss: 0.25\nepoch 2 loss=0.5\nrestored loss 0.254\n",
           "loss: mse\nepoch 1 loss=None\nepoch 2 loss=0.5\nplot of the loss: curve.png\n",
           "INFO loss=0.5\nWARNING loss=0.25\nTraining finished, loss=0.125\n",
           "opt=adam loss=0.5\nopt=sgd loss=0.25\n12 ms loss=0.2\n300 samples loss=0.1\n",
           "train_acc=0.9 loss=0.5\nval_acc=0.8 loss=0.25\ntrain.py:3 loss=0.1\n",
           "train loss 2.5\nval loss: 0.5\ntrain loss 1.5\n",
           "loss: 0.91 (0.02)\n",
           "loss: 0.54 (1)\n",
           "epoch 1 step 1 loss=0.5\nepoch 1 step 2 loss=0.4\nepoch 2 step 3 loss=0.3\n",
           "loss 0.5\n",
       }) {
    EXPECT_EQ(Printed(log).notice_text, "") << log;
    EXPECT_EQ(Printed(log, stopping_early("loss", Step{3})).notice_text, "") << log;
  }
  const char* folds =
      "epoch 1 loss=4\nepoch 2 loss=3\nepoch 1 loss=2\nepoch 2 loss=1\nmean loss=1.5\n";
  EXPECT_EQ(Printed(folds).notice_text, "");
}

TEST(PrintedText, IsNotDoubtedWhereTheScoreComesOverTheSocket) {
  for (const char* source : {"", "keras"}) {
    OutputReader reader{must(OutputRules::compile(minimizing({"loss"})))};
    EXPECT_EQ(reader.feed(Stream::out, "train loss: 0.25\nval loss: 0.5\n").reports.size(), 2U);
    EXPECT_FALSE(reader.accept({.metrics = {{"loss", 0.5}}, .source = source}).superseded);
    EXPECT_THAT(reader.finish().notices, IsEmpty()) << source;
  }
}

TEST(PrintedText, ThatARequestedCaptureOverrulesIsMentioned) {
  Spec spec = minimizing({"loss"});
  spec.capture.automatic = false;
  OutputReader reader{must(OutputRules::compile(spec))};
  EXPECT_FALSE(reader.accept({.metrics = {{"loss", 0.512}}, .source = "wandb"}).superseded);
  EXPECT_THAT(reader.feed(Stream::out, "mean loss=0.25\n").reports, IsEmpty());
  const Output end = reader.finish();
  ASSERT_EQ(end.notices.size(), 1U);
  EXPECT_THAT(end.notices[0].text, AllOf(HasSubstr("printing 0.25"), HasSubstr("capture: none")));
}

TEST(Advice, QuotesTheLineAndOffersAPatternThatReadsIt) {
  EXPECT_EQ(
      Printed("the loss is now 0.25\nbye\n").reader.advice(),
      R"(It printed "the loss is now 0.25". To read 0.25 from that, set `pattern: '\bloss\s+is\s+now\s+(?P<loss>\S+)'`.)");
  for (const char* log :
       {"loss (test's): 0.25\n", "ended with 0.25 loss.\n", "Loss 0.25\n", "loss 0.25 0.5\n",
        "target loss 0.25\n",
        "class   loss: 100%|██| 6/6 [00:03, 2it/s]\n  all   0.25\n  cat   0.75\n"}) {
    EXPECT_THAT(after_advice(log, minimizing({"loss"})), ElementsAre("1 loss=0.25")) << log;
  }
}

TEST(Advice, FindsTheLineHoweverMuchFollows) {
  std::string log = "loss was 0.25\n";
  while (log.size() < 200'000) log += std::string(999, 'x') + '\n';
  EXPECT_THAT(after_advice(log, minimizing({"loss"})), ElementsAre("1 loss=0.25"));
}

TEST(Advice, MendsAPatternThatReadsNothing) {
  Spec spec = minimizing({"loss"});
  spec.pattern = R"(^loss (?P<loss>\S+))";
  EXPECT_THAT(Printed("a loss of 0.25\n", spec).reader.advice().value(), HasSubstr("on no line"));
  EXPECT_THAT(after_advice("a loss of 0.25\n", spec), ElementsAre("1 loss=0.25"));
}

TEST(Advice, ForAValueUnderItsNameReadsNoOtherLineThatStartsWithANumber) {
  EXPECT_THAT(after_advice("loss \n0.25 \n98 rows written\n", minimizing({"loss"})),
              ElementsAre("1 loss=0.25"));
}

TEST(Advice, FindsANameThatIsPrintedWithASpace) {
  EXPECT_THAT(after_advice("step 5: train loss 1.5, val loss 1.25\n", minimizing({"val_loss"})),
              ElementsAre("5 val_loss=1.25"));
}

TEST(TwoLabels, OfferTheValidationValueAmongThree) {
  const std::string log =
      "iter 1: loss 3.5\nstep 2: train loss 2.5, val loss 1.25\niter 2: loss 2.25\n";
  EXPECT_THAT(Printed(log).notice_text, HasSubstr("the one that is 1.25"));
}

TEST(PrintedSeconds, AreDoubtedIfTheyAreOfSomethingElse) {
  const Spec spec = minimizing({"seconds"});
  EXPECT_THAT(Printed("checkpoint interval in seconds: 5\n", spec).notice_kinds,
              ElementsAre("seconds_not_measured"));
  for (const char* log : {"seconds=5\n", "Time in seconds: 5\n"}) {
    EXPECT_THAT(Printed(log, spec).notice_kinds, IsEmpty()) << log;
  }
}

TEST(Advice, NamesASimilarMetricOrACapture) {
  EXPECT_THAT(after_advice("acc=1 Val_Loss=0.25\n", minimizing({"loss"})),
              ElementsAre("1 Val_Loss=0.25"));
  EXPECT_THAT(Printed("loss=0,31\n").reader.advice().value(),
              HasSubstr("\"loss=0,31\", with no number"));
  EXPECT_THAT(Printed("wandb: Run finished\n").reader.advice().value(),
              HasSubstr("`capture: wandb`."));
  EXPECT_THAT(Printed("done\n").reader.advice().value(), HasSubstr("`capture: tensorboard`"));
  EXPECT_EQ(Printed("loss=1\n").reader.advice(), std::nullopt);
}

}  // namespace
}  // namespace tunemq::agent
