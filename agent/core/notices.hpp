/// Holds a worker's notices until a record can carry them to the broker.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// Keeps the first notice of each kind. A trial can write notices itself, so their number and
/// their size are bounded, and their text is made printable.
class PendingNotices {
 public:
  static constexpr std::size_t kMaxKinds = 16;

  void add(const Notice& notice);
  /// Removes those that were added since the last call, in the form that a record holds them.
  [[nodiscard]] std::optional<std::vector<Notice>> take();

 private:
  std::set<std::string> kinds_;
  std::vector<Notice> pending_;
};

}  // namespace tunemq::agent
