/// Keeps a little room on the private server's disk. Redis exits when it cannot write, and even
/// taking the lease or deleting an experiment is a write.
#pragma once

#include <cstdint>
#include <string>

#include "io/files/state_folder.hpp"

namespace tunemq::broker {

/// The room is held by a file. On a full disk it is handed to the server's append-only file a slice
/// at a time, as blocks past that file's end, where no other program can take it.
class DiskReserve {
 public:
  explicit DiskReserve(const io::StateFolder& folder)
      : server_folder_(folder.redis()), path_(folder.path() + "/run/reserve") {}

  /// Fills the reserve if there is room, and else draws on it as needed.
  void update();
  /// Frees all of it, for a rewrite of the append-only file.
  void release() const;
  /// As of the last update: the reserve is about all that is left.
  [[nodiscard]] bool is_needed() const { return needed_; }

 private:
  [[nodiscard]] bool secure_next_slice() const;

  std::string server_folder_;
  std::string path_;
  bool needed_ = false;
};

}  // namespace tunemq::broker
