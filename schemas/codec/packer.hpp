/// The low-level MessagePack writer, on which codec.hpp and msgpack.hpp are built.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../base/value.hpp"

namespace tunemq {

/// Writes MessagePack, one item after another. Every float is a float64, so `1.0` stays a float.
class Packer {
 public:
  Packer();

  void null();
  void flag(bool value);
  void integer(std::int64_t value);
  void real(double value);
  void text(std::string_view value);
  void bytes(std::string_view value);
  void tree(const Value& value);
  void tree(const Map& value);

  /// The next `size` items are a list's.
  void list(std::size_t size);
  /// Starts a map whose size is not known yet. Pass the result to `close_map`.
  [[nodiscard]] std::size_t open_map();
  void close_map(std::size_t start, std::size_t size);

  [[nodiscard]] std::string finish() &&;

 private:
  class Output;

  std::string buffer_;  ///< Longer than what is written, so that few writes need to grow it.
  std::size_t size_ = 0;
};

}  // namespace tunemq
