/// Decides whether a request may be served, by its Host header, its method and its token.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/http.hpp"

namespace tunemq::gateway {

struct Access {
  /// Names that Host may hold, beside `localhost` and any IP address. A page of another site can
  /// point a name of its own at this server, but it cannot make the browser send one of these.
  std::vector<std::string> hosts;
  std::optional<std::string> token;
  /// Cookies are shared between the ports of a host, so each server needs a name of its own.
  std::string cookie;

  /// Returns nothing if the request may go on to the routes. Otherwise it returns a refusal, or the
  /// redirect that trades a token in the URL for a cookie.
  [[nodiscard]] std::optional<Response> intercept(const Request& request) const;
};

}  // namespace tunemq::gateway
