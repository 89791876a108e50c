/// Whose value counts, and at which step, when a score is printed, captured and reported.
#include "tests/agent/core/output/printed.hpp"

namespace tunemq::agent {
namespace {

using testing::ElementsAre;

struct MixedTrial {
  explicit MixedTrial(bool capture_is_automatic = true)
      : seen("", make_spec(capture_is_automatic)) {
    send({.source = "keras"});
  }

  static Spec make_spec(bool capture_is_automatic) {
    Spec spec = minimizing({"loss"});
    spec.capture.automatic = capture_is_automatic;
    return spec;
  }

  void print(std::string_view text) { seen.add(seen.reader.feed(Stream::out, text)); }
  void capture(double epoch, double loss) {
    send({.step = Step{epoch}, .metrics = {{"loss", loss}}, .source = "keras"});
  }
  void send(const SocketReport& report) {
    const AcceptedReport accepted = seen.reader.accept(report);
    seen.add(accepted.earlier);
    if (!accepted.superseded) seen.reports.push_back(show_report(accepted.reported));
  }
  Texts finish() {
    seen.add(seen.reader.finish());
    return seen.reports;
  }

  Printed seen;
};

TEST(ScoreSources, ACapturedValueReplacesItsRoundedCopy) {
  MixedTrial trial;
  trial.print("loss: 0.12\n");
  trial.capture(1, 0.125);
  trial.capture(2, 0.0625);
  trial.print("loss: 0.06\n");

  EXPECT_THAT(trial.finish(), ElementsAre("1 loss=0.125", "2 loss=0.0625"));
}

TEST(ScoreSources, AScoreReportedAfterAFitBelongsToItsLastEpoch) {
  MixedTrial trial;
  trial.send({.metrics = {{"weights", 9}}});
  trial.capture(1, 3);
  trial.capture(2, 2);
  trial.send({.metrics = {{"loss", 1}}});

  EXPECT_THAT(trial.finish(),
              ElementsAre("1 weights=9.0", "1 loss=3.0", "2 loss=2.0", "2 loss=1.0"));
}

TEST(ScoreSources, AClosingMeanBelongsToTheLastCapturedEpoch) {
  MixedTrial trial;
  trial.capture(1, 3);
  trial.capture(2, 2);
  trial.print("Mean loss: 2.5\n");

  EXPECT_THAT(trial.finish(), ElementsAre("1 loss=3.0", "2 loss=2.0", "2 loss=2.5"));
}

TEST(ScoreSources, AScriptThatReportsEachEpochKeepsItsSteps) {
  MixedTrial trial;
  for (const double epoch : {1, 2, 3}) {
    trial.capture(epoch, 9);
    trial.send({.metrics = {{"loss", epoch}}});
  }

  EXPECT_THAT(trial.finish(), ElementsAre("1 loss=9.0", "1 loss=1.0", "2 loss=2.0", "3 loss=3.0"));
}

TEST(ScoreSources, PrintedStepsTurnOffOnlyACaptureThatWasNotAskedFor) {
  for (const bool automatic : {true, false}) {
    MixedTrial trial{automatic};
    trial.print("step=100 loss=2\n");
    trial.capture(1, 2.25);

    EXPECT_THAT(trial.finish(), ElementsAre(automatic ? "100 loss=2.0" : "1 loss=2.25"));
  }
}

}  // namespace
}  // namespace tunemq::agent
