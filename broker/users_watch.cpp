#include "broker/users_watch.hpp"

#include <fcntl.h>
#include <sys/inotify.h>

namespace tunemq::broker {

Result<UsersWatch> UsersWatch::start(const io::StateFolder& folder) {
  auto alive = io::lock_file(folder.on_demand_lock(), io::Lock::exclusive, Seconds{5});
  if (!alive) return alive.failure();
  static_cast<void>(alive->release());  // The kernel releases it, as the process goes.

  UsersWatch watch;
  watch.users_ = ::open(folder.users_lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (watch.users_ < 0) return io::system_failure("cannot open " + folder.users_lock());
  watch.closes_.reset(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  ::inotify_add_watch(watch.closes_.get(), folder.users_lock().c_str(), IN_CLOSE_WRITE);
  return watch;
}

bool UsersWatch::has_no_users() const {
  static_cast<void>(io::read_to_end(closes_.get()));  // Drains it, and fails when it is empty.
  const struct flock exclusive{.l_type = F_WRLCK};
  return ::fcntl(users_, F_OFD_SETLK, &exclusive) == 0;
}

}  // namespace tunemq::broker
