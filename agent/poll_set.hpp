/// The descriptors that one turn of the agent's loop waits for.
#pragma once

#include <algorithm>
#include <vector>

#include "io/net/socket.hpp"

namespace tunemq::agent {

/// Each is read once in a turn, so that a trial that floods its output cannot starve the others.
class PollSet {
 public:
  void clear() {
    items_.clear();
    longest_wait_ = Seconds::max();
  }
  void add(io::Pollable item) { items_.push_back(item); }
  /// A negative descriptor is ignored.
  void add(int fd) {
    if (fd >= 0) add({.fd = fd});
  }

  /// Makes the next wait() last no longer than this.
  void wake_after(Seconds time) { longest_wait_ = std::min(longest_wait_, time); }

  void wait(Seconds timeout) {
    io::poll(items_, std::min(timeout, longest_wait_));
    std::erase_if(items_, [](const io::Pollable& item) { return !item.readable; });
  }

  /// Whether `fd` was readable. Asked again before the next wait(), it says no.
  bool take(int fd) {
    return fd >= 0 &&
           std::erase_if(items_, [fd](const io::Pollable& item) { return item.fd == fd; }) > 0;
  }

  /// Whether a ZeroMQ socket had a message.
  [[nodiscard]] bool has_message() const {
    return std::ranges::any_of(items_,
                               [](const io::Pollable& item) { return item.socket != nullptr; });
  }

 private:
  std::vector<io::Pollable> items_;
  Seconds longest_wait_ = Seconds::max();
};

}  // namespace tunemq::agent
