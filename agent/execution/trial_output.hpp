/// Takes what a worker prints to where it belongs: its lines to the log and to `--show-output`, and
/// the reports and notices that the OutputReader finds in them to the core.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "agent/core/output/reader.hpp"
#include "agent/core/worker.hpp"
#include "agent/execution/output_echo.hpp"
#include "agent/processes/output_pipes.hpp"
#include "agent/workspace/uploads.hpp"

namespace tunemq::agent {

/// `worker` is null once the core has forgotten the worker. Only the log is kept then.
class TrialOutput {
 public:
  /// `uploads` and `echo`, which may be null, must outlive it.
  TrialOutput(const OutputRules& rules, const WantedWorker& wanted, Uploads& uploads,
              OutputEcho* echo);

  /// Adds whole lines to the log without looking for scores in them.
  void log(std::string_view lines, Seconds now);
  void read(std::span<const OutputPiece> pieces, Worker* worker, Seconds now);
  /// Passes on a row of a metrics file, which counts as printed in that nothing waits for an
  /// answer.
  void read_row(const SocketReport& row, Worker* worker, Seconds now);
  /// Gives a report that was not printed its step, and passes on the printed reports that must
  /// come before it. The caller passes on the report itself.
  [[nodiscard]] AcceptedReport accept(const SocketReport& report, Worker* worker, Seconds now);
  /// Reads the last lines, which may lack their newlines.
  void finish(Worker* worker, Seconds now);

  [[nodiscard]] const OutputReader& reader() const { return reader_; }

 private:
  void pass_on(Output output, Worker* worker, Seconds now);

  OutputReader reader_;
  TrialNumber trial_;
  Uploads* uploads_;
  OutputEcho* echo_;
};

}  // namespace tunemq::agent
