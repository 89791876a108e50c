/// Requests that must look at every trial. Each does so a slice at a time, over several turns.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "broker/core/queries/error_groups.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

class ErrorScan {
 public:
  /// Gives the reply once it has seen the last trial.
  [[nodiscard]] std::optional<request::GetErrors::Reply> advance(const Experiment& experiment,
                                                                 std::int64_t slice);

 private:
  TrialNumber next_ = 0;
  ErrorGrouper groups_;
};

class FrontScan {
 public:
  /// Gives the reply once it has seen the last set.
  [[nodiscard]] std::optional<request::GetFront::Reply> advance(const Experiment& experiment,
                                                                std::int64_t slice);

 private:
  std::int64_t next_ = 0;
  std::vector<std::int64_t> sets_;  ///< The front of those seen so far.
  std::vector<std::vector<double>> losses_;
};

}  // namespace tunemq::broker
