#include <gmock/gmock.h>

#include <array>
#include <random>

#include "agent/core/output/backlog.hpp"
#include "agent/core/output/line_assembler.hpp"
#include "agent/core/output/reader.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"
#include "tests/agent/core/output/printed.hpp"

namespace tunemq::agent {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(PrintedScores, AreReadExactlyInEveryUsualForm) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {"loss=-7.5e-05", "-7.5e-05"},
      {"loss: 888.33,", "888.33"},
      {"loss=.4", "0.4"},
      {"loss=1.e-5", "1e-05"},
      {"loss = +2.5E+01.", "25.0"},
      {"loss:\t3", "3.0"},
      {"loss\u00A0:\u00A03", "3.0"},
      {"loss=\u22120.5", "-0.5"},
      {"loss=0.30000000000000004", "0.30000000000000004"},
      {"loss=tensor(0.25)", "0.25"},
      {"loss=tensor([0.25], device='cuda:0', grad_fn=<Mean>)", "0.25"},
      {"loss: tf.Tensor(0.25, shape=(), dtype=float32)", "0.25"},
      {"{'loss': np.float64(0.25), 'lr': 0.1}", "0.25"},
      {"{'loss': '0.25'}", "0.25"},
      {"\x1b[32mloss\x1b[0m=\x1b[1;31m0.25\x1b(B\x1b[m", "0.25"},
      {"\x1b]0;loss=9\aloss=0.25\x1b]8;;\x1b\\", "0.25"},
      {"2025-01-31 12:00:01 INFO:root:loss=0.25", "0.25"},
      {"4/4 [====] - 1s 2ms/step - loss: 0.3 - val_loss: 0.4", "0.3"},
      {"100%|██| 9/9 [00:01<00:00, 8.1it/s, loss=0.25]", "0.25"},
      {"\xef\xbb\xbfloss=0.25\r", "0.25"},
      {"\xff\xfe\x80loss=0.25\xc3", "0.25"},
      {"training...loss=0.25", "0.25"},
      {"lr=0.1,loss=0.25,acc=1", "0.25"},
      {"loss=12ms", "12.0"},
      {"loss: 95.5%", "95.5"},
      {"loss=1,234.5", "1234.5"},
      {"loss=1,234,567", "1234567.0"},
      {"loss=nan", "nan"},
      {"loss: -Infinity", "-inf"},
      {"loss = 8.5f-5", "8.5e-05"},
      {"loss = 0.02f0", "0.02"},
      {"loss=0.1500D+03", "150.0"},
      {"loss=1.5 × 10^-3", "0.0015"},
      {"loss=1.5×10⁻³", "0.0015"},
      {"loss=1.5*^-3", "0.0015"},
      {"loss=1h30m", "5400.0"},
      {"loss: 0m1.5s", "1.5"},
      {"loss: 2 minutes and 3 seconds", "123.0"},
      {"loss: 1d2h: done", "93600.0"},
      {"loss: 1s 2ms/step", "1.0"},
      {"loss: 3 s, 12 ms each", "3.0"},
      {"loss=0.25acc1=0.9", "0.25"},
      {"loss=0.25 m2 0.5", "0.25"},
      {"loss: 95%| acc: 3 | 4", "95.0"},
      {"loss=NaN32", "nan"},
      {"loss=-nan(ind)", "nan"},
      {"loss=1.#QNAN", "nan"},
      {"loss=-1.#INF00", "-inf"},
      {"loss: .inf", "inf"},
      {"loss=∞", "inf"},
      {"loss=1e999", "inf"},
      {"loss=1e-999", "0.0"},
      {R"({"loss": NaN})", "nan"},
      {R"({"metrics":{"loss":0.25}})", "0.25"},
      {R"({"loss": 0.25, "best": {"loss": 0.1}, "note": "loss=9"})", "0.25"},
      {R"({"level": "info", "message": "loss=0.25"})", "0.25"},
  };
  for (const auto& [line, value] : forms) {
    EXPECT_THAT(Printed(line + "\n").reports, ElementsAre("1 loss=" + value)) << line;
  }
}

