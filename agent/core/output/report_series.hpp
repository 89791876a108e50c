/// Makes numbered reports of the values on printed lines, and gathers the doubts about them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "agent/core/output/hints/step_doubts.hpp"
#include "agent/core/output/hints/value_doubts.hpp"
#include "agent/core/output/printed_report.hpp"
#include "agent/core/output/rules.hpp"
#include "agent/core/output/steps.hpp"

namespace tunemq::agent {

/// One for the values in explicit forms, and one for those in the fallback forms.
class ReportSeries {
 public:
  /// `rules` must outlive it.
  ReportSeries(const OutputRules& rules, Step resumed_at);

  void keep_lines() { keeps_lines_ = true; }
  void set_shifted(bool shifted) { steps_.set_shifted(shifted); }

  /// Adds to `report` the numbers of `mentions`, which are in `text`: a line, or a piece of one.
  /// Returns the mention that gave the first objective, if any did.
  const Mention* add_values(std::string_view text, std::span<const Mention> mentions,
                            PrintedReport& report);
  /// At the end of each line: gives `report` its step, and appends it to `ready` unless it is
  /// empty or must wait. `score` may be null.
  void end_line(std::string_view line, const Mention* score, const Counters& counters,
                PrintedReport&& report, PrintedReports& ready);
  void on_line_without_values(std::string_view line) { steps_.on_line_without_score(line); }
  /// A number for one of the names that belongs to the other series.
  void on_passed_over(std::string_view line, const Mention& mention);
  /// Appends the reports that wait for the next epoch, as at the end of the output.
  void release_waiting(PrintedReports& ready);

  [[nodiscard]] const std::vector<ValueDoubts>& value_doubts() const { return value_doubts_; }
  [[nodiscard]] const StepDoubts& step_doubts() const { return step_doubts_; }

 private:
  [[nodiscard]] ValueDoubts* doubts_about(std::string_view name);

  PrintedSteps steps_;
  std::vector<ValueDoubts> value_doubts_;  ///< One for each objective, in their order.
  StepDoubts step_doubts_;
  PrintedReports at_epoch_zero_;  ///< See PrintedSteps::awaits_next_epoch().
  bool keeps_lines_ = false;
};

}  // namespace tunemq::agent
