#include "cli/running/job_printer.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "cli/display/views.hpp"
#include "io/clock.hpp"
#include "io/files/file_range.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr Seconds kLongestPrinting{2};
constexpr std::int64_t kHeldPieceBytes = std::int64_t{1} << 20U;

/// A file with no name, so that not even `kill -9` leaves it behind.
io::Fd make_nameless_file() {
  const auto folder = value_or_throw(io::TemporaryFolder::make());
  const std::string path = folder.path() + "/stdout";
  io::Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw_failure(io::system_failure("cannot write " + path));
  return file;
}

}  // namespace

JobPrinter::JobPrinter(Experiment experiment, const Submission& submission,
                       std::function<void()> before_printing)
    : experiment_(std::move(experiment)),
      before_printing_(std::move(before_printing)),
      // The trials of a new experiment are in the order of its list.
      list_(experiment_.resumed() ? list_jobs(submission) : JobList()) {
  if (list_) advance();
}

void JobPrinter::print_ready(const ExperimentStatus& status) {
  const bool has_ended = is_finished(status.state);
  if (finished_trials(status) > next_) {
    const Seconds deadline = io::monotonic_time() + kLongestPrinting;
    for (const TrialOutput& piece : experiment_.stdouts(next_)) {
      take(piece);
      if (!piece.last) continue;
      next_ = piece.trial.trial + 1;
      if (!has_ended && io::monotonic_time() > deadline) break;
    }
  }
  if (has_ended) print_rest();
  output_.flush();
}

void JobPrinter::take(const TrialOutput& piece) {
  std::string identity = list_ ? job_identity(piece.trial) : "";
  if (!list_ || identity == due_) {
    print(piece.text);
    if (!piece.last) return;
    count_gap(piece.trial.trial, piece.whole);
    if (list_) advance();
    return;
  }
  hold(piece.text);
  if (!piece.last) return;
  held_.emplace(std::move(identity), Held{piece.trial.trial, std::exchange(job_start_, file_size_),
                                          file_size_, piece.whole});
}

void JobPrinter::hold(std::string_view text) {
  if (text.empty()) return;
  if (!file_) file_ = make_nameless_file();
  if (auto written = io::write_all(file_.get(), text); !written) {
    throw_failure({written.failure().code, "--print cannot keep output in a file under $TMPDIR: " +
                                               written.failure().message});
  }
  file_size_ += std::ssize(text);
}

void JobPrinter::advance() {
  for (due_ = list_(); due_; due_ = list_()) {
    const auto found = held_.lower_bound(*due_);
    if (found == held_.end() || found->first != *due_) return;
    const Held job = held_.extract(found).mapped();
    for (std::int64_t start = job.start; start < job.end; start += kHeldPieceBytes) {
      const std::int64_t size = std::min(kHeldPieceBytes, job.end - start);
      print(value_or_throw(io::read_range(file_.get(), start, size)));
    }
    count_gap(job.trial, job.whole);
  }
}

void JobPrinter::print_rest() {
  while (due_ && !held_.empty()) advance();
  if (held_.empty()) return;
  output_.flush();
  before_printing_();
  say(fmt::format("Note: --print left out {} that the list does not hold.",
                  counted(std::ssize(held_), "stored job")));
  held_.clear();
}

void JobPrinter::print(std::string_view text) {
  if (text.empty()) return;
  before_printing_();
  output_.print_bytes(text);
}

void JobPrinter::count_gap(TrialNumber trial, bool whole) {
  if (!whole && gaps_++ == 0) first_gap_ = trial;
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
