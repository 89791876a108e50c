/// Whatever a spec says and a trial writes, the broker can read the agent's Status. Each case goes
/// from the spec's text through the encoded Assignment to the encoded Status, and is read back.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "agent/core/errors/cause.hpp"
#include "agent/core/output/reader.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/messages/wire.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/asked.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "tests/agent/core/agent_fixture.hpp"

namespace tunemq::agent {
namespace {

using ::testing::HasSubstr;

std::string numbered(std::size_t from, std::size_t count, const char* pattern) {
  std::vector<std::string> items;
  for (std::size_t number = from; number < from + count; ++number) {
    items.push_back(fmt::format(fmt::runtime(pattern), number));
  }
  return fmt::format("{}", fmt::join(items, ","));
}

/// Makes specs and output that lie just below, at and just above each limit.
class EdgeCases {
 public:
  explicit EdgeCases(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  std::string spec() {
    const std::vector<std::string> more{
        "", R"(, "score": "best")",
        fmt::format(R"(, "early_stopping": {{"method": "asha", "max_step": {}}})", step()),
        fmt::format(R"(, "metrics": [{}])", numbered(0, near(limits::kReportMetrics), R"("m{}")")),
        fmt::format(R"json(, "pattern": "long=(?P<{}>\\S+)")json",
                    std::string(near(limits::kMetricNameBytes), 'n'))};
    return R"({"name": "x", "command": "x", "minimize": "loss", "params": {"x": [1, 2]})" +
           pick(more) + "}";
  }

  std::string printed() {
    return pick(
               {fmt::format("step={} loss={}", step(), number()),
                fmt::format("epoch {} loss: {}{}", step(), number(), noise()),
                fmt::format("{}=1 loss {} long=1", noise(), noise()),
                "loss=1," + numbered(0, near(limits::kReportMetrics), " m{}=1"),
                fmt::format(
                    "Traceback (most recent call last):\n  File \"{}\", line 1, in f\nE{}Error: {}",
                    noise(), noise(), noise())}) +
           '\n';
  }

  std::string socket_line() {
    const std::string report = fmt::format(R"({{"step": {}, "metrics": {{"loss": 1, )", below(9));
    switch (below(9)) {
      case 0:
        return fmt::format(R"({{"step": {}, "metrics": {{"loss": {}}}}})", step(), number());
      case 1:
        return report +
               fmt::format(R"("{}": 1}}}})", std::string(near(limits::kMetricNameBytes), 'n'));
      case 2: {
        // Together these pass the limit for a trial.
        std::string lines;
        for (int count = 0; count < 6; ++count) {
          lines += report +
                   numbered(names_ += limits::kReportMetrics, near(limits::kReportMetrics - 2),
                            R"("m{}":1)") +
                   "}}\n";
        }
        return lines;
      }
      case 3:
        return fmt::format(R"({{"attrs": {{"deep": {}}}}})", nested());
      case 4:
        return fmt::format(R"({{"attrs": {{{}}}}})",
                           numbered(below(2), near(limits::kAttrs), R"("a{}":1)"));
      case 5:
        return fmt::format(R"({{"attrs": {{"long": "{}"}}}})",
                           std::string(near(limits::kAttrBytes - 11), 'x'));
      case 6:
        return fmt::format(R"({{"suggest": "{}", "domain": [{}, 1]}})",
                           std::string(near(limits::kNameBytes), 'p'), nested());
      case 7:
        return fmt::format(R"({{"{}": "{}"}})", pick({"prune", "error", "source", "suggest"}),
                           noise());
      default:
        return noise();
    }
  }

  std::string noise() {
    std::string text;
    for (std::size_t count = below(6); count > 0; --count) {
      text += pick({"a",
                    "é",
                    "\xff",
                    "\xe2\x82",
                    "\xed\xa0\x80",
                    "\\ud800",
                    "\\u0000",
                    "\x1b[",
                    {"\0", 1},
                    std::string(near(80), 'b')});
    }
    return text;
  }

 private:
  std::size_t near(std::size_t limit) { return limit - 1 + below(3); }
  std::string pick(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }
  std::string step() {
    return pick({"0", "2", "3", "0.5", "5e14", "1e15", "1000000000000001", "1798212399042490",
                 "1e308", "-1"});
  }
  std::string number() {
    return pick({"1", "-0.0", "1e308", "1e999", "NaN", "-Infinity", "18446744073709551615"});
  }
  std::string nested() {
    const std::size_t depth = near(below(2) == 0 ? limits::kSpecNesting : limits::kNesting - 3);
    return std::string(depth, '[') + std::string(depth, ']');
  }

  std::mt19937 random_;
  std::size_t names_ = 0;
};

/// Plays the broker's part over encoded messages, and holds each Status to the limits.
class Wire : public Agent {
 protected:
  struct Received {
    std::set<std::string> names;
    Map attrs;
    std::int64_t reports = 0;
    std::optional<WorkerEnded> ended;
  };

