/// Recognises a private store that not every server can open.
///
/// A server's append-only file begins with a snapshot, which by default is in a binary format (RDB)
/// that differs between Redis 7, Redis 8 and Valkey. PrivateRedis has it written as plain commands,
/// which all of them read. tunemq 0.1.0 did not, so its folders need converting.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tunemq::broker {

struct BinarySnapshot {
  std::string file_name;
  std::string product;  ///< "Redis" or "Valkey", whichever wrote it.
  std::string version;  ///< The product's version, such as "8.8.0".

  /// Whether the log of a server that failed to start shows that it does not know this format.
  [[nodiscard]] bool was_refused_in(std::string_view log) const;
};

/// The binary snapshot that the store in `server_folder` begins with, if it has one.
[[nodiscard]] std::optional<BinarySnapshot> find_binary_snapshot(const std::string& server_folder);

}  // namespace tunemq::broker