TEST(PrintedScores, NeedAWholeNameAndAWholeNumber) {
  for (const char* line : {"val_loss=1",
                           "train/loss=1",
                           "train.loss=1",
                           "eval-loss:1",
                           "loss_2=1",
                           "Loss=1",
                           "Δloss=1",
                           "--loss=1",
                           R"({"train loss": 1})",
                           R"({"loss": null})",
                           "loss==1",
                           "loss>=1",
                           "loss=",
                           "loss=info",
                           "loss=nano",
                           "loss=l2",
                           "loss=Huber(1.0)",
                           "loss=[1, 2]",
                           "loss=1.2.3",
                           "loss=0x1F",
                           "loss: 12:30",
                           "loss=0,31",
                           "loss=1,234",
                           "loss=1.234,5",
                           "loss=--1",
                           "loss='2 of 3'",
                           "loss=1_000",
                           "loss=1'000",
                           "loss=3k5",
                           "loss=1h30",
                           "loss=3f2",
                           "loss=10^-3",
                           "loss: 1 day, 2:03:04",
                           "loss: 100%|██████| 6/6 [00:03<00:00]",
                           "loss: 100% ━━━━━━ 6/6"}) {
    EXPECT_THAT(Printed(line).reports, IsEmpty()) << line;
  }
}

TEST(PrintedScores, MayHaveAnyName) {
  const Spec spec = minimizing({"val/loss", "top 1", "précision"});
  EXPECT_THAT(Printed("val/loss=1 top 1: 2 précision=3", spec).reports,
              ElementsAre("1 précision=3.0 top 1=2.0 val/loss=1.0"));
  EXPECT_THAT(Printed(R"({"val": {"loss": 1}})", spec).reports, ElementsAre("1 val/loss=1.0"));
  EXPECT_THAT(Printed(R"({"pr\u00e9cision": 3})", spec).reports, ElementsAre("1 précision=3.0"));
}

TEST(PrintedScores, AreTheObjectivesConstraintsAndMetricsOnly) {
  Spec spec = minimizing({"loss"});
  spec.constraints["latency"] = {};
  spec.metrics = {"acc"};
  EXPECT_THAT(Printed("loss=1 latency=2 acc=3 lr=4", spec).reports,
              ElementsAre("1 acc=3.0 latency=2.0 loss=1.0"));
}

TEST(Units, AreThoseAfterTheNumber) {
  const std::vector<std::pair<std::string, Texts>> forms = {
      {"loss=1.3M/s", {"M/s"}},    {"loss=12ms", {"ms"}},
      {"loss: 12 msec,", {"ms"}},  {"loss: 3 µs", {"us"}},
      {"loss: 1.5 GiB", {"GiB"}},  {"loss: 95.5 %", {"%"}},
      {"loss=1m30s", {"s"}},       {"loss: 9 tokens/sec", {"tokens/sec"}},
      {"loss=1 s=2", {}},          {"loss=1 after warmup", {}},
      {"loss=1 val/acc 2", {}},    {"loss=8.5f-5", {}},
      {"loss: 1 ms/batch 12", {}}, {"loss=1acc=2", {}},
  };
  for (const auto& [line, units] : forms) EXPECT_EQ(Printed(line).units, units) << line;
}

TEST(Units, AreSentOnlyWhenTheyChange) {
  const Printed printed{"loss=9ms\nloss=8 ms\nloss=nan\nloss=1 second\nloss=2s\nloss=3\nloss=4\n"};
  EXPECT_THAT(printed.units, ElementsAre("ms", "s", ""));
}

TEST(Units, MayFollowAPatternsGroup) {
  Spec spec = minimizing({"time"});
  spec.pattern = R"(took (?P<time>[\d.]+))";
  EXPECT_THAT(Printed("took 900 ms\ntook 1.2s\n", spec).units, ElementsAre("ms", "s"));
}

TEST(Pattern, ReadsNamedGroupsAndTakesOverTheirNames) {
  Spec spec = minimizing({"loss"});
  spec.pattern = R"(^round (?P<step>\d+) ends at (?P<loss>\S+)(?: in (?P<time>\S+))?)";
  EXPECT_THAT(Printed("loss=9\nround 0 ends at 0.5\nround 1 ends at 1e-3 in 2s\n", spec).reports,
              ElementsAre("1 loss=0.5", "2 loss=0.001 time=2.0"));
}

