/// Maps the path of a request to the code that answers it. docs/http-api.md describes each route.
#pragma once

#include "gateway/api/shared_calls.hpp"
#include "gateway/api/streams.hpp"
#include "gateway/http/messages.hpp"
#include "tunemq/client.hpp"

namespace tunemq::gateway {

class Routes {
 public:
  explicit Routes(const Client& client) : client_(client), streams_(client) {}

  /// Any number of threads may call this at once. A failure becomes an error response.
  /// /healthz says less to a request that is not `authorised`.
  Response answer(const Request& request, bool authorised);

 private:
  Response route(const Request& request, bool authorised);

  Client client_;
  Streams streams_;
  SharedCalls<Response> reads_;
};

}  // namespace tunemq::gateway
