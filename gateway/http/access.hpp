/// Decides whether a request may be served, by its Host header, its method and its token.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/http/messages.hpp"

namespace tunemq::gateway {

struct Access {
  /// The names that the Host header may hold, besides `localhost` and any IP address. This stops
  /// DNS rebinding: another site can point its own name at this server, but the browser then sends
  /// that name.
  std::vector<std::string> hosts;
  std::optional<std::string> token;
  /// The name of the token's cookie. Browsers share cookies between the ports of a host, so each
  /// server needs its own name.
  std::string cookie;

  /// Returns nothing if the request may go on to the routes. Otherwise it returns a refusal, or the
  /// redirect that trades a token in the URL for a cookie.
  [[nodiscard]] std::optional<Response> intercept(const Request& request) const;
  /// Whether the request has the token, or none is needed. Only /healthz is served otherwise.
  [[nodiscard]] bool is_authorised(const Request& request) const;
};

}  // namespace tunemq::gateway
