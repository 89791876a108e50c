#include "agent/metrics_files/metrics_table.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace tunemq::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each row as `STEP:VALUE` of the one metric, and then the fault.
std::vector<std::string> rows_of(std::string_view text, const std::string& metric = "loss") {
  const MetricsTable table = parse_metrics(text, {metric});
  std::vector<std::string> shown;
  shown.reserve(table.rows.size() + 1);
  for (const MetricsRow& row : table.rows) {
    const std::string step = row.step ? fmt::to_string(*row.step) : "";
    shown.push_back(fmt::format("{}:{}", step, row.metrics.at(metric)));
  }
  if (table.fault) shown.push_back(*table.fault);
  return shown;
}

TEST(MetricsTable, EveryLayoutGivesTheSameRows) {
  for (const char* text : {
           "step,loss\n1,0.5\n2,0.25\n",
           "\xEF\xBB\xBFStep;loss\r\n1;0.5\r\n\r\n2;2.5e-1",
           "step\tloss\n1\t0.5\n2\t+0.25\n",
           ",\"step\",   \"loss\",note\n0,1,0.5,\"a, b\"\n1,2,  0.25,c\n",
           "step,loss\n1,0.5\nstep,loss\n2,0.25\n",
           "epoch,step,loss,other\n1,49,,7\n1,99,0.5,\n2,199,0.25,\n",
           "{\"step\": 1, \"loss\": 0.5}\n\n{\"step\": 2, \"loss\": \"0.25\"}",
           R"([{"step": 1, "loss": 0.5}, {"other": 3}, {"step": 2, "loss": 0.25}])",
           R"({"epoch": 2, "log": [{"epoch": 1, "loss": 0.5}, {"epoch": 2, "loss": 0.25}]})",
           R"({"loss": [0.5, 0.25], "classes": ["cat", "dog", "owl"]})",
       }) {
    EXPECT_THAT(rows_of(text), ElementsAre("1:0.5", "2:0.25")) << text;
  }
}

TEST(MetricsTable, NestedNamesAreJoinedByASlashOrADot) {
  const char* text = "{\n  \"test\": {\"loss\": 0.5},\n  \"train\": {\"loss\": 0.1}\n}\n";
  EXPECT_THAT(rows_of(text, "test/loss"), ElementsAre(":0.5"));
  EXPECT_THAT(rows_of(text, "test.loss"), ElementsAre(":0.5"));
  EXPECT_THAT(rows_of(text), IsEmpty());
  EXPECT_THAT(parse_metrics(text, {"loss"}).other_names, ElementsAre("test/loss", "train/loss"));
}

TEST(MetricsTable, ANameInTwoListsMustSayWhichItMeans) {
  const char* text = R"({"train": [{"loss": 0.1}], "val": [{"loss": 0.5}]})";
  EXPECT_THAT(rows_of(text), ElementsAre("both train and val hold loss; name one, as in val/loss"));
  EXPECT_THAT(rows_of(text, "val/loss"), ElementsAre(":0.5"));
}

TEST(MetricsTable, ValuesThatAreNotFiniteAreRead) {
  EXPECT_THAT(rows_of("{\"loss\": NaN}\n{\"loss\": -Infinity}\n"), ElementsAre(":nan", ":-inf"));
  EXPECT_THAT(rows_of("loss\nnan\nInf\n"), ElementsAre(":nan", ":inf"));
}

TEST(MetricsTable, AWordForNoValueIsNoReport) {
  EXPECT_THAT(rows_of("loss\nNA\n0.5\n"), ElementsAre(":0.5"));
  EXPECT_THAT(parse_metrics("loss\nNA\n0.5\n", {"loss"}).ending_without_value, IsEmpty());
  EXPECT_THAT(parse_metrics(R"({"loss": [0.5, null]})", {"loss"}).ending_without_value,
              ElementsAre("loss"));
}

TEST(MetricsTable, AFaultNamesItsLineAndKeepsTheRowsBeforeIt) {
  EXPECT_THAT(rows_of("loss\n0.5\n12ms\n"),
              ElementsAre(":0.5", "line 3: loss must be a number, not '12ms'"));
  EXPECT_THAT(rows_of("step,loss\n1,0,5\n"),
              ElementsAre("line 2: it has 3 cells, but the header has 2"));
  EXPECT_THAT(rows_of("loss,loss\n1,2\n"), ElementsAre("line 1: two columns are named loss"));
  EXPECT_THAT(rows_of("loss,note\n1,\"open\n"), ElementsAre("line 2: a quote is not closed"));
  EXPECT_THAT(rows_of("{\"loss\": 0.5}\n{'loss': 0.4}\n"),
              ElementsAre(":0.5", "line 2: it is not JSON"));
  EXPECT_THAT(rows_of("{\n\"loss\": 0.5,\n}\n"), ElementsAre(HasSubstr("line 3")));
  EXPECT_THAT(rows_of("[0.5]"), ElementsAre(HasSubstr("item 1 of the list: expected a map")));
  EXPECT_THAT(rows_of({"l\0o\0s\0s\0", 8}), ElementsAre(HasSubstr("UTF-8")));
}

}  // namespace
}  // namespace tunemq::agent
