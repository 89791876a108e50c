/// Writes each job's stdout in order, as it ends, for `run --print`.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "cli/display/terminal.hpp"
#include "cli/running/job_list.hpp"
#include "io/files/fd.hpp"
#include "tunemq/experiment.hpp"

namespace tunemq::cli {

/// Prints what a first run of the same command would: the jobs of the present list, in its order,
/// whenever they ran. It reads them in the order of their trials, and keeps those that come too
/// early in a temporary file. Without a list, it prints every trial.
class JobPrinter {
 public:
  /// `before_printing` is called when there is output.
  JobPrinter(Experiment experiment, const Submission& submission,
             std::function<void()> before_printing);

  /// Prints the jobs that have ended, up to the first that has not. While the experiment runs, it
  /// returns after a moment even if more are ready, so that the caller can see to its other work.
  void print_ready(const ExperimentStatus& status);
  /// Says which jobs' output was not whole, if any, since the last call.
  void warn_of_gaps();

 private:
  /// The stdout of a job whose turn has not come.
  struct Held {
    TrialNumber trial = 0;
    std::int64_t start = 0;  ///< In `file_`.
    std::int64_t end = 0;
    bool whole = true;
  };

  void take(const TrialOutput& piece);
  void hold(std::string_view text);
  /// Moves on to the list's next job that is not held, and prints those that are.
  void advance();
  /// For an experiment that has ended: passes over the jobs that never ran.
  void print_rest();
  void print(std::string_view text);
  void count_gap(TrialNumber trial, bool whole);

  Experiment experiment_;
  std::function<void()> before_printing_;
  BufferedOutput output_;
  TrialNumber next_ = 0;
  std::int64_t gaps_ = 0;
  TrialNumber first_gap_ = 0;

  JobList list_;
  std::optional<std::string> due_;         ///< The identity of the job to print next.
  std::multimap<std::string, Held> held_;  ///< By identity.
  io::Fd file_;
  std::int64_t file_size_ = 0;
  std::int64_t job_start_ = 0;  ///< Where in `file_` the job that is being read begins.
};

}  // namespace tunemq::cli
