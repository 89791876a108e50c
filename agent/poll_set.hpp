#pragma once

#include <algorithm>
#include <vector>

#include "io/net/socket.hpp"

namespace tunemq::agent {

/// The descriptors that one turn of the loop waits for. Each is read once a turn, so that a trial
/// that floods its output cannot starve the others.
class PollSet {
 public:
  void clear() { items_.clear(); }
  void add(io::Pollable item) { items_.push_back(item); }
  /// Does nothing for one that is negative.
  void add(int fd) {
    if (fd >= 0) add({.fd = fd});
  }

  void wait(Seconds timeout) {
    io::poll(items_, timeout);
    std::erase_if(items_, [](const io::Pollable& item) { return !item.readable; });
  }

  /// Whether `fd` was readable, the first time that this is asked.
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
};

}  // namespace tunemq::agent
