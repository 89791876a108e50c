/// Groups failed trials by their cause, so that each cause is shown once.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Equal for errors that have one cause, whatever numbers their messages hold.
[[nodiscard]] std::string error_signature(const TrialError& error);

class ErrorGrouper {
 public:
  /// `trial` has failed.
  void add(const Trial& trial);
  /// The most frequent first.
  [[nodiscard]] std::vector<ErrorGroup> finish() &&;

 private:
  struct Group {
    ErrorGroup group;
    /// The first line of its message, split at its numbers. It must be true of each of its trials.
    std::vector<std::string> headline;
  };

  std::vector<Group> groups_;
  std::map<std::string, std::size_t> places_;  ///< By signature.
};

}  // namespace tunemq::broker
