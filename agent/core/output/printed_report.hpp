/// A report that was read from printed text, on its way to becoming a WorkerReported.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "schemas/messages/records.hpp"

namespace tunemq::agent {

struct PrintedReport {
  Report report;
  bool numbered = false;      ///< The step was printed, not counted.
  bool shifted = false;       ///< The step is one more than the printed number.
  bool has_own_step = false;  ///< The line says `step`, which no capture could know.
  bool last = false;          ///< The training ends with this step.
  bool from_progress_bar = false;
  double rounding = 0;                       ///< How far printing may have moved the objective.
  std::map<std::string, std::string> units;  ///< Empty if no value has one.
  std::string line;                          ///< Empty unless the reader keeps lines.
};

using PrintedReports = std::vector<PrintedReport>;

/// How many reports may wait in one place, which bounds the reader's memory.
inline constexpr std::size_t kMaxHeldReports = 10'000;

}  // namespace tunemq::agent
