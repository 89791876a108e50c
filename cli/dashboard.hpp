/// Runs the gateway inside a command, for `ui` and `run --ui`.
#pragma once

#include <atomic>

#include "cli/arguments/broker_arguments.hpp"
#include "gateway/gateway.hpp"

namespace tunemq::cli {

/// Serves the dashboard for as long as this object lives. It has its own connection to the broker.
class Dashboard {
 public:
  Dashboard(const BrokerArguments& broker, gateway::GatewayOptions options)
      : connection_(broker.connect(
            {.patience = kPatience, .cancelled = [this] { return stopping_.load(); }})),
        gateway_(connection_.client, std::move(options)) {}
  Dashboard(const Dashboard&) = delete;
  Dashboard& operator=(const Dashboard&) = delete;
  ~Dashboard() { stopping_ = true; }

  [[nodiscard]] const std::string& url() const { return gateway_.url(); }

 private:
  /// After this long, a page says that the broker does not answer. It is less than the 10 s for
  /// which Prometheus waits by default.
  static constexpr Seconds kPatience{5};

  std::atomic<bool> stopping_ = false;
  BrokerConnection connection_;
  gateway::Gateway gateway_;
};

}  // namespace tunemq::cli