TEST(Pattern, IsRefusedIfBrokenOrWithoutANamedGroup) {
  Spec spec;
  spec.pattern = "(?P<loss>";
  EXPECT_THAT(OutputRules::compile(spec).failure().message, HasSubstr("missing )"));
  spec.pattern = "(.*)";
  EXPECT_THAT(OutputRules::compile(spec).failure().message, HasSubstr("named group"));
}

TEST(Redraws, CollapseToTheLastStateInTheLogAndAsOneReport) {
  for (const char* bytes : {"\rloss=0.75 of 3\rloss=0.5\n", "loss=0.75\rloss=0.5\r\n",
                            "loss=0.75\b\b\b\b\b\b\b\b\b\rloss=0.5\n", "loss=0.75\b\b5\n",
                            "loss=0.75\x1b[2K\x1b[1Gloss=0.5\n", "\rloss=0.5\r        \r",
                            "\rloss=0.9\x1b[A\n\rloss=0.7\x1b[A\n\r   \x1b[A\rloss=0.5\n"}) {
    const Printed printed{bytes};
    EXPECT_EQ(printed.log, "loss=0.5\n") << bytes;
    EXPECT_THAT(printed.reports, ElementsAre("1 loss=0.5")) << bytes;
  }
}

TEST(OutputReader, KeepsTheLineOfEachReportOnRequest) {
  OutputReader reader{must(OutputRules::compile(minimizing({"loss", "acc"})))};
  reader.keep_lines();
  EXPECT_THAT(reader.feed(Stream::out, "a loss=1\nnothing\nacc 0.5\n").lines,
              ElementsAre("a loss=1"));
  EXPECT_THAT(reader.finish().lines, ElementsAre("acc 0.5"));
}

TEST(OutputReader, KeepsTheLinesOfTwoStreamsApart) {
  Printed printed{""};
  printed.add(printed.reader.feed(Stream::out, "loss=0.2"));
  printed.add(printed.reader.feed(Stream::error, "7 warnings\n\nstuck"));
  printed.add(printed.reader.feed(Stream::out, "5\n"));

  EXPECT_THAT(printed.reports, ElementsAre("1 loss=0.25"));
  EXPECT_EQ(printed.log, "7 warnings\n\nloss=0.25\n");
  EXPECT_EQ(printed.reader.recent(), printed.log + "stuck\n");
}

TEST(OutputReader, LetsNoLeftoverOfOneStreamReplaceTheResultOnTheOther) {
  const std::pair<Stream, const char*> erased_bar{Stream::error,
                                                  "\r50%|# | 1/2 [9it/s, loss=9]\r  \r"};
  const std::pair<Stream, const char*> unfinished{Stream::error, "loss=9"};
  const std::pair<Stream, const char*> result{Stream::out, "loss=1\n"};
  const std::pair<Stream, const char*> bare_result{Stream::out, "loss=1"};
  for (const auto& writes : {std::array{erased_bar, result}, std::array{result, erased_bar},
                             std::array{unfinished, result}, std::array{erased_bar, bare_result}}) {
    Printed printed{""};
    for (const auto& [stream, bytes] : writes) printed.add(printed.reader.feed(stream, bytes));
    printed.add(printed.reader.finish());

    EXPECT_THAT(printed.reports, ElementsAre("1 loss=1.0"));
    EXPECT_THAT(printed.log, HasSubstr("loss=9"));
  }
}

TEST(OutputReader, ReadsAScoreWhereverAnEndlessLineIsCut) {
  for (const char* filler : {"x ", ".."}) {
    for (std::size_t before = 0; before < 24; ++before) {
      std::string line = "step=5 ";
      while (line.size() < LineAssembler::kLineBytes) line += filler;
      line.resize(LineAssembler::kLineBytes - before);
      line += " loss : 0.12345 " + std::string(100, 'y');

      const Printed printed{line};

      EXPECT_THAT(printed.reports, ElementsAre("5 loss=0.12345")) << before;
      EXPECT_TRUE(printed.log == line + "\n");
    }
  }
}

