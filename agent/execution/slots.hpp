#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "agent/supervisor/channel.hpp"
#include "agent/workspace/home.hpp"
#include "io/process/process.hpp"

namespace tunemq::agent {

/// What a supervisor keeps between trials.
struct Warmth {
  std::string key;             ///< Names its fork server. Empty if it has none.
  bool holds_devices = false;  ///< Trials ran in the server itself, so it may have device memory.
};

/// One supervisor process.
struct Slot {
  io::Child process;
  supervisor::Channel channel;
  std::string stack_file;
  Warmth warmth;
  Seconds idle_since{};
};

/// Starts supervisors, and keeps idle ones for the next trial. The agent is a subreaper too, so
/// the tree of a supervisor that was killed falls to it, and is ended here.
class Slots {
 public:
  /// Fails if tunemq-supervisor is not beside this program.
  static Result<Slots> open(const Home& home, std::size_t most_idle);
  Slots(Slots&& other) noexcept = default;
  Slots& operator=(Slots&&) = delete;
  /// Waits until every process is gone.
  ~Slots();

  /// An idle one with the same key, else a new one.
  Result<Slot> take(const Warmth& warmth);
  /// Its tree is gone.
  void give_back(Slot slot, Seconds now);
  /// Closes its channel, on which it ends whatever it runs, and exits.
  void retire(Slot slot);
  /// Retires those that may hold devices, but for one key. True once they are gone.
  bool vacate_devices(const std::string& except_key);
  /// Kills what no supervisor watches. True once nothing of the kind is left.
  bool sweep();
  void advance(Seconds now);

 private:
  struct Retired {
    io::Child process;
    Seconds deadline;
    bool holds_devices = false;
  };

  Slots(const Home& home, std::string program, std::size_t most_idle)
      : home_(&home), program_(std::move(program)), most_idle_(most_idle) {}
  void retire_idle(const std::function<bool(const Slot&)>& chosen);

  const Home* home_;
  std::string program_;
  std::size_t most_idle_;
  std::int64_t started_ = 0;
  std::list<Slot> idle_;  ///< The most recently used first.
  std::list<Retired> retired_;
  std::vector<int> pids_;  ///< Of all supervisors that are not yet reaped.
  bool orphans_ = false;   ///< A supervisor was killed, and its tree may be left.
};

}  // namespace tunemq::agent
