#include "schemas/codec/packer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <msgpack/pack.hpp>

namespace tunemq {
namespace {

constexpr std::size_t kFirstBuffer = 256;
constexpr char kFloat64Marker = '\xcb';

}  // namespace

/// The stream that the library's packer writes to.
class Packer::Output {
 public:
  explicit Output(Packer& packer) : buffer_(packer.buffer_), size_(packer.size_) {}

  [[gnu::always_inline]] void write(const char* data, std::size_t size) {
    if (size > buffer_.size() - size_) grow(size);
    std::copy_n(data, size, buffer_.data() + size_);
    size_ += size;
  }

  msgpack::packer<Output>* operator->() { return &library_; }

 private:
  /// Out of line, so that `write` is small enough to be inlined.
  [[gnu::noinline]] void grow(std::size_t size) {
    buffer_.resize(size_ + size + std::max(size_, kFirstBuffer));
  }

  std::string& buffer_;
  std::size_t& size_;
  msgpack::packer<Output> library_{*this};
};

Packer::Packer() : buffer_(kFirstBuffer, '\0') {}

void Packer::null() { Output(*this)->pack_nil(); }
void Packer::integer(std::int64_t value) { Output(*this)->pack_int64(value); }
void Packer::list(std::size_t size) { Output(*this)->pack_array(static_cast<std::uint32_t>(size)); }

void Packer::flag(bool value) {
  Output output{*this};
  value ? output->pack_true() : output->pack_false();
}

void Packer::real(double value) {
  // The library's pack_double writes a whole number as an integer.
  std::array<char, 9> encoded{kFloat64Marker};
  auto bits = std::bit_cast<std::uint64_t>(value);
  for (std::size_t index = 8; index > 0; --index, bits >>= 8U) {
    encoded[index] = static_cast<char>(bits);
  }
  Output(*this).write(encoded.data(), encoded.size());
}

void Packer::text(std::string_view value) {
  const auto size = static_cast<std::uint32_t>(value.size());
  Output(*this)->pack_str(size).pack_str_body(value.begin(), size);
}

void Packer::bytes(std::string_view value) {
  const auto size = static_cast<std::uint32_t>(value.size());
  Output(*this)->pack_bin(size).pack_bin_body(value.begin(), size);
}

void Packer::tree(const Value& value) {
  if (const auto* words = value.get_if<std::string>()) {
    text(*words);
  } else if (const auto* whole = value.get_if<std::int64_t>()) {
    integer(*whole);
  } else if (const auto* number = value.get_if<double>()) {
    real(*number);
  } else if (const auto* map = value.get_if<Map>()) {
    tree(*map);
  } else if (const auto* items = value.get_if<List>()) {
    list(items->size());
    for (const Value& item : *items) tree(item);
  } else if (const auto* raw = value.get_if<Bytes>()) {
    bytes(raw->data);
  } else if (const auto* truth = value.get_if<bool>()) {
    flag(*truth);
  } else {
    null();
  }
}

void Packer::tree(const Map& value) {
  Output(*this)->pack_map(static_cast<std::uint32_t>(value.size()));
  for (const auto& [key, item] : value) {
    text(key);
    tree(item);
  }
}

std::size_t Packer::open_map() {
  Output(*this)->pack_map(0);
  return size_ - 1;
}

void Packer::close_map(std::size_t start, std::size_t size) {
  // open_map wrote a one-byte placeholder. The real header, which may be longer, is packed at the
  // end of the buffer and then moved there.
  const std::size_t end = size_;
  Output(*this)->pack_map(static_cast<std::uint32_t>(size));
  std::array<char, 5> header{};
  const std::size_t length = size_ - end;
  std::copy_n(&buffer_[end], length, header.begin());
  if (length > 1) std::memmove(&buffer_[start + length], &buffer_[start + 1], end - start - 1);
  std::copy_n(header.begin(), length, &buffer_[start]);
  --size_;
}

std::string Packer::finish() && {
  buffer_.resize(size_);
  return std::move(buffer_);
}

}  // namespace tunemq
