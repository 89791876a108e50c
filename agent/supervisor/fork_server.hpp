/// The supervisor's side of agent/python/tunemq_fork_server.py, which documents the messages.
#pragma once

#include <optional>
#include <string>

#include "agent/supervisor/channel.hpp"
#include "agent/supervisor/spawn.hpp"

namespace tunemq::supervisor {

class ForkServer {
 public:
  struct Reply {
    enum class Kind : std::uint8_t { ready, forked, exited, refused };
    Kind kind = Kind::refused;
    int pid = 0;
    int status = 0;
    Seconds cpu{};  ///< Of the trial that exited.
    std::int64_t peak_memory = 0;
    std::string reason;  ///< Why it will not fork.
  };

  /// What it prints while it imports, and its failure to import, belong to the first trial.
  static Result<ForkServer> start(const LaunchRequest& launch, Descriptors descriptors);

  Result<> request(const ProcessCommand& command, const Descriptors& descriptors) const;
  [[nodiscard]] std::optional<Reply> receive();

  [[nodiscard]] int pid() const { return pid_; }
  /// Negative once the server has closed its end.
  [[nodiscard]] int fd() const { return channel_.closed() ? -1 : channel_.fd(); }

 private:
  ForkServer(int pid, Channel channel) : pid_(pid), channel_(std::move(channel)) {}

  int pid_;
  Channel channel_;
};

}  // namespace tunemq::supervisor
