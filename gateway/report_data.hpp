/// Collects what a report holds of an experiment, within a limit on its size.
#pragma once

#include <cstddef>
#include <string>

#include "tunemq/client.hpp"

namespace tunemq::gateway {

/// All that the pages show, under the keys that gateway/web/data/source.js reads, as JSON that can
/// stand in a script element. It is at most `max_bytes` long, and says what it left out for that.
[[nodiscard]] std::string report_json(const Client& client, const Experiment& experiment,
                                      std::size_t max_bytes);

}  // namespace tunemq::gateway
