/// Writes each job's stdout in order, as it ends, for `run --print`.
#pragma once

#include <functional>

#include "tunemq/experiment.hpp"

namespace tunemq::cli {

/// It starts from the first job of an experiment, so a resumed run prints the whole output too.
class JobPrinter {
 public:
  /// `before_printing` is called when there is output.
  explicit JobPrinter(std::function<void()> before_printing)
      : before_printing_(std::move(before_printing)) {}

  /// Prints the jobs that have ended, up to the first that has not. While the experiment runs, it
  /// returns after a moment even if more are ready, so that the caller can see to its other work.
  void print_ready(const Experiment& experiment, const ExperimentStatus& status);
  /// Says which jobs' output was not whole, if any, since the last call.
  void warn_of_gaps();

 private:
  std::function<void()> before_printing_;
  ExperimentId experiment_;
  TrialNumber next_ = 0;
  std::int64_t gaps_ = 0;
  TrialNumber first_gap_ = 0;
};

}  // namespace tunemq::cli
