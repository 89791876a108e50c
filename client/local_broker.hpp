#pragma once

#include <string>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"

namespace tunemq {

/// A hold on the broker of a state folder. It joins the broker that is live there, or starts one,
/// with a private Redis. A broker started so lives for as long as anyone holds it, however the
/// holders end; the last to let go waits until it and its Redis are gone.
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
  io::Fd hold_;
};

}  // namespace tunemq
