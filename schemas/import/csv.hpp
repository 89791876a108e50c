/// Tables as spreadsheets and scripts save them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::formats {

struct Row {
  std::size_t line = 0;  ///< Where it starts, from 0.
  std::vector<std::string> cells;
};

struct Table {
  char separator = ',';
  Row header;             ///< Distinct names, none empty.
  std::vector<Row> rows;  ///< As many cells each as the header.
};

/// Finds the separator and the header. Blank rows, comments and empty columns are left out in
/// silence; a title or an index column, with a warning.
Result<Table> read_table(std::string_view text, const std::string& file_name,
                         std::vector<std::string>& warnings);

}  // namespace tunemq::formats
