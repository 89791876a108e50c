#include "agent/execution/trial_output.hpp"

namespace tunemq::agent {
namespace {

Step resumed_step(const WantedWorker& wanted) {
  if (wanted.checkpoint) return wanted.checkpoint->step;
  return wanted.resume_point ? wanted.resume_point->step : Step{};
}

}  // namespace

TrialOutput::TrialOutput(const OutputRules& rules, const WantedWorker& wanted, Uploads& uploads,
                         OutputEcho* echo)
    : reader_(rules, resumed_step(wanted)), trial_(wanted.trial), uploads_(&uploads), echo_(echo) {
  if (wanted.resume_point) reader_.set_shifted(wanted.resume_point->shifted);
}

void TrialOutput::log(std::string_view lines, Seconds now) {
  if (lines.empty()) return;
  uploads_->log(lines, now);
  if (echo_ != nullptr) echo_->show(trial_, lines);
}

void TrialOutput::read(std::span<const OutputPiece> pieces, Worker* worker, Seconds now) {
  for (const OutputPiece& piece : pieces) {
    if (worker != nullptr) worker->on_output(now);
    if (piece.stream == Stream::out) uploads_->add_stdout(piece.bytes);
    pass_on(reader_.feed(piece.stream, piece.bytes), worker, now);
  }
}

void TrialOutput::read_row(const SocketReport& row, Worker* worker, Seconds now) {
  AcceptedReport accepted = accept(row, worker, now);
  if (worker == nullptr || accepted.superseded) return;
  worker->on_report(std::move(accepted.reported), ReportSource::printed, now);
}

AcceptedReport TrialOutput::accept(const SocketReport& report, Worker* worker, Seconds now) {
  AcceptedReport accepted = reader_.accept(report);
  pass_on(std::exchange(accepted.earlier, {}), worker, now);
  return accepted;
}

void TrialOutput::finish(Worker* worker, Seconds now) { pass_on(reader_.finish(), worker, now); }

void TrialOutput::pass_on(Output output, Worker* worker, Seconds now) {
  log(output.log, now);
  if (worker == nullptr) return;
  for (const Notice& notice : output.notices) worker->add_notice(notice);
  for (WorkerReported& report : output.reports) {
    worker->on_report(std::move(report), ReportSource::printed, now);
  }
}

}  // namespace tunemq::agent
