/// What each role may do on the blob socket.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "schemas/base/result.hpp"
#include "schemas/messages/fleet_records.hpp"

namespace tunemq::broker {

enum class BlobAction : std::uint8_t { read_blob, read_log, write };

/// The owner of each experiment, by the prefix of its keys. The name is empty if it has none.
using BlobOwners = std::map<std::string, std::string, std::less<>>;

/// Any thread may call it.
class BlobRights {
 public:
  /// Only a broker that leads knows them.
  void set_owners(std::optional<BlobOwners> owners);
  Result<> check(const Caller& caller, BlobAction action, std::string_view key) const;

 private:
  Result<> check_user_may_write(const Caller& user, std::string_view key) const;

  mutable std::mutex mutex_;
  std::optional<BlobOwners> owners_;
};

}  // namespace tunemq::broker
