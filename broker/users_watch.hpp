/// Tells an on-demand broker when its last user has gone. See client/local_broker.hpp.
#pragma once

#include <string>

#include "io/files/fd.hpp"
#include "io/files/state_folder.hpp"

namespace tunemq::broker {

/// Each user holds a shared lock on a file in the state folder.
class UsersWatch {
 public:
  static Result<UsersWatch> start(const io::StateFolder& folder);

  /// Readable when a user may have gone. It can be -1, and can miss one, so also ask on a timer.
  [[nodiscard]] int fd() const { return closes_.get(); }
  /// Once this is true, new users wait until this process is gone, and then start another.
  [[nodiscard]] bool has_no_users() const;

 private:
  io::Fd closes_;
  int users_ = -1;  ///< Never closed, so that its lock lasts as long as the process.
};

}  // namespace tunemq::broker
