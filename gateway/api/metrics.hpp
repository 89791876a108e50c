/// Builds the text that /metrics serves to Prometheus.
#pragma once

#include <string>

#include "tunemq/client.hpp"

namespace tunemq::gateway {

/// The broker's state in Prometheus's text format. With no broker, only `tunemq_broker_up 0`.
[[nodiscard]] std::string prometheus_metrics(const Client& client);

}  // namespace tunemq::gateway
