/// Watches how full the broker's disks and its Redis are. It has a thread of its own, since either
/// may take long to answer.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "broker/redis/server_checks.hpp"

namespace tunemq::broker {

class HealthWatch {
 public:
  /// Makes the first check before it returns. `folders` are those in which the broker stores.
  HealthWatch(const RedisAddress& redis, std::vector<std::string> folders);

  [[nodiscard]] Health latest() const;

 private:
  void check();
  void keep_checking(const std::stop_token& stop);

  MemoryCheck memory_;
  std::vector<std::string> folders_;

  mutable std::mutex mutex_;
  std::condition_variable_any stopped_;
  Health latest_;

  std::jthread thread_;
};

}  // namespace tunemq::broker
