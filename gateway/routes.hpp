/// Maps the path of a request to the code that answers it. docs/http-api.md describes each route.
#pragma once

#include "gateway/http.hpp"
#include "gateway/shared_calls.hpp"
#include "gateway/streams.hpp"
#include "tunemq/client.hpp"

namespace tunemq::gateway {

class Routes {
 public:
  explicit Routes(const Client& client) : client_(client), streams_(client) {}

  /// Any number of threads may call this at once. A failure becomes an error response.
  Response answer(const Request& request);

 private:
  Response route(const Request& request);

  Client client_;
  Streams streams_;
  SharedCalls<Response> reads_;
};

}  // namespace tunemq::gateway
