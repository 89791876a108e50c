#pragma once

#include <cstdint>
#include <string>

namespace tunemq::broker {

inline constexpr std::int64_t kMiB = std::int64_t{1} << 20U;

/// Bytes in which a chunk out of place shows: numbers that count up, with zero bytes between.
inline std::string pattern(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += std::to_string(bytes.size()) + std::string(1000, '\0');
  bytes.resize(size);
  return bytes;
}

}  // namespace tunemq::broker
