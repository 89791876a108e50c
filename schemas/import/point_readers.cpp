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

/// Whether a column has a cell such as `1,2,3`, which shows that its `1,3` is a list too.
bool holds_lists(const TableColumn& column) {
  return std::ranges::any_of(column.cells, [](const std::string& cell) {
    return std::ranges::count(cell, ',') > 1 &&
           cell.find_first_not_of("0123456789,") == std::string::npos;
  });
}

/// Semicolons and a cell such as `0,25` are what a spreadsheet with decimal commas saves. In any
/// other table, `1,3` may as well be a list of two.
void warn_of_doubtful_commas(const Table& table, const Points& points,
                             std::vector<std::string>& warnings) {
  std::optional<std::string> doubt;
  for (const TableColumn& column : table.columns) {
    for (std::size_t row = 0; row < points.size(); ++row) {
      const std::string& cell = column.cells[row];
      const Value* value = points[row].values.find(column.name);
      if (value == nullptr || !value->number() || cell.find(',') == std::string::npos) continue;
      if (table.separator == ';' && (cell.starts_with("0,") || cell.starts_with("-0,"))) return;
      if (doubt) continue;
      doubt = error_in_file(points[row].location,
                            fmt::format("{}: {} is read as the number {}; for text, save the file "
                                        "with commas between its cells",
                                        column.name, grammar::show(cell), format_value(*value)))
                  .message;
    }
  }
  if (doubt) warnings.push_back(*std::move(doubt));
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
  std::optional<std::size_t> first_keyword;  // Such as `TRUE` or `NULL`, which is not passed so.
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
      if (!first_keyword && (value.is_null() || value.get_if<bool>())) first_keyword = row;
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
  } else if (first_text && first_keyword) {
    const Value& value = points[*first_keyword].values.at(column.name);
    warnings.push_back(
        error_at_row(*first_keyword,
                     fmt::format("is passed as {}, though the column has text; JSON Lines keeps "
                                 "text as it is",
                                 format_value(value)))
            .message);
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
    if (auto done = read_column(column, decimal_commas && !holds_lists(column), points, warnings);
        !done)
      return done.failure();
  }
  warn_of_doubtful_commas(table, points, warnings);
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
