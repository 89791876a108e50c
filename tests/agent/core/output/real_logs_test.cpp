/// Reads what real programs wrote to a pipe. logs/README.md says how each log was made.
#include <fstream>
#include <tuple>

#include "tests/agent/core/output/printed.hpp"

namespace tunemq::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string real_log(const std::string& name) {
  std::ifstream file{"tests/agent/core/output/logs/" + name + ".txt"};
  EXPECT_TRUE(file) << name;
  return {std::istreambuf_iterator<char>{file}, {}};
}

struct RealCase {
  std::string log;
  std::string objective;
  std::string last_report;
};

TEST(RealLogs, GiveTheRightScoreAndStepWithNoNotice) {
  const std::vector<RealCase> cases = {
      {"xgboost", "eval-logloss", "7 eval-logloss=0.16686"},
      {"xgboost_cv", "test-logloss", "3 test-logloss=0.28993"},
      {"lightgbm", "valid's binary_logloss", "4 valid's binary_logloss=0.191877"},
      {"catboost", "test", "21 test=0.137009"},
      {"sklearn_mlp", "loss", "3 loss=0.54495075"},
      {"sklearn_mlp", "Validation score", "3 Validation score=0.862069"},
      {"sklearn_sgd", "loss", "3 loss=0.305687"},
      {"sklearn_boosting", "Train Loss", "30 Train Loss=0.0621"},
      {"sklearn_kmeans", "inertia", "4 inertia=6105.8480052826935"},
      {"sklearn_report", "support", ""},
      {"vowpal_wabbit", "average loss", "1 average loss=0.044371"},
      {"fasttext", "P@1", "1 P@1=0.649"},
      {"liblinear", "Accuracy", "1 Accuracy=98.5965"},
      {"sysbench", "events per second", "1 events per second=629.66"},
      {"bash_time", "real", "1 real=0.03"},
      {"gnu_time", "Maximum resident set size (kbytes)",
       "1 Maximum resident set size (kbytes)=1516.0"},
      {"redis_benchmark", "p99", "1 p99=4.207"},
      {"redis_benchmark_quiet", "GET", "1 GET=13333.33"},
      {"tqdm", "loss", "3 loss=0.0833"},
      {"keras", "loss", "3 loss=5.446"},
      {"keras", "val_loss", "3 val_loss=4.903"},
      {"lightning_tqdm", "val_loss", "3 val_loss=0.3"},
      {"lightning_rich", "test_loss", "1 test_loss=0.25"},
      {"transformers", "loss", "1 loss=0.8103"},
      {"transformers", "eval_loss", "1 eval_loss=2.355"},
  };
  for (const auto& [log, objective, last_report] : cases) {
    const Printed printed{real_log(log), minimizing({objective})};
    EXPECT_EQ(printed.reports.empty() ? "" : printed.reports.back(), last_report) << log;
    EXPECT_EQ(printed.notice_text, "") << log;
  }
}

TEST(RealLogs, GetNoNoticeUnderEarlyStoppingWhereItWorks) {
  const std::vector<std::tuple<std::string, std::string, double>> cases = {
      {"xgboost", "eval-logloss", 30},
      {"lightgbm", "valid's binary_logloss", 30},
      {"catboost", "test", 21},
      {"sklearn_mlp", "loss", 3},
      {"tqdm", "loss", 3},
      {"keras", "val_loss", 3},
      {"lightning_tqdm", "val_loss", 3},
      {"transformers", "loss", 1}};
  for (const auto& [log, objective, max_step] : cases) {
    EXPECT_EQ(Printed(real_log(log), stopping_early(objective, Step{max_step})).notice_text, "")
        << log;
  }
}

TEST(RealLogs, GiveTheRightScoreWithWhatTheReaderOffers) {
  const std::vector<RealCase> cases = {
      {"lightgbm", "binary_logloss", "4 binary_logloss=0.191877"},
      {"vowpal_wabbit", "loss", "1 loss=0.044371"},
      {"hyperfine", "Time", "1 Time=11.5"},
      {"hyperfine", "mean", "1 mean=11.5"},
      {"sklearn_report", "accuracy", "1 accuracy=0.95"},
      {"gnu_time", "User time", "1 User_time=0.0"},
      {"redis_benchmark", "requests per second", "1 requests_per_second=7142.86"},
      {"redis_benchmark", "throughput", "1 throughput=7142.86"},
  };
  for (const auto& [log, objective, last_report] : cases) {
    const Printed first{real_log(log), minimizing({objective})};
    const std::string said = first.notice_text + first.reader.advice().value_or("");
    ASSERT_THAT(said, HasSubstr("`")) << log;
    const Printed second{real_log(log), following(said, minimizing({objective}))};
    EXPECT_EQ(second.reports.empty() ? "" : second.reports.back(), last_report) << said;
    EXPECT_EQ(second.notice_text, "") << log;
  }
}

TEST(RealLogs, OfProgressBarsPutEachScoreAtItsEpochAndMarkTheLast) {
  const Printed tqdm{real_log("lightning_tqdm"), minimizing({"val_loss"})};
  EXPECT_THAT(tqdm.reports, ElementsAre("1 val_loss=0.9", "2 val_loss=0.5", "3 val_loss=0.3"));
  EXPECT_THAT(tqdm.last_steps, ElementsAre(3));
  EXPECT_THAT(Printed(real_log("keras"), minimizing({"val_loss"})).last_steps, ElementsAre(3));

  const Printed rich{real_log("lightning_rich"), stopping_early("val_loss", Step{3})};
  EXPECT_THAT(rich.reports, ElementsAre("2 val_loss=0.3"));
  EXPECT_EQ(rich.last_steps, rich.steps);
  EXPECT_THAT(rich.notice_kinds, ElementsAre("only_last_frame"));
}

TEST(RealLogs, ThatEvaluateBeforeTrainingSaySoUnderEarlyStopping) {
  EXPECT_THAT(Printed(real_log("transformers"), stopping_early("eval_loss")).notice_kinds,
              ElementsAre("scored_before_training"));
}

}  // namespace
}  // namespace tunemq::agent
