/// Keeps a state folder's broker running for as long as a command needs it.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "client/local_broker.hpp"
#include "schemas/base/units.hpp"

namespace tunemq::cli {

/// Nobody else restarts a folder's broker when it dies, so each command that uses it does. Any
/// thread may call the methods, which throw as the client library does.
class FolderBroker {
 public:
  /// With `create`, a missing folder is made.
  FolderBroker(std::string folder, bool create);

  [[nodiscard]] const std::string& address() const { return hold_.address(); }

  /// Notes whether a call has lost the broker or has it back.
  void on_connection(bool connected);
  /// While a call has lost the broker: if it is dead, says so and starts another. Throws once
  /// brokers keep dying.
  void restart_if_dead();
  /// Tells it that trials are getting done, so that earlier deaths no longer count.
  void note_progress();

 private:
  std::string folder_;
  LocalBroker hold_;
  std::mutex mutex_;
  bool connected_ = true;
  std::vector<Seconds> death_times_;  ///< The recent ones.
};

}  // namespace tunemq::cli
