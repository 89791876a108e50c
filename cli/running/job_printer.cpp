#include "cli/running/job_printer.hpp"

#include <fmt/format.h>

#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr Seconds kLongestPrinting{2};

}  // namespace

void JobPrinter::print_ready(const Experiment& experiment, const ExperimentStatus& status) {
  if (std::exchange(experiment_, status.id) != status.id) next_ = 0;
  if (finished_trials(status) <= next_) return;
  const Seconds deadline = io::monotonic_time() + kLongestPrinting;
  BufferedOutput output;
  for (const TrialOutput& piece : experiment.stdouts(next_)) {
    if (!piece.text.empty()) before_printing_();
    output.print_bytes(piece.text);
    if (!piece.last) continue;
    if (!piece.whole && gaps_++ == 0) first_gap_ = piece.trial.trial;
    next_ = piece.trial.trial + 1;
    if (!is_finished(status.state) && io::monotonic_time() > deadline) break;
  }
  output.flush();
}

void JobPrinter::warn_of_gaps() {
  if (gaps_ == 0) return;
  before_printing_();
  say(fmt::format(
      "Warning: stdout is missing or cut short for {}, first for trial {}. It is stored only for "
      "jobs that ran with --print, and the middle of a very long one is dropped.",
      counted(std::exchange(gaps_, 0), "job"), first_gap_));
}

}  // namespace tunemq::cli
