#pragma once

#include <optional>

#include "broker/redis/address.hpp"
#include "io/files/state_folder.hpp"
#include "io/process/process.hpp"

namespace tunemq::broker {

/// A redis-server of our own, on a Unix socket, that syncs every write to its state folder.
/// It is killed if the thread that started it dies.
class PrivateRedis {
 public:
  explicit PrivateRedis(io::StateFolder folder) : folder_(std::move(folder)) {}
  PrivateRedis(const PrivateRedis&) = delete;
  PrivateRedis& operator=(const PrivateRedis&) = delete;
  ~PrivateRedis();

  /// Starts it unless it is running, and waits until it has loaded its data.
  Result<> ensure_running();
  [[nodiscard]] RedisAddress address() const;

 private:
  Result<> spawn();
  [[nodiscard]] Failure explain_exit(const io::ExitStatus& status) const;
  [[nodiscard]] std::string log_path() const { return folder_.redis() + "/redis.log"; }

  io::StateFolder folder_;
  std::optional<io::Child> server_;
};

}  // namespace tunemq::broker
