/// Reads requests from one socket and writes the responses. Only its .cpp file includes
/// Boost.Beast, which is slow to compile.
#pragma once

#include <functional>

#include "gateway/http/messages.hpp"

namespace tunemq::gateway {

/// Called from many threads at once. It may block, and must not throw.
using Handler = std::function<Response(const Request&)>;

/// Answers requests on a non-blocking socket until its peer leaves or stalls, or until `stop`
/// becomes readable.
void serve_connection(int socket, int stop, const Handler& handler);

}  // namespace tunemq::gateway
