#include "io/files/hash.hpp"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <span>

#include "io/files/fd.hpp"

namespace tunemq::io {
namespace {

std::string to_hex(std::span<const unsigned char> bytes) {
  std::string text(2 * bytes.size(), '\0');
  ::sodium_bin2hex(text.data(), text.size() + 1, bytes.data(), bytes.size());
  return text;
}

void fill_randomly(void* bytes, std::size_t size) {
  static const bool kReady = ::sodium_init() >= 0;
  ensure(kReady, "libsodium finds a source of randomness");
  ::randombytes_buf(bytes, size);
}

}  // namespace

struct Sha256::State {
  crypto_hash_sha256_state sodium;
};

Sha256::Sha256() : state_(std::make_unique<State>()) { ::crypto_hash_sha256_init(&state_->sodium); }
Sha256::Sha256(Sha256&& other) noexcept = default;
Sha256& Sha256::operator=(Sha256&& other) noexcept = default;
Sha256::~Sha256() = default;

void Sha256::add(std::string_view bytes) {
  ::crypto_hash_sha256_update(&state_->sodium, reinterpret_cast<const unsigned char*>(bytes.data()),
                              bytes.size());
}

std::string Sha256::digest() const {
  crypto_hash_sha256_state copy = state_->sodium;
  std::array<unsigned char, crypto_hash_sha256_BYTES> bytes{};
  ::crypto_hash_sha256_final(&copy, bytes.data());
  return to_hex(bytes);
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.digest();
}

Result<std::string> sha256_of_file(const std::string& path) {
  const Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return system_failure("cannot read " + path);
  Sha256 hash;
  std::array<char, 65'536> buffer;
  while (true) {
    const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
    if (size == 0) return hash.digest();
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return system_failure("cannot read " + path);
    hash.add({buffer.data(), static_cast<std::size_t>(size)});
  }
}

std::string random_id() {
  std::array<unsigned char, 8> bytes{};
  fill_randomly(bytes.data(), bytes.size());
  return to_hex(bytes);
}

std::int64_t random_seed() {
  std::uint32_t bits = 0;
  fill_randomly(&bits, sizeof bits);
  return bits >> 1U;
}

}  // namespace tunemq::io
