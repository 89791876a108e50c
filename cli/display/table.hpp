/// Lines up rows of cells, and makes a table fit the terminal.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tunemq::cli {

using Row = std::vector<std::string>;

/// One line for each row, with the cells aligned and none cut. Empty columns are left out.
[[nodiscard]] std::vector<std::string> align(const std::vector<Row>& rows);

/// Calls its argument with each row of a table, so that the rows need not all be in memory.
using RowSource = std::function<void(const std::function<void(const Row&)>&)>;

/// Prints a table on stdout, without the columns that are empty. It reads `rows` twice.
///
/// On a terminal that is too narrow, it cuts the longest texts. If that is not enough, it leaves
/// out columns from the right, but for the last, and names them. A pipe gets the whole table.
void print_table(const Row& header, const RowSource& rows);
void print_table(const Row& header, const std::vector<Row>& rows);

}  // namespace tunemq::cli
