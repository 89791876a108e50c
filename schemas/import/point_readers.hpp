/// Reads the parameter sets, or points, in each format that `--points` takes.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"
#include "schemas/import/table.hpp"
#include "schemas/messages/trial_records.hpp"
#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

struct Point {
  std::string location;  ///< `file:line`.
  Map values;            ///< An empty cell has no entry.
  /// By name, the text of each cell whose value is usually written otherwise, such as `007`.
  std::map<std::string, std::string> spellings;
  /// For a row of `tunemq results`, as a record has them: `state`, `step`, `metrics` and `attrs`.
  Map outcome;
};

/// Lets errors about the point's values name its line, and lets a choice of text match a cell that
/// was read as a number.
[[nodiscard]] grammar::SourceMap source_map_of(const Point& point);
/// The spellings of its numbers that a program could read: `007`, but not `0,5`.
[[nodiscard]] Spelled spelled_numbers(const Point& point);

using Points = std::vector<Point>;
/// Takes each point in turn. A failure ends the reading.
using PointVisitor = std::function<Result<>(Point)>;

/// Gives each cell its type. A number whose meaning depends on the locale is an error.
Result<> read_table_points(const Table& table, std::vector<std::string>& warnings,
                           const PointVisitor& visit);

/// One JSON object on each line.
Result<> read_json_lines(std::string_view text, const std::string& file_name,
                         const PointVisitor& visit);

/// One JSON list of objects.
Result<Points> read_json_list(std::string_view text, const std::string& file_name);

}  // namespace tunemq::formats
