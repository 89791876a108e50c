/// The HTTP server of `tunemq ui`: the dashboard, the JSON API, streams, metrics and health.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/net/address.hpp"
#include "tunemq/client.hpp"

namespace tunemq::gateway {

inline constexpr int kDefaultPort = 7780;

struct GatewayOptions {
  /// By default kDefaultPort on loopback, or any port there if that one is taken.
  std::optional<io::Address> listen;
  /// What readers must present. If there is none and the address is not loopback, one is made up.
  std::optional<std::string> token;
  /// Host names that it answers to, besides this machine's own. When it listens on every interface,
  /// url() uses the first.
  std::vector<std::string> hosts;
};

class Gateway {
 public:
  /// Serves on threads of its own from now on. Throws as the client library does.
  Gateway(const Client& client, GatewayOptions options);
  /// Waits for all calls to the broker, so make the client's `cancelled` return true first.
  ~Gateway();

  /// What to open in a browser. It holds the token only if that was made up here.
  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  struct Implementation;
  std::unique_ptr<Implementation> implementation_;
  std::string url_;
};

}  // namespace tunemq::gateway
