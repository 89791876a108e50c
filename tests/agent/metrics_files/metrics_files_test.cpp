#include "agent/metrics_files/metrics_files.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "io/files/files.hpp"

namespace tunemq::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

class FollowedFiles : public testing::Test {
 protected:
  /// Each write gets a later time than the one before, however coarse the file system's clock is.
  void write(const std::string& name, std::string_view text, std::ios::openmode mode = {}) {
    const std::filesystem::path path = std::filesystem::path(paths.workdir) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, mode | std::ios::out) << text;
    std::filesystem::last_write_time(path, clock += std::chrono::seconds(1));
  }

  void start(const std::string& glob) {
    Spec spec;
    spec.objectives.push_back({"loss"});
    spec.metrics_file = glob;
    files.emplace(spec, WantedWorker{}, paths).skip_existing_rows();
  }

  /// Each report as `STEP:LOSS`, and each notice as its kind.
  static std::vector<std::string> shown(const std::vector<SocketReport>& reports) {
    std::vector<std::string> texts;
    for (const SocketReport& report : reports) {
      const std::string step = report.step ? fmt::to_string(report.step->value) : "";
      texts.push_back(report.notice ? report.notice->kind
                                    : fmt::format("{}:{}", step, report.metrics.at("loss")));
    }
    return texts;
  }
  std::vector<std::string> news() { return shown(files->read_new_rows()); }
  MetricsFiles::LastRows finish() { return files->read_last_rows(/*cut_short=*/false); }

  io::TemporaryFolder folder = *io::TemporaryFolder::make();
  TrialPaths paths{.workdir = folder.path() + "/work [1]", .trial_dir = folder.path() + "/trial"};
  std::filesystem::file_time_type clock = std::filesystem::file_time_type::clock::now();
  std::optional<MetricsFiles> files;
};

TEST_F(FollowedFiles, AHalfWrittenLineIsWaitedFor) {
  start("m.csv");
  write("m.csv", "epoch,loss\n0,0.5\n1,0.2");
  EXPECT_THAT(news(), ElementsAre("1:0.5"));
  write("m.csv", "5\n2,0.1", std::ios::app);
  EXPECT_THAT(news(), ElementsAre("2:0.25"));
  EXPECT_THAT(shown(finish().reports), ElementsAre("3:0.1"));
}

TEST_F(FollowedFiles, TheLastLineOfAKilledTrialIsLeft) {
  start("m.csv");
  write("m.csv", "loss\n0.5\n0.");
  const auto last = files->read_last_rows(/*cut_short=*/true);
  EXPECT_THAT(shown(last.reports), ElementsAre(":0.5"));
  EXPECT_EQ(last.fault, std::nullopt);
}

TEST_F(FollowedFiles, AFileThatIsWrittenAnewGivesEachRowOnce) {
  start("m.json");
  write("m.json", R"([{"loss": 0.5}])");
  EXPECT_THAT(news(), ElementsAre(":0.5"));
  write("m.json", R"([{"lo)");
  EXPECT_THAT(news(), IsEmpty());
  write("m.json", R"([{"loss": 0.5}, {"loss": 0.5}])");
  EXPECT_THAT(news(), ElementsAre(":0.5"));
  EXPECT_THAT(finish().reports, IsEmpty());
}

TEST_F(FollowedFiles, AFileOfOnlyTheLatestStepKeepsCountingFromZero) {
  start("m.json");
  write("m.json", R"({"epoch": 0, "loss": 0.5})");
  EXPECT_THAT(news(), ElementsAre("1:0.5"));
  write("m.json", R"({"epoch": 1, "loss": 0.4})");
  EXPECT_THAT(news(), ElementsAre("2:0.4"));
}

TEST_F(FollowedFiles, AnEarlierRunsRowsNeverCount) {
  write("m.csv", "loss\n0.1\n");
  start("m.csv");
  EXPECT_THAT(finish().advice, Optional(HasSubstr("wrote no file that matches")));
  write("m.csv", "0.7\n", std::ios::app);
  EXPECT_THAT(news(), ElementsAre(":0.7"));
}

TEST_F(FollowedFiles, AScoreThatEqualsAnEarlierRunsCounts) {
  write("m.json", R"({"loss": 0.1})");
  start("m.json");
  write("m.json", R"({"loss": 0.1})");
  EXPECT_THAT(news(), ElementsAre(":0.1"));
}

TEST_F(FollowedFiles, CopiesOfOneHistoryCountOnce) {
  start("**/checkpoint-*/state.json");
  write("out/a/checkpoint-9/state.json", R"([{"step": 9, "loss": 0.5}])");
  write("out/a/checkpoint-18/state.json", R"([{"step": 9, "loss": 0.5}, {"step": 18, "loss": 1}])");
  EXPECT_THAT(news(), ElementsAre("9:0.5", "18:1"));
}

TEST_F(FollowedFiles, TheObjectiveInTwoFilesGetsANotice) {
  start("*.json");
  write("train.json", R"({"loss": 0.1})");
  write("eval.json", R"({"loss": 0.5})");
  EXPECT_THAT(news(), ElementsAre(":0.1", "metrics_file_twice", ":0.5"));
}

TEST_F(FollowedFiles, SaysWhatAFileHoldsInPlaceOfTheObjective) {
  start("m.csv");
  write("m.csv", "acc,val_loss\n1,2\n");
  EXPECT_EQ(finish().advice, "the trial wrote no value of loss to m.csv, which has acc, val_loss");
}

TEST_F(FollowedFiles, ALastValueThatIsMissingGetsANotice) {
  start("m.csv");
  write("m.csv", "loss\n0.5\nNA\n");
  EXPECT_THAT(shown(finish().reports), ElementsAre(":0.5", "metrics_file_no_value"));
}

TEST_F(FollowedFiles, RefusesALargeFile) {
  start("m.csv");
  write("m.csv", "");
  std::filesystem::resize_file(paths.workdir + "/m.csv", MetricsFiles::kMaxFileBytes + 1);
  EXPECT_THAT(finish().fault, Optional(HasSubstr("m.csv: it may have 64MiB at most")));
}

TEST_F(FollowedFiles, FollowsNoLinkOutOfAConfinedTrialsFolders) {
  paths.confined = true;
  start("*.csv");
  write("../private.csv", "loss\n0.1\n");
  write("own.csv", "loss\n0.5\n");
  std::filesystem::create_symlink("../private.csv", paths.workdir + "/link.csv");
  const auto last = finish();
  EXPECT_THAT(shown(last.reports), ElementsAre(":0.5"));
  EXPECT_THAT(last.fault, Optional(HasSubstr("link.csv: it lies outside")));
}

}  // namespace
}  // namespace tunemq::agent
