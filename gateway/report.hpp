/// Builds the HTML file that `tunemq report` writes.
#pragma once

#include <string>

#include "tunemq/client.hpp"

namespace tunemq::gateway {

/// The dashboard and one experiment's data, as one HTML page of under 10 MB that loads nothing.
[[nodiscard]] std::string make_report(const Client& client, const Experiment& experiment);

}  // namespace tunemq::gateway
