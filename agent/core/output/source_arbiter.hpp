/// Decides whose value counts when a metric reaches the agent in more than one way.
///
/// A script's own reports come first. Captured reports come second: those that a framework's
/// callback or a `metrics_file` gives. Printed text is last. The order holds for each name.
///
/// A capture that the user did not ask for must not change an experiment that works without it.
/// It therefore gives way altogether once the script reports an objective itself, or prints one at
/// steps of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "agent/core/output/printed_report.hpp"
#include "agent/core/output/rules.hpp"

namespace tunemq::agent {

class SourceArbiter {
 public:
  /// `rules` must outlive it.
  explicit SourceArbiter(const OutputRules& rules);

  /// Each of these appends to `ready` the printed reports that are now known to count.
  void on_printed(PrintedReport&& printed, PrintedReports& ready);
  void on_own_report(const Metrics& metrics, PrintedReports& ready);
  /// Removes from `metrics` whatever gives way. With no metrics, it announces a capture.
  void on_captured(std::optional<Step> step, Metrics& metrics, PrintedReports& ready);
  /// At the end of the output.
  void finish(PrintedReports& ready);

  /// After `finish`: a value of the first objective that was printed after the last captured one,
  /// differs from it, and did not count because the user asked for the capture.
  [[nodiscard]] std::optional<double> overruled_score() const;

 private:
  enum class CaptureState : std::uint8_t {
    absent,    ///< Nothing has announced itself, so printed values count at once.
    active,    ///< A printed value waits for the next captured report, which may hold it too.
    gave_way,  ///< Captured reports no longer count.
  };

  void give_way(PrintedReports& ready);
  void remember_closing_score(const PrintedReport& printed);
  void hold(PrintedReport&& printed, PrintedReports& ready);
  void release_held(PrintedReports& ready);
  void pass(PrintedReport&& printed, PrintedReports& ready);

  const OutputRules* rules_;
  CaptureState state_ = CaptureState::absent;
  std::set<std::string> own_names_;
  std::set<std::string> captured_names_;
  std::set<std::string> printed_only_names_;  ///< They were held once, and no capture had them.
  PrintedReports held_;
  Step printed_score_step_;  ///< The latest at which a printed objective has counted.
  std::optional<double> captured_score_;
  std::optional<Step> captured_step_;  ///< That of `captured_score_`.
  /// A script may end by printing a score of its own making, such as a mean over folds.
  std::optional<PrintedReport> closing_score_;
};

}  // namespace tunemq::agent
