/// Parses the text of a metrics file into rows. Nothing here touches a file.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/messages/records.hpp"

namespace tunemq::agent {

struct MetricsRow {
  std::optional<double> step;  ///< As written, so it may count from 0.
  Metrics metrics;             ///< Never empty.
};

struct MetricsTable {
  /// Those that hold a wanted metric, up to the first fault.
  std::vector<MetricsRow> rows;
  /// Why the rest cannot be read. A file that is still being written has a fault, too.
  std::optional<std::string> fault;
  /// The first few names that the file holds and that were not wanted.
  std::set<std::string> other_names;
  /// The wanted metrics whose last value says that there is none, as `NA` and `null` do.
  std::set<std::string> ending_without_value;
};

/// Reads the metrics named in `wanted`. Text that starts with `{` or `[` is JSON or JSON Lines, and
/// any other is CSV, since programs do not agree on what a file's ending means.
[[nodiscard]] MetricsTable parse_metrics(std::string_view text,
                                         const std::vector<std::string>& wanted);

}  // namespace tunemq::agent
