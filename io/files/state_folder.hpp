/// The layout of a state folder, and the file locks by which its broker and clients find each
/// other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/files/fd.hpp"
#include "io/linux_abi.hpp"
#include "schemas/base/units.hpp"

namespace tunemq::io {

/// A lock on a whole file. It belongs to the descriptor, so the kernel releases it when the last
/// process that has the descriptor ends, however it ends.
enum class Lock : std::uint8_t { shared, exclusive };

/// Gives an empty Fd if the lock is still held by others after `timeout`.
Result<Fd> lock_file(const std::string& path, Lock kind, Seconds timeout);

/// How others hold the file, if they do.
[[nodiscard]] std::optional<Lock> holder_of(const std::string& path);

/// The layout of a broker's `--dir`, which clients on the same machine also use to find it.
class StateFolder {
 public:
  /// Creates what is missing.
  static Result<StateFolder> open(const std::string& path);
  /// Whether a broker has kept a private store at `path`, or is live there.
  [[nodiscard]] static bool has_state(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string redis() const { return path_ + "/redis"; }
  [[nodiscard]] std::string blobs() const { return path_ + "/blobs"; }
  [[nodiscard]] std::string broker_log() const { return path_ + "/run/broker.log"; }

  /// Exclusive, by the live broker.
  [[nodiscard]] std::string broker_lock() const { return path_ + "/run/broker.lock"; }
  /// Exclusive, by the private Redis.
  [[nodiscard]] std::string redis_lock() const { return path_ + "/run/redis.lock"; }
  /// Shared by clients; exclusive by an on-demand broker from when it decides to exit.
  [[nodiscard]] std::string users_lock() const { return path_ + "/run/users.lock"; }
  /// Exclusive, by a client that is starting a broker.
  [[nodiscard]] std::string start_lock() const { return path_ + "/run/start.lock"; }
  /// Exclusive, by an on-demand broker until its process is gone.
  [[nodiscard]] std::string on_demand_lock() const { return path_ + "/run/on-demand.lock"; }

  /// The path of a Unix socket that only this user can reach.
  [[nodiscard]] std::string socket(const std::string& name) const { return sockets_ + name; }

 private:
  std::string path_;
  std::string sockets_;
};

}  // namespace tunemq::io
