/// The two clocks, as Seconds.
#pragma once

#include <chrono>

#include "schemas/base/units.hpp"

namespace tunemq::io {

/// For deadlines. It never jumps, and means nothing to another process.
[[nodiscard]] inline Seconds monotonic_time() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// For records.
[[nodiscard]] inline Seconds unix_time() {
  return std::chrono::system_clock::now().time_since_epoch();
}

}  // namespace tunemq::io
