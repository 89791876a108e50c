/// The store of a broker that was given no Redis: a server that it starts in its state folder.
#pragma once

#include <optional>
#include <string>

#include "broker/redis/address.hpp"
#include "broker/redis/disk_reserve.hpp"
#include "io/files/state_folder.hpp"
#include "io/process/process.hpp"

namespace tunemq::broker {

/// A Valkey or Redis server of our own. It listens on a Unix socket only, and syncs every write to
/// the state folder. It is killed if the thread that started it ends.
class PrivateRedis {
 public:
  explicit PrivateRedis(io::StateFolder folder) : folder_(std::move(folder)) {}
  PrivateRedis(const PrivateRedis&) = delete;
  PrivateRedis& operator=(const PrivateRedis&) = delete;
  /// Gives a rewrite that makes room some seconds to finish.
  ~PrivateRedis();

  /// Starts a server unless one is running, and waits until it has loaded its data. Of the servers
  /// that are installed, it takes the best one that can open the folder.
  Result<> ensure_running();
  [[nodiscard]] RedisAddress address() const;

  /// Looks after the room on its disk. It does not wait, and is to be called about once a second.
  void maintain();
  /// Says that the append-only file holds data that was deleted.
  void note_deletion() { holds_deleted_data_ = true; }
  /// The disk has room for little more than requests to delete.
  [[nodiscard]] bool is_out_of_room() const { return reserve_.is_needed(); }

 private:
  Result<> start_server(const std::string& program);
  Result<> spawn_server(const std::string& program);
  /// Has the running server rewrite its files in the form that every server reads.
  Result<> convert_snapshot();
  [[nodiscard]] bool is_rewriting() const;
  [[nodiscard]] std::string log_path() const { return folder_.redis() + "/redis.log"; }
  [[nodiscard]] std::string read_log() const;

  io::StateFolder folder_;
  DiskReserve reserve_{folder_};
  std::optional<io::Child> server_;
  bool holds_deleted_data_ = false;
  bool making_room_ = false;  ///< A rewrite that `maintain` started may be under way.
};

}  // namespace tunemq::broker