TEST(OutputReader, HoldsLittleOfAFlood) {
  OutputReader reader{must(OutputRules::compile(minimizing({"loss"})))};
  const std::string endless(100'000, 'x');
  for (int round = 0; round < 100; ++round) {
    const Output output = reader.feed(Stream::out, endless + " n" + std::to_string(round) + "=1 ");
    EXPECT_LE(output.log.size(), endless.size() + LineAssembler::kLineBytes + 10);
  }
  EXPECT_LE(reader.recent().size(), 64U << 10U);
  EXPECT_EQ(reader.seen_names().size(), 32U);
  EXPECT_LT(reader.log_tail_if_unscored().size(), 1000U);
}

TEST(OutputReader, GivesTheSameResultHoweverRandomBytesAreCut) {
  const Texts parts = {"loss",   "step", "=",    ":",    " ",    "0",    "1",   ".",
                       ",",      "e",    "-",    "\n",   "\r",   "\b",   "\"",  "{",
                       "}",      "[",    "]",    "\x1b", "A",    "m",    "NaN", "(",
                       "\\",     "\t",   "\a",   "é",    "\xff", "\xe2", "'",   "loss=1",
                       "epoch ", "|",    "val ", "  ",   "s",    "/",    "%",   "loss 0.5"};
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random{seed};
    std::string bytes;
    while (bytes.size() < 500) bytes += parts[random() % parts.size()];

    const Printed whole{bytes, stopping_early("loss", Step{3})};
    const Printed cut{bytes, stopping_early("loss", Step{3}), {}, 1 + (seed % 7)};

    ASSERT_EQ(cut.log, whole.log) << seed;
    ASSERT_EQ(cut.reports, whole.reports) << seed;
    ASSERT_EQ(cut.notice_text, whole.notice_text) << seed;
    ASSERT_EQ(printable(whole.notice_text, 10'000), whole.notice_text) << seed;
    ASSERT_EQ(cut.reader.advice(), whole.reader.advice()) << seed;
    ASSERT_FALSE(contains(whole.log, "\x1b")) << seed;
  }
}

TEST(OutputReader, ListsTheNamesSeenOnlyIfAnObjectiveIsMissing) {
  const Printed wrong{"12:30:01 acc=0.9 mode=fast {'val loss': 2}\nacc=0.8 loss=0,31\n"};
  EXPECT_THAT(wrong.reader.seen_names(),
              ElementsAre("loss (as '0,31', which is not a plain number)", "acc", "val loss"));
  EXPECT_THAT(wrong.reader.log_tail_if_unscored(), HasSubstr("acc=0.8"));

  const Printed right{"acc=0.9\nloss=1\n"};
  EXPECT_THAT(right.reader.seen_names(), IsEmpty());
  EXPECT_EQ(right.reader.log_tail_if_unscored(), "");
  EXPECT_EQ(Printed("loss=1\nloss=nan\n").reader.log_tail_if_unscored(), "loss=1\nloss=nan");
}

TEST(OutputReader, CountsAScoreOnceThatIsBothPrintedAndSent) {
  Printed printed{"loss=0.33\n"};
  EXPECT_EQ(show_report(printed.reader.accept({.metrics = {{"loss", 0.333}}}).reported),
            "1 loss=0.333");
  printed.add(printed.reader.feed(Stream::out, "loss=0.22\n"));
  EXPECT_EQ(show_report(printed.reader.accept({.metrics = {{"loss", 0.222}}}).reported),
            "2 loss=0.222");
  const WorkerReported last = printed.reader.accept({.done = true}).reported;

  EXPECT_THAT(printed.reports, ElementsAre("1 loss=0.33"));
  EXPECT_EQ(show_report(last), "2");
  EXPECT_TRUE(last.done);
  EXPECT_FALSE(last.numbered);
}

TEST(SocketLine, GivesAReport) {
  const auto report = std::get<SocketReport>(must(parse_socket_line(
      R"({"step": 3, "checkpoint": "a \" NaN", "done": true,
          "metrics": {"a": 1, "b": NaN, "c": -Infinity, "d": null, "NaN": true}})")));
  EXPECT_EQ(show_report({{report.step.value(), report.metrics}}),
            "3 NaN=1.0 a=1.0 b=nan c=-inf d=nan");
  EXPECT_EQ(report.checkpoint, "a \" NaN");
  EXPECT_TRUE(report.done);
}

TEST(SocketLine, GivesTheTrialsOwnError) {
  const auto error = std::get<StatedError>(
      must(parse_socket_line(R"({"error": {"type": "T", "message": "m", "traceback": "t"}})")));
  EXPECT_EQ(error.type + error.message + error.traceback, "Tmt");
}

TEST(SocketLine, IsRefusedWithTheCauseAndAnExample) {
  Map many;
  for (std::size_t n = 0; n <= limits::kReportMetrics; ++n) many.append(std::to_string(n), 1);
  const std::vector<std::pair<std::string, std::string>> lines = {
      {"loss=0.3\xff", "not JSON"},
      {"[1]", "a JSON object, not a list"},
      {R"({"loss": 1})", "'loss' is none of step, metrics"},
      {R"({"error": 0.1})", "belongs inside metrics"},
      {R"({"step": -1})", "0 or above"},
      {R"({"step": NaN})", "finite"},
      {R"({"metrics": 1})", "a map of names to numbers"},
      {R"({"metrics": {"loss": "low"}})", "'loss' must be a number, not text"},
      {R"({"metrics": {"": 1}})", "1 to 256 bytes"},
      {R"({"checkpoint": "a\u0000b"})", "path of a folder"},
      {R"({"done": 1})", "true or false"},
      {to_json(Map{{"metrics", many}}), "more than 1000 metrics"},
  };
  for (const auto& [line, cause] : lines) {
    const std::string message = parse_socket_line(line).failure().message;
    EXPECT_THAT(message, AllOf(HasSubstr(cause), HasSubstr(R"(such as {"step": 3)")));
    EXPECT_EQ(printable(message, 600), message);
  }
}

TEST(SocketReader, RefusesAnEndlessLineOnceAndGoesOn) {
  SocketReader reader;
  const std::string flood(limits::kReportBytes + 1, 'x');
  const auto refused = reader.feed(flood);
  ASSERT_EQ(refused.size(), 1U);
  EXPECT_THAT(refused[0].failure().message, HasSubstr("longer than 1MiB"));
  EXPECT_TRUE(reader.feed(flood + "\n\r\n{\"st").empty());

  const auto messages = reader.feed("ep\": 2}\r\n{}\n");
  ASSERT_EQ(messages.size(), 2U);
  EXPECT_EQ(std::get<SocketReport>(*messages[0]).step, Step{2});
}

TEST(LogBacklog, KeepsTheHeadAndTheTailWhenNothingIsSent) {
  LogBacklog backlog{3, 4};
  for (const char* text : {"ab", "cdefghijklmnopqrstuvw", "xyz"}) backlog.append(text);
  Texts chunks;
  while (const auto chunk = backlog.take(4)) {
    chunks.push_back(std::to_string(chunk->offset) + chunk->bytes);
  }
  EXPECT_THAT(chunks, ElementsAre("0abc", "22wxyz"));
}

TEST(LogBacklog, GivesEachByteOnceAtItsOffset) {
  std::mt19937 random{1};
  LogBacklog backlog{8, 16};
  std::string whole;
  std::size_t sent = 0;
  for (int turn = 0; turn < 2000 || !backlog.empty(); ++turn) {
    if (turn < 2000 && random() % 3 != 0) {
      const std::string text = std::to_string(random());
      whole += text;
      backlog.append(text);
    } else if (const auto chunk = backlog.take(5)) {
      const auto offset = static_cast<std::size_t>(chunk->offset);
      ASSERT_GE(offset, sent);
      ASSERT_LE(chunk->bytes.size(), 5U);
      ASSERT_EQ(chunk->bytes, whole.substr(offset, chunk->bytes.size()));
      sent = offset + chunk->bytes.size();
    }
  }
  EXPECT_EQ(sent, whole.size());
}

}  // namespace
}  // namespace tunemq::agent
