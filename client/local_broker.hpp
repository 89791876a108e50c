/// Keeps the broker of a state folder running, for commands that are given no broker's address.
#pragma once

#include <string>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"

namespace tunemq {

/// Joins the broker that is running in the folder, or starts one with a private Redis. Each user
/// holds a shared file lock, and such a broker exits once no lock is left, even if its users were
/// killed. The last user's destructor waits until the broker and its Redis are gone.
class LocalBroker {
 public:
  /// `program` is the tunemq executable. Unless `create`, a folder with no state is `not_found`.
  static Result<LocalBroker> open(const std::string& folder, const std::string& program,
                                  bool create);
  LocalBroker(LocalBroker&& other) noexcept = default;
  LocalBroker& operator=(LocalBroker&&) = delete;
  ~LocalBroker();

  /// An `ipc://` address, which needs no keys.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  LocalBroker() = default;

  std::string folder_;
  std::string address_;
  io::Fd users_lock_;
};

}  // namespace tunemq
