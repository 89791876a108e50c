#include "schemas/import/point_readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/import/encoding.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq::formats {
namespace {

bool is_spreadsheet_error(std::string_view cell) {
  const grammar::Keywords errors{"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                 "#NUM!",   "#REF!", "#VALUE!"};
  return std::ranges::count(errors, cell) > 0;
}

/// Removes the no-break spaces that some locales put between thousands.
std::string without_spaces(std::string_view cell) {
  std::string bare;
  for (cell = grammar::trim(cell); !cell.empty();) {
    const std::string_view next = utf8::take_character(cell).bytes;
    if (next != "\u00A0" && next != "\u202F") bare += next;
  }
  return bare;
}

/// `0,5` as 0.5, if that is a number.
std::optional<Value> with_decimal_comma(std::string cell) {
  if (std::ranges::count(cell, ',') != 1) return std::nullopt;
  std::ranges::replace(cell, ',', '.');
  return grammar::parse_decimal(cell);
}

/// Whether `mark` could be a thousands separator, as in `1,024`.
bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t place = cell.find(mark);
  return place >= 1 && place <= 3 && cell.size() == place + 4 && cell.front() != '0' &&
         std::ranges::count_if(cell, grammar::is_digit) + 1 == std::ssize(cell);
}

/// Whether the table writes one half as `0,5`. Never true if commas separate its cells, since
/// `"64,32"` is then more likely a list of sizes than a number.
bool uses_decimal_commas(const Table& table) {
  const auto shows_it = [](const std::string& cell) {
    return with_decimal_comma(without_spaces(cell)) && !may_group_thousands(cell, ',');
  };
  return table.separator != ',' &&
         std::ranges::any_of(table.columns, [&](const TableColumn& column) {
           return std::ranges::any_of(column.cells, shows_it);
         });
}

Value cell_value(const std::string& cell, bool decimal_commas) {
  if (cell.starts_with('[') || cell.starts_with('{')) {
    if (auto json = parse_json(cell)) return *std::move(json);
  }
  const std::string bare = without_spaces(cell);
  if (auto number = grammar::parse_decimal(bare)) return *std::move(number);
  const auto number = decimal_commas ? with_decimal_comma(bare) : std::nullopt;
  return number.value_or(grammar::parse_unquoted(cell));
}

/// Adds one column's values to the points. Warns, at most once, of text that may have been meant as
/// a number.
Result<> read_column(const TableColumn& column, bool decimal_commas, Points& points,
                     std::vector<std::string>& warnings) {
  const auto error_at_row = [&](std::size_t row, std::string_view cause) {
    return error_in_file(
        points[row].location,
        fmt::format("{}: {} {}", column.name, grammar::show(column.cells[row]), cause));
  };
  bool has_numbers = false;
  std::optional<std::size_t> first_text;
  std::optional<std::size_t> first_decimal_comma;
  for (std::size_t row = 0; row < points.size(); ++row) {
    const std::string& cell = column.cells[row];
    if (cell.empty()) continue;
    if (is_spreadsheet_error(cell))
      return error_at_row(row, "is a spreadsheet's error, not a value");
    if (may_group_thousands(cell, decimal_commas ? '.' : ',')) {
      return error_at_row(row,
                          "could be thousands or a decimal; write thousands with no separator, and "
                          "decimals in one way throughout");
    }
    Value value = cell_value(cell, decimal_commas);
    has_numbers = has_numbers || value.number();
    if (value.get_if<std::string>() != nullptr) {
      if (!first_text) first_text = row;
      if (!first_decimal_comma && with_decimal_comma(cell)) first_decimal_comma = row;
    } else if (format_value(value) != cell) {
      points[row].spellings[column.name] = cell;
    }
    points[row].values.append(column.name, std::move(value));
  }
  if (first_decimal_comma) {
    warnings.push_back(
        error_at_row(*first_decimal_comma, "is passed as text; decimals need a point here")
            .message);
  } else if (first_text && has_numbers) {
    warnings.push_back(
        error_at_row(*first_text, "is passed as text, though the column also has numbers").message);
  }
  return {};
}

Result<Point> point_of(const Value& value, const std::string& location) {
  const auto* map = value.get_if<Map>();
  if (map == nullptr) {
    return error_in_file(location, "expected a map of parameters, got " + grammar::show(value));
  }
  // A trial's record, as `tunemq results` prints it, is accepted too. Its `params` are the point.
  const Value* params = map->contains("trial") ? map->find("params") : nullptr;
  return Point{location, params != nullptr && params->get_if<Map>() ? params->as<Map>() : *map};
}

}  // namespace

Result<Points> read_table_points(const Table& table, std::vector<std::string>& warnings) {
  Points points;
  for (const std::size_t line : table.lines)
    points.push_back({line_location(table.file_name, line)});
  const bool decimal_commas = uses_decimal_commas(table);
  for (const TableColumn& column : table.columns) {
    if (auto done = read_column(column, decimal_commas, points, warnings); !done)
      return done.failure();
  }
  return points;
}

Result<Points> read_json_lines(std::string_view text, const std::string& file_name) {
  Points points;
  for (std::size_t number = 0; !text.empty() && points.size() <= limits::kListItems; ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    std::string_view line = grammar::trim(text.substr(0, end));
    text.remove_prefix(end);
    if (line.ends_with(',')) line.remove_suffix(1);
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    const auto value = parse_json(line);
    if (!value) {
      const std::string& cause = value.failure().message;
      return error_at_line(
          file_name, number,
          "expected one JSON object on each line:" + cause.substr(cause.find(':') + 1));
    }
    auto point = point_of(*value, line_location(file_name, number));
    if (!point) return point.failure();
    points.push_back(*std::move(point));
  }
  return points;
}

Result<Points> read_json_list(std::string_view text, const std::string& file_name) {
  const auto document = read_yaml(text, file_name);
  if (!document) return document.failure();
  const auto items = grammar::Field(document->root, document->source_map).items();
  if (!items) return items.failure();
  Points points;
  for (const grammar::Field& item : *items) {
    auto point = point_of(item.value(), document->source_map.location_of(item.path()));
    if (!point) return point.failure();
    points.push_back(*std::move(point));
  }
  return points;
}

}  // namespace tunemq::formats
