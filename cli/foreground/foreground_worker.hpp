/// One process of `tunemq try`: a worker of the trial, or its `setup`. Its output goes to the
/// terminal as it comes, and through the same reader as on an agent.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/core/errors/cause.hpp"
#include "agent/core/output/reader.hpp"
#include "agent/core/trial_requests.hpp"
#include "agent/metrics_files/metrics_files.hpp"
#include "agent/poll_set.hpp"
#include "agent/processes/output_pipes.hpp"
#include "agent/processes/report_connection.hpp"
#include "agent/supervisor/messages.hpp"

namespace tunemq::cli {

/// A report, and where it came from.
struct TracedReport {
  Report report;
  /// `output`, `socket`, `metrics_file`, or the framework that it was captured from.
  std::string source;
  std::string line;  ///< The printed line, if the source is `output`.
};

struct WorkerOutcome {
  std::vector<TracedReport> reports;
  std::vector<Notice> notices;
  std::optional<TrialError> error;  ///< Why the process failed. A missing score is checked later.
  std::vector<std::string> seen_names;  ///< If an objective is missing: the names that it printed.
  std::optional<std::string> advice;    ///< If an objective is missing: what to do.
  Seconds cpu_seconds{};
  std::optional<std::int64_t> exit_status;
  Params asked;  ///< What it has asked for beyond its declared parameters.
  Map attrs;
  std::optional<std::string> pruned;  ///< Its reason, if it has pruned itself.
};

class ForegroundWorker {
 public:
  struct Options {
    supervisor::LaunchRequest launch;
    WantedWorker wanted;    ///< A report that reaches its budget is answered `stop`.
    int stdout_target = 1;  ///< Where the process's stdout is copied to.
    std::optional<agent::MetricsFiles> metrics_files;
    std::optional<Notice> notice;  ///< A notice from writing the trial's input files.
  };

  /// Starts the process, with this program's stdin and in its process group. `spec` must outlive
  /// this object.
  ForegroundWorker(const Spec& spec, Options options);

  void watch(agent::PollSet& poll_set) const;
  /// Reads and answers what has arrived, and notices whether the process has ended.
  void advance();
  /// Reads what is left. Call it once no process that could write is alive.
  [[nodiscard]] WorkerOutcome finish();

  [[nodiscard]] bool has_ended() const { return exit_.has_value(); }
  [[nodiscard]] bool has_failed() const;
  /// Whether it has decided the trial's outcome, so that the other processes are to be ended.
  [[nodiscard]] bool ends_trial() const;

 private:
  Result<> start();
  /// Each returns false if there was nothing to read.
  bool read_output();
  bool read_socket();
  void on_socket_bytes(std::string_view bytes);
  void read_last_rows();
  Verdict accept(const agent::SocketReport& report);
  void answer(const agent::TrialRequest& request);
  void record(agent::Output output);

  const Spec* spec_;
  Options options_;
  agent::OutputReader reader_;
  agent::SocketReader socket_reader_;
  agent::OutputPipes pipes_;
  agent::TrialRequests requests_;
  agent::ReportConnection socket_;
  int pid_ = -1;
  Seconds next_file_read_{};
  std::optional<agent::ExitStatus> exit_;
  std::optional<agent::StatedError> stated_error_;
  bool done_ = false;  ///< It has declared its result final.
  bool mid_line_ = false;
  WorkerOutcome outcome_;
};

}  // namespace tunemq::cli
