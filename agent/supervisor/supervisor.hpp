/// The main loop of the tunemq-supervisor program. It runs an agent's launches one at a time, and
/// reports a launch as exited only when every one of its processes is gone.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/supervisor/channel.hpp"
#include "agent/supervisor/fork_server.hpp"
#include "agent/supervisor/process_tree.hpp"

namespace tunemq::supervisor {

/// The calling process must have one thread and be a subreaper, which means that the kernel makes
/// it the parent of any orphan among its descendants.
class Supervisor {
 public:
  /// `child_signals` is a signalfd for SIGCHLD.
  Supervisor(Channel agent, io::Fd child_signals)
      : agent_(std::move(agent)), child_signals_(std::move(child_signals)) {}

  /// Returns once the agent has closed its channel and every process is gone.
  void serve();

 private:
  /// The moves between states are these:
  ///
  ///     idle        -> running       a LaunchRequest arrives
  ///     running     -> lingering     the main process exits
  ///     running     -> terminating   an EndRequest arrives, or the agent goes away
  ///     lingering   -> terminating   the same, or the deadline passes
  ///     terminating -> killing       the deadline passes; another EndRequest may bring it forward
  ///     any other   -> idle          no process of the launch is left, and `Exited` is sent
  enum class State : std::uint8_t {
    idle,         ///< There is no launch. A fork server may be waiting for the next one.
    running,      ///< The launch's main process is alive.
    lingering,    ///< What the main process left behind may still end by itself.
    terminating,  ///< Every process has had SIGTERM, and the grace period is running.
    killing,      ///< Every process gets SIGKILL, again and again.
  };

  /// The process whose exit status becomes the launch's.
  enum class MainProcess : std::uint8_t {
    own_child,     ///< The command, or a fork server that has not forked a process for it.
    server_child,  ///< A fork of the fork server, which is then no part of the launch itself.
    exited,
  };

  /// What is known of the present launch. It means nothing in the state `idle`.
  struct CurrentLaunch {
    LaunchRequest request;
    std::vector<io::Fd> descriptors;  ///< Kept until a process of the trial has them.
    MainProcess main = MainProcess::exited;
    int main_pid = 0;
    Seconds began{};
    Seconds deadline{};  ///< When the state `lingering` or `terminating` ends.
    Exited result;
    Seconds next_measurement{};
    Seconds next_usage_event{};
  };

  /// Returns whether the agent has written, or has closed its channel.
  bool wait_for_events();
  void on_request(Channel::Packet packet);
  void on_launch_request(LaunchRequest request, std::vector<io::Fd> descriptors);
  void on_end_request(const EndRequest& request);
  void on_main_exit(int status);
  void on_launch_failure(const Failure& failure);
  void on_fork_refused(const std::string& reason);

  void start_command();
  void start_in_fork_server();
  void read_fork_server_replies();
  /// Collects the children that have exited, and says whether any child is left.
  bool reap_children();
  /// Makes the moves that follow from exits and from the clock.
  void advance();
  void measure_usage(Seconds now);
  void signal_tree(int number) const;
  /// The processes of the present launch.
  [[nodiscard]] std::vector<Process> tree() const;
  [[nodiscard]] Descriptors trial_descriptors() const;
  void send(const Event& event) const;

  Channel agent_;
  io::Fd child_signals_;
  std::optional<ForkServer> server_;
  State state_ = State::idle;
  CurrentLaunch launch_;
};

}  // namespace tunemq::supervisor