  void deliver(const std::string& frame) {
    const auto read = must(read_assignment_in_parts(must(open_envelope(frame)).message.root()));
    core.on_assignment(read.assignment, now, read.unreadable);
    after();
  }
  void deliver() {
    ++assignment.version;
    deliver(encode_message(assignment));
  }

  void write_to_socket(Worker& to, OutputReader& reader, const std::string& lines) {
    for (const Result<SocketMessage>& message : SocketReader().feed(lines + '\n')) {
      if (!message) {
        to.on_fault({ErrorKind::exit, "report", message.failure().message});
      } else if (const auto* written = std::get_if<SocketReport>(&*message)) {
        AcceptedReport accepted = reader.accept(*written);
        pass_on(to, std::move(accepted.earlier));
        to.on_report(std::move(accepted.reported), ReportSource::socket, now);
      } else if (const auto* asked = std::get_if<TrialRequest>(&*message)) {
        EXPECT_TRUE(parse_json(to.on_request(*asked, true, now)));
      }
    }
  }

  void pass_on(Worker& to, Output output) const {
    for (const Notice& notice : output.notices) to.add_notice(notice);
    for (WorkerReported& one : output.reports)
      to.on_report(std::move(one), ReportSource::printed, now);
  }

  void finish(Worker& which, OutputReader& reader, const std::string& cause = "") {
    pass_on(which, reader.finish());
    which.on_exit();
    WorkerEnded ended{.seen_names = reader.seen_names(),
                      .log_tail = reader.log_tail_if_unscored(),
                      .advice = reader.advice()};
    if (!cause.empty()) {
      ended.ending = Ending::failed;
      ended.error = explain_exit({.code = 1}, reader.recent(), "/code");
      ended.error->message += cause;
    }
    which.on_stored(std::move(ended));
  }

  /// Exchanges messages until the agent holds no worker. Returns the number of statuses.
  int drain() {
    for (int count = 0;; ++count) {
      const std::string frame = encode_message(status());
      EXPECT_LE(frame.size(), limits::kMessageBytes);
      const Envelope envelope = must(open_envelope(frame));
      for (const Node* node = &envelope.message.root(); node != envelope.message.root().next();
           ++node) {
        if (node->kind == Node::Kind::text && !utf8::is_valid(node->content()))
          ADD_FAILURE() << "not UTF-8";
      }
      const Status sent = must(read_status(envelope));
      if (sent.held.empty()) return count;
      for (const HeldWorker& held : sent.held) take(held);
      deliver();
    }
  }

  std::map<std::string, Received> received;

 private:
  void take(const HeldWorker& held) {
    WantedWorker& listed =
        *std::ranges::find(assignment.workers, held.worker, &WantedWorker::worker);
    ASSERT_EQ(held.first, listed.acknowledged + 1);
    listed.acknowledged += std::ssize(held.records);
    Received& all = received[held.worker.text];
    for (const WorkerUpdate& record : held.records) {
      if (const auto* reported = std::get_if<WorkerReported>(&record)) take(reported->report, all);
      if (const auto* added = std::get_if<WorkerSetAttrs>(&record))
        must(merge_attrs(all.attrs, added->attrs));
      if (const auto* ended = std::get_if<WorkerEnded>(&record)) all.ended = *ended;
      if (const auto* asked = std::get_if<WorkerAsked>(&record))
        must(read_asked_domain(asked->name, asked->domain));
    }
  }

