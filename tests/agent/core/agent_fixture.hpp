/// A Reconciler on a make-believe host, for the tests of the agent's core.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "agent/core/reconciler.hpp"
#include "schemas/codec/json.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::agent {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using namespace std::chrono_literals;

inline constexpr Seconds kGrace = Watchdog{}.grace;

class FakeAllocator final : public ResourceAllocator {
 public:
  std::optional<WorkerStarted> reserve(const WantedWorker& wanted) override {
    if (taken.size() == count) return std::nullopt;
    taken.insert(wanted.worker.text);
    return WorkerStarted{};
  }
  void release(const WorkerId& worker) override { EXPECT_EQ(taken.erase(worker.text), 1); }
  Capacity free() override { return {Shares(count - taken.size(), Amount::whole(1))}; }
  std::optional<std::string> note() override { return std::nullopt; }

  std::size_t count = 1;
  std::set<std::string> taken;
};

struct Describe {
  std::string operator()(const StartWorker& start) { return "start " + start.wanted.worker.text; }
  std::string operator()(const AnswerReport& answer) {
    return std::string(name_of(answer.verdict));
  }
  std::string operator()(const EndWorker& end) {
    return "end " + end.worker.text + (end.explain ? " with stacks" : "") +
           (end.grace == 0s ? " now" : "");
  }
  std::string operator()(const AbandonWorker& action) { return "abandon " + action.worker.text; }
  std::string operator()(const StackRequest& request) { return "inspect " + request.worker.text; }
};

/// A reconciler with the assignment that a test edits and sends.
class Agent : public ::testing::Test {
 protected:
  Agent() { plan(""); }

  void plan(const std::string& more_keys) {
    const std::string spec =
        R"({"name": "x", "command": "x", "minimize": "loss", "params": {"x": [1, 2]})";
    assignment.plans = {{"plan", must(parse_json(spec + more_keys + "}"))}};
  }
  WantedWorker& want(const std::string& id) {
    return assignment.workers.emplace_back(
        WantedWorker{.worker = {id}, .plan = "plan", .blobs = "blobs/"});
  }
  WantedWorker& wanted() { return assignment.workers.front(); }
  Worker& worker() { return *core.find({"a"}); }

  /// Lets `time` pass, and describes each action.
  std::vector<std::string> after(Seconds time = 0s) {
    now += time;
    std::vector<std::string> actions;
    for (const Action& action : core.advance(now))
      actions.push_back(std::visit(Describe{}, action));
    return actions;
  }
  std::vector<std::string> send() {
    ++assignment.version;
    core.on_assignment(assignment, now);
    return after();
  }
  void launch() {
    ASSERT_THAT(send(), ElementsAre("start a"));
    worker().on_launched(now);
  }
  std::vector<std::string> report(double step, ReportSource source = ReportSource::socket,
                                  double loss = 1) {
    worker().on_report({{Step{step}, {{"loss", loss}}}}, source, now);
    return after();
  }
  /// Writes a request to the first worker's socket, and returns the answer without its newline.
  std::string request(const std::string& line) {
    const auto parsed = std::get<TrialRequest>(must(parse_socket_line(line)));
    const std::string answer = worker().on_request(parsed, core.broker_takes_requests(), now);
    return answer.substr(0, answer.find('\n'));
  }
  /// The first worker's records of one kind that are not yet acknowledged.
  template <class Record>
  std::vector<Record> records() {
    const HeldWorker held = status().held.front();
    std::vector<Record> found;
    for (const WorkerUpdate& record : held.records) {
      if (const auto* one = std::get_if<Record>(&record)) found.push_back(*one);
    }
    return found;
  }
  Status status() { return core.take_status(now += kHeartbeat).value(); }
  /// Acknowledges all that one Status holds of the first worker.
  std::vector<std::string> acknowledge() {
    const HeldWorker held = status().held.front();
    wanted().acknowledged = held.first - 1 + std::ssize(held.records);
    return send();
  }
  /// The process exits, and this is what the broker is told.
  WorkerEnded exit(Ending ending = Ending::exited) {
    worker().on_exit();
    worker().on_stored({ending}, "stacks");
    return last_record("a");
  }
  WorkerEnded last_record(const std::string& id) {
    const Status sent = status();
    const auto held = std::ranges::find(sent.held, WorkerId{id}, &HeldWorker::worker);
    return std::get<WorkerEnded>(held->records.back());
  }

  Seconds now = 1000s;
  FakeAllocator allocator;
  Reconciler core{{"agent"}, {}, allocator, now, 1h};
  Assignment assignment{.store = "store", .epoch = 1, .broker_version = "0.3.0"};
};

}  // namespace tunemq::agent
