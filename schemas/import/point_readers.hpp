/// Reads the parameter sets, or points, in each format that `--points` takes.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"
#include "schemas/import/table.hpp"

namespace tunemq::formats {

struct Point {
  std::string location;  ///< `file:line`.
  Map values;            ///< An empty cell has no entry.
  /// By name, the text of each cell whose value is usually written otherwise, such as `007`.
  std::map<std::string, std::string> spellings;
};
using Points = std::vector<Point>;

/// Gives each cell its type. A number whose meaning depends on the locale is an error.
Result<Points> read_table_points(const Table& table, std::vector<std::string>& warnings);

/// One JSON object on each line.
Result<Points> read_json_lines(std::string_view text, const std::string& file_name);

/// One JSON list of objects.
Result<Points> read_json_list(std::string_view text, const std::string& file_name);

}  // namespace tunemq::formats
