/// SHA-256, as 64 lower-case hex digits, and randomness from the operating system.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "schemas/base/result.hpp"

namespace tunemq::io {

class Sha256 {
 public:
  Sha256();
  Sha256(Sha256&& other) noexcept;
  Sha256& operator=(Sha256&& other) noexcept;
  ~Sha256();

  void add(std::string_view bytes);
  /// Of all that was added so far.
  [[nodiscard]] std::string digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

[[nodiscard]] std::string sha256(std::string_view bytes);
Result<std::string> sha256_of_file(const std::string& path);

/// 16 hex digits.
[[nodiscard]] std::string random_id();
/// From 0 to 2^31 - 1, which every library takes as a seed.
[[nodiscard]] std::int64_t random_seed();

}  // namespace tunemq::io
