/// Load for a broker: many agents on real sockets, whose trials run no process.
///
///     bench_agents ADDRESS AGENTS SLOTS TRIAL_MILLISECONDS
///
/// An agent sends its status when a trial ends, and on the heartbeat. On SIGTERM the program
/// prints, as JSON, how soon freed slots were given new trials, leaving out its first seconds.
#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <iostream>

#include "io/clock.hpp"
#include "io/files/hash.hpp"
#include "io/net/socket.hpp"
#include "io/process/signals.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/messages/agent_messages.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq {
namespace {

constexpr Seconds kTick{0.002};
/// For all agents to connect and get their first trials.
constexpr Seconds kWarmUp{3};
constexpr std::size_t kPlansKept = 32;

class FakeAgent {
 public:
  FakeAgent(io::Connection connection, std::size_t slots, Seconds length)
      : connection_(std::move(connection)), length_(length) {
    status_.agent = {io::random_id().substr(0, kIdDigits)};
    status_.inventory = {.name = status_.agent.text, .capacity = {Shares(slots, Amount::whole(1))}};
  }

  /// Looking at a socket costs two system calls, so a full agent does it once a heartbeat.
  void receive(Seconds now, std::vector<double>& refills) {
    const bool full = trials_.size() == status_.inventory.capacity.cpus.size() && freed_at_.empty();
    if (full && now - looked_at_ < kHeartbeat) return;
    looked_at_ = now;
    while (auto frame = connection_.receive()) {
      const Assignment assignment = *read_assignment(*open_envelope(*std::move(frame)));
      for (const Plan& plan : assignment.plans) status_.plans.push_back(plan.id);
      // A real agent does not keep every plan either.
      if (status_.plans.size() > kPlansKept)
        status_.plans.erase(status_.plans.begin(), status_.plans.end() - kPlansKept);
      std::erase_if(trials_, [&](const Trial& trial) {
        return std::ranges::count(assignment.workers, trial.worker, &WantedWorker::worker) == 0;
      });
      for (const WantedWorker& wanted : assignment.workers) {
        const auto known = std::ranges::find(trials_, wanted.worker, &Trial::worker);
        if (known != trials_.end()) {
          known->acknowledged = wanted.acknowledged;
          continue;
        }
        // From half its length to one and a half, so that slots do not end in step.
        const double spread = 0.5 + (static_cast<double>(wanted.seed % 1000) / 1000);
        trials_.push_back({wanted.worker, now + (length_ * spread)});
        if (freed_at_.empty()) continue;
        refills.push_back((now - freed_at_.front()).count());
        freed_at_.pop_front();
      }
    }
  }

  void advance(Seconds now) {
    bool news = now - sent_at_ > kHeartbeat;
    for (Trial& trial : trials_) {
      if (trial.ended || now < trial.ends_at) continue;
      trial.ended = news = true;
      freed_at_.push_back(now);
    }
    if (news && connection_.send(encode_message(status()))) sent_at_ = now;
  }

 private:
  struct Trial {
    WorkerId worker;
    Seconds ends_at{};
    bool ended = false;
    std::int64_t acknowledged = 0;
  };

  const Status& status() {
    ++status_.version;
    status_.free = status_.inventory.capacity;
    status_.held.clear();
    for (const Trial& trial : trials_) {
      HeldWorker& held = status_.held.emplace_back(HeldWorker{trial.worker});
      held.first = trial.acknowledged > 0 ? 2 : 1;
      if (held.first == 1) held.records.emplace_back(WorkerStarted{});
      if (!trial.ended) {
        static_cast<void>(take(status_.free, {}));
        continue;
      }
      // It claims a long time, so that the broker refills slots rather than queueing ahead.
      held.records.emplace_back(WorkerReported{{Step{1}, {{"loss", 1}}}});
      held.records.emplace_back(WorkerEnded{.seconds = Seconds{1}});
    }
    return status_;
  }

  io::Connection connection_;
  Seconds length_;
  Status status_;
  std::vector<Trial> trials_;
  std::deque<Seconds> freed_at_;
  Seconds sent_at_{};
  Seconds looked_at_{};
};

void run(const std::string& address, std::int64_t count, std::size_t slots, Seconds length) {
  const io::Signals signals = *io::Signals::watch();
  std::vector<FakeAgent> agents;
  agents.reserve(static_cast<std::size_t>(count));
  for (std::int64_t index = 0; index < count; ++index) {
    agents.emplace_back(*io::Connection::open(address, {}), slots, length);
  }
  std::vector<double> refills;
  const Seconds warm_at = io::monotonic_time() + kWarmUp;
  while (!signals.take()) {
    if (io::monotonic_time() < warm_at) refills.clear();
    io::poll({}, kTick);
    for (FakeAgent& agent : agents) {
      const Seconds now = io::monotonic_time();
      agent.receive(now, refills);
      agent.advance(now);
    }
  }
  std::ranges::sort(refills);
  const auto quantile = [&](std::size_t percent) {
    return refills.empty() ? Value() : Value(1000 * refills[refills.size() * percent / 100]);
  };
  std::cout << to_json(Map{{"median_ms", quantile(50)}, {"p99_ms", quantile(99)}}) << '\n';
}

}  // namespace
}  // namespace tunemq

int main(int argc, char** argv) {
  if (argc != 5) {
    std::cerr << "usage: bench_agents ADDRESS AGENTS SLOTS TRIAL_MILLISECONDS\n";
    return 2;
  }
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const auto number = [&](int index) { return tunemq::parse_integer(argv[index]).value_or(0); };
  tunemq::run(argv[1], number(2), static_cast<std::size_t>(number(3)),
              std::chrono::milliseconds(number(4)));
}
