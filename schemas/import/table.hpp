/// Finds the table in a CSV file as people and spreadsheets save it: which separator it uses, which
/// row is the header, and which lines are titles or comments. schemas/codec/csv.hpp splits the
/// text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::formats {

struct TableColumn {
  std::string name;
  std::vector<std::string> cells;  ///< One for each row.
};

struct Table {
  std::string file_name;
  char separator = ',';
  std::vector<TableColumn> columns;  ///< Their names are distinct, and none is empty.
  std::vector<std::size_t> lines;    ///< The line of each row, counted from 0.
  /// In a table of results, how each row's trial went: `state`, `step`, `metrics.X` and `attrs.X`.
  std::vector<TableColumn> outcomes;
};

/// Warns of each skipped line that could have been a row. If the file is ambiguous, it fails and
/// says how to correct it.
Result<Table> read_table(std::string_view text, const std::string& file_name,
                         std::vector<std::string>& warnings);

}  // namespace tunemq::formats
