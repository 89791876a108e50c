/// The routes below /api/experiments/NAME, but for its stream of events.
#pragma once

#include "gateway/api/paths.hpp"
#include "gateway/http/messages.hpp"
#include "tunemq/client.hpp"

namespace tunemq::gateway {

/// `rest` is the part of the path that follows the name. Throws as the client library does.
[[nodiscard]] Response read_experiment(const Request& request, const Experiment& experiment,
                                       Path rest);

}  // namespace tunemq::gateway