  static void take(const Report& report, Received& all) {
    ++all.reports;
    EXPECT_LE(report.metrics.size(), limits::kReportMetrics);
    for (const auto& [name, value] : report.metrics) {
      if (all.names.insert(name).second) {
        EXPECT_LE(name.size(), limits::kMetricNameBytes);
      }
    }
    EXPECT_LE(all.names.size(), limits::kTrialMetrics);
  }
};

class SeededWire : public Wire, public ::testing::WithParamInterface<unsigned> {};

TEST_P(SeededWire, WhateverOneTrialDoesItsNeighbourCompletes) {
  EdgeCases cases{GetParam()};
  Result<Spec> spec = invalid("none yet");
  while (!spec) spec = parse_spec(must(parse_json(cases.spec())));
  assignment.plans = {{"plan", write_spec_for_agent(*spec, false)}};
  allocator.count = 2;
  want("a").budget = spec->early_stopping ? spec->early_stopping->max_step : std::nullopt;
  want("b");
  deliver();

  OutputReader wild{must(OutputRules::compile(*spec))};
  for (int count = 0; count < 5; ++count) {
    pass_on(worker(), wild.feed(Stream::out, cases.printed()));
    write_to_socket(worker(), wild, cases.socket_line());
  }
  finish(worker(), wild, cases.noise());
  OutputReader tame{must(OutputRules::compile(*spec))};
  pass_on(*core.find({"b"}), tame.feed(Stream::out, "loss=1\n"));
  finish(*core.find({"b"}), tame);
  drain();

  EXPECT_TRUE(received["a"].ended);
  EXPECT_EQ(received["b"].ended.value().ending, Ending::exited);
  EXPECT_THAT(received["b"].names, ElementsAre("loss"));
}

INSTANTIATE_TEST_SUITE_P(Edges, SeededWire, ::testing::Range(0U, 16U));

TEST_F(Wire, RecordsThatTogetherPassTheLimitsOfAMessageAreSplit) {
  // Each worker sends 100,000 values and 100 KiB of text.
  const Map attrs{{"list", List(100'000)}, {"text", std::string(100 << 10, 'x')}};
  allocator.count = 21;
  for (std::size_t count = 0; count < allocator.count; ++count) want(std::to_string(count));
  deliver();
  for (const WantedWorker& each : assignment.workers) {
    Worker& one = *core.find(each.worker);
    one.records().push(WorkerSetAttrs{attrs});
    one.on_exit();
    one.on_stored({});
  }

  EXPECT_GT(drain(), 2);
  ASSERT_EQ(received.size(), allocator.count);
  for (const auto& [id, all] : received) EXPECT_TRUE(all.attrs.size() == 2 && all.ended) << id;
}

TEST_F(Wire, KeepsEveryWideReportOfAnOutage) {
  allocator.count = 2;
  want("a");
  want("b");
  deliver();
  for (const auto& [id, reports, width] : {std::tuple{"a", 100, 1000}, {"b", 2000, 100}}) {
    Worker& one = *core.find({id});
    WorkerReported reported{{Step{}, {{"loss", 1}}}};
    for (int index = 1; index < width; ++index)
      reported.report.metrics[fmt::format("layer/{}", index)] = 1;
    for (int step = 1; step <= reports; ++step) {
      reported.report.step = {1.0 * step};
      one.on_report(reported, ReportSource::printed, now);
    }
    one.on_exit();
    one.on_stored({});
  }
  drain();

  EXPECT_EQ(received["a"].reports, 100);
  EXPECT_EQ(received["b"].reports, 2000);
}

TEST_F(Wire, TheObjectiveIsRecordedAlthoughOtherNamesHaveUsedUpTheLimit) {
  want("a");
  deliver();
  for (std::size_t number = 0; number <= limits::kTrialMetrics; ++number) {
    worker().on_report({{Step{1}, {{fmt::format("m{}", number), 1}}}}, ReportSource::printed, now);
  }
  report(1);
  worker().on_exit();
  worker().on_stored({});
  drain();

  EXPECT_EQ(received["a"].names.size(), limits::kTrialMetrics);
  EXPECT_TRUE(received["a"].names.contains("loss"));
}

TEST_F(Wire, AnUnreadableWorkerOrPlanFailsOnlyItsOwnTrials) {
  allocator.count = 3;
  assignment.plans.push_back({"odd", assignment.plans[0].spec, BlobRef{"key"}});
  want("a");
  want("b").budget = Step{2 * limits::kStep};
  want("c").plan = "odd";
  std::string frame = encode_message(assignment);
  // The snapshot's size becomes `true`.
  frame[frame.find("\xa4size") + 5] = '\xc3';
  deliver(frame);

  EXPECT_EQ(worker().phase(), Worker::Phase::running);
  EXPECT_THAT(last_record("b").error->message, HasSubstr("budget: expected a finite number"));
  EXPECT_THAT(last_record("c").error->message, HasSubstr("snapshot: size: expected an integer"));
}

}  // namespace
}  // namespace tunemq::agent
