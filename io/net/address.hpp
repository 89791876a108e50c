/// Socket addresses, as people type them and as ZeroMQ takes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::io {

/// `tcp://HOST:PORT` or `ipc://PATH`.
struct Address {
  std::string host;  ///< A name, an IP address without brackets, or `*` for every interface.
  int port = 0;      ///< 0, written `*`, asks for any free port.
  std::string path;  ///< Of a Unix socket; the others are then unused.

  [[nodiscard]] bool is_unix() const { return !path.empty(); }
  [[nodiscard]] std::string text() const;
};

/// Also takes `HOST:PORT`, as TCP.
Result<Address> parse_address(std::string_view text);

/// Checks a list of addresses to connect to, such as `a:7700, tcp://b:7700`, and writes each in
/// full. The list is never empty.
Result<std::vector<std::string>> split_addresses(std::string_view list);

/// The name of this machine.
[[nodiscard]] std::string host_name();

}  // namespace tunemq::io
