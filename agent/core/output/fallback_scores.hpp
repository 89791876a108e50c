/// Reads `loss 0.3`, `| loss | 0.3 |` and the columns of tables.
///
/// Prose can look like these forms, and a script that shows its progress in them often gives its
/// score in a certain form later. So their reports are held until the output ends, and count only
/// if an objective has no other value by then.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "agent/core/output/report_series.hpp"
#include "agent/core/output/scan/table.hpp"

namespace tunemq::agent {

class FallbackScores {
 public:
  /// `rules` must outlive it.
  FallbackScores(const OutputRules& rules, Step resumed_at);

  void keep_lines() { series_.keep_lines(); }
  void set_shifted(bool shifted) { series_.set_shifted(shifted); }

  /// `stream` is 0 or 1, since each stream has its own tables.
  void on_line(std::size_t stream, std::string_view line, const Reading& reading);
  /// At the end of the output: all that was read.
  [[nodiscard]] PrintedReports take_reports();

  [[nodiscard]] const ReportSeries& series() const { return series_; }

 private:
  void add_report(std::string_view line, const std::vector<Mention>& mentions,
                  const Counters& counters);
  void drop_older_reports();

  const OutputRules* rules_;
  ReportSeries series_;
  std::array<TableReader, 2> tables_;
  PrintedReports held_;
  bool has_ambiguous_table_ = false;  ///< Nothing then counts, and the error offers a pattern.
};

}  // namespace tunemq::agent
