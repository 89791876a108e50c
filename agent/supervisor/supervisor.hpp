#pragma once

#include <optional>
#include <vector>

#include "agent/supervisor/channel.hpp"
#include "agent/supervisor/fork_server.hpp"
#include "agent/supervisor/process_tree.hpp"

namespace tunemq::supervisor {

/// Runs an agent's launches in turn, and leaves no process of one alive when it reports its end.
/// The process must be a subreaper with one thread.
class Supervisor {
 public:
  /// `child_signals` is a signalfd for SIGCHLD.
  Supervisor(Channel agent, io::Fd child_signals)
      : agent_(std::move(agent)), child_signals_(std::move(child_signals)) {}

  /// Returns once the agent is gone, and every process with it.
  void serve();

 private:
  /// One launch, until its `Exited` is sent.
  struct Run {
    LaunchRequest launch;
    std::vector<io::Fd> descriptors;  ///< Kept until a process of the trial has them.
    int first = 0;                    ///< The pid of its first process, until that ends.
    bool forked = false;              ///< The fork server started it, and is no part of it.
    bool ended = false;               ///< Its first process has.
    Exited result;
    Seconds next_sample{};
    Seconds next_usage{};
    std::optional<Seconds> terminate_at;
    std::optional<Seconds> kill_at;
  };

  void wait();
  void obey(Channel::Packet packet);
  void begin(LaunchRequest launch, std::vector<io::Fd> descriptors);
  void start(bool warm);
  void end(const EndRequest& request);
  void hear_fork_server();
  /// Whether any child is left.
  bool reap();
  void note_first_exit(int status);
  void advance();
  void sample(Seconds now);
  void signal_tree(int number) const;
  [[nodiscard]] std::vector<Process> tree() const;
  void tell(const Event& event) const;

  Channel agent_;
  io::Fd child_signals_;
  std::optional<ForkServer> server_;
  std::optional<Run> run_;
};

}  // namespace tunemq::supervisor
