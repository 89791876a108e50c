/// Load for a broker: many agents on real sockets, whose trials run no process.
///
///     bench_agents ADDRESS AGENTS SLOTS TRIAL_MILLISECONDS
///
/// On SIGTERM it prints, as JSON, how soon freed slots were given new trials.
#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <iostream>

#include "io/clock.hpp"
#include "io/hash.hpp"
#include "io/signals.hpp"
#include "io/socket.hpp"
#include "schemas/agent_messages.hpp"
#include "schemas/json.hpp"
#include "schemas/text.hpp"
#include "schemas/wire.hpp"

namespace tunemq {
namespace {

constexpr Seconds kTick{0.002};

class FakeAgent {
 public:
  FakeAgent(io::Connection connection, std::size_t slots, Seconds length)
      : connection_(std::move(connection)), length_(length) {
    status_.agent = {io::random_id()};
    status_.inventory = {.name = status_.agent.text, .capacity = {Shares(slots, Amount::whole(1))}};
  }

  [[nodiscard]] io::Pollable pollable() const { return connection_.pollable(); }

  void receive(Seconds now, std::vector<double>& refills) {
    while (const auto frame = connection_.receive()) {
      const Assignment assignment = *read_assignment(*open_envelope(*frame));
      for (const Plan& plan : assignment.plans) status_.plans = {plan.id};
      std::erase_if(trials_, [&](const Trial& trial) {
        return std::ranges::count(assignment.workers, trial.worker, &WantedWorker::worker) == 0;
      });
      for (const WantedWorker& wanted : assignment.workers) {
        if (std::ranges::count(trials_, wanted.worker, &Trial::worker) > 0) continue;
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
    if (news && connection_.send(seal(status()))) sent_at_ = now;
  }

 private:
  struct Trial {
    WorkerId worker;
    Seconds ends_at{};
    bool ended = false;
  };

  const Status& status() {
    ++status_.version;
    status_.free = status_.inventory.capacity;
    status_.held.clear();
    for (const Trial& trial : trials_) {
      HeldWorker& held = status_.held.emplace_back(HeldWorker{trial.worker});
      if (!trial.ended) {
        static_cast<void>(take(status_.free, {}));
        continue;
      }
      // It claims a long time, so that the broker refills slots rather than queueing ahead.
      held.records = {WorkerStarted{}, WorkerReported{{Step{1}, {{"loss", 1}}}},
                      WorkerEnded{.seconds = Seconds{1}}};
    }
    return status_;
  }

  io::Connection connection_;
  Seconds length_;
  Status status_;
  std::vector<Trial> trials_;
  std::deque<Seconds> freed_at_;
  Seconds sent_at_{};
};

void run(const std::string& address, std::int64_t count, std::size_t slots, Seconds length) {
  const io::Signals signals = *io::Signals::watch();
  std::vector<FakeAgent> agents;
  std::vector<io::Pollable> sockets;
  sockets.reserve(static_cast<std::size_t>(count));
  for (std::int64_t index = 0; index < count; ++index) {
    sockets.push_back(
        agents.emplace_back(*io::Connection::open(address, {}), slots, length).pollable());
  }
  std::vector<double> refills;
  while (!signals.take()) {
    io::poll({}, kTick);
    io::poll(sockets, Seconds{});
    const Seconds now = io::monotonic_time();
    for (std::size_t index = 0; index < agents.size(); ++index) {
      if (sockets[index].readable) agents[index].receive(now, refills);
      agents[index].advance(now);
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
