/// The keys that a broker admits, as its folder of clients lists them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "io/net/keys.hpp"

namespace tunemq::io {

class KeyRing {
 public:
  /// It is empty until it is refreshed.
  explicit KeyRing(std::string folder) : folder_(std::move(folder)) {}

  /// Reads the files that are new or have changed, and returns the faults that are new. A file with
  /// a fault admits nobody. If the folder is there but cannot be listed, all stays as it was.
  [[nodiscard]] std::vector<std::string> refresh();

  [[nodiscard]] bool empty() const { return callers_.empty(); }
  /// As of the last refresh.
  [[nodiscard]] std::optional<Caller> find(const std::string& public_key) const;
  /// Whether a refresh would change nothing about this key, which it has.
  [[nodiscard]] bool is_current(const std::string& public_key) const;

 private:
  /// A file's inode, size and time of change.
  using Version = std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t>;
  struct File {
    Version version;
    Result<Admission> admission;
  };

  [[nodiscard]] std::string path_of(const std::string& client) const;
  [[nodiscard]] Version version_of(const std::string& client) const;
  [[nodiscard]] Result<std::vector<std::string>> list_clients() const;

  std::string folder_;
  std::map<std::string, File> files_;      ///< By the client's name.
  std::map<std::string, Caller> callers_;  ///< By public key.
  std::vector<std::string> faults_;
};

}  // namespace tunemq::io
