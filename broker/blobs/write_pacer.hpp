/// Spaces out the writes to one object, since some stores, such as Cloudflare's R2, take only one a
/// second.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "schemas/base/units.hpp"

namespace tunemq::broker {

/// Any thread may call it.
class WritePacer {
 public:
  /// Sleeps until a second has passed since the last turn for this object.
  void wait_for_turn(const std::string& object);
  /// Takes a turn only if it needs no waiting.
  [[nodiscard]] bool try_take_turn(const std::string& object);

 private:
  void forget_turns_before(Seconds now);

  std::mutex mutex_;
  std::map<std::string, Seconds> next_turns_;  ///< Only of objects that would have to wait.
};

}  // namespace tunemq::broker
