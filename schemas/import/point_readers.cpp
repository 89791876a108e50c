#include "schemas/import/point_readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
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
  constexpr auto kErrors = std::to_array<std::string_view>(
      {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"});
  return cell.starts_with('#') && std::ranges::count(kErrors, cell) > 0;
}

/// Removes the no-break spaces that some locales put between thousands.
std::string without_spaces(std::string_view cell) {
  cell = grammar::trim(cell);
  if (cell.find_first_of("\xC2\xE2") == std::string_view::npos) return std::string(cell);
  std::string bare;
  while (!cell.empty()) {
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

Value cell_value(const std::string& cell, bool decimal_commas) {
  if (cell.starts_with('[') || cell.starts_with('{')) {
    if (auto json = parse_json(cell)) return *std::move(json);
  }
  const std::string bare = without_spaces(cell);
  if (auto number = grammar::parse_decimal(bare)) return *std::move(number);
  const auto number = decimal_commas ? with_decimal_comma(bare) : std::nullopt;
  return number.value_or(grammar::parse_unquoted(cell));
}

/// Gives the cells of one column their types, and notes what may not have been meant so.
class ColumnReader {
 public:
  ColumnReader(const Table& table, const TableColumn& column, bool decimal_commas)
      : table_(table), column_(column), decimal_commas_(decimal_commas) {}

  Result<> add_cell(std::size_t row, Point& point) {
    const std::string& cell = column_.cells[row];
    if (cell.empty()) return {};
    if (is_spreadsheet_error(cell)) return error_at(row, "is a spreadsheet's error, not a value");
    if (may_group_thousands(cell, decimal_commas_ ? '.' : ',')) {
      return error_at(row,
                      "could be thousands or a decimal; write thousands with no separator, and "
                      "decimals in one way throughout");
    }
    Value value = value_at(row);
    if (value.get_if<std::string>() != nullptr) {
      note(first_text_, row);
      if (with_decimal_comma(cell)) note(first_comma_as_text_, row);
    } else if (format_value(value) != cell) {
      point.spellings[column_.name] = cell;
      if (value.is_null() || value.get_if<bool>() != nullptr) note(first_keyword_, row);
    }
    if (value.number()) note_number(row);
    point.values.append(column_.name, std::move(value));
    return {};
  }

  /// Of text that may have been meant as a number.
  [[nodiscard]] std::optional<Failure> warning() const {
    if (first_comma_as_text_) {
      return error_at(*first_comma_as_text_, "is passed as text; decimals need a point here");
    }
    if (first_text_ && has_numbers_) {
      return error_at(*first_text_, "is passed as text, though the column also has numbers");
    }
    if (!first_text_ || !first_keyword_) return std::nullopt;
    return error_at(*first_keyword_,
                    fmt::format("is passed as {}, though the column has text; JSON Lines keeps "
                                "text as it is",
                                format_value(value_at(*first_keyword_))));
  }

  /// Semicolons and a cell such as `0,25` are what a spreadsheet with decimal commas saves.
  [[nodiscard]] bool proves_decimal_commas() const { return proves_decimal_commas_; }

  /// In any other table, `1,3` may as well be a list of two.
  [[nodiscard]] std::optional<Failure> doubtful_comma() const {
    if (!first_comma_as_number_) return std::nullopt;
    return error_at(*first_comma_as_number_,
                    fmt::format("is read as the number {}; for text, save the file with commas "
                                "between its cells",
                                format_value(value_at(*first_comma_as_number_))));
  }

 private:
  static void note(std::optional<std::size_t>& first, std::size_t row) {
    if (!first) first = row;
  }

  void note_number(std::size_t row) {
    const std::string& cell = column_.cells[row];
    has_numbers_ = true;
    if (cell.find(',') == std::string::npos) return;
    note(first_comma_as_number_, row);
    if (table_.separator == ';' && (cell.starts_with("0,") || cell.starts_with("-0,"))) {
      proves_decimal_commas_ = true;
    }
  }

  [[nodiscard]] Value value_at(std::size_t row) const {
    return cell_value(column_.cells[row], decimal_commas_);
  }

  [[nodiscard]] Failure error_at(std::size_t row, std::string_view cause) const {
    return error_at_line(
        table_.file_name, table_.lines[row],
        fmt::format("{}: {} {}", column_.name, grammar::show(column_.cells[row]), cause));
  }

  const Table& table_;
  const TableColumn& column_;
  bool decimal_commas_;
  bool has_numbers_ = false;
  bool proves_decimal_commas_ = false;
  std::optional<std::size_t> first_text_;
  std::optional<std::size_t> first_comma_as_text_;
  std::optional<std::size_t> first_comma_as_number_;
  std::optional<std::size_t> first_keyword_;  ///< Such as `TRUE` or `NULL`, which is not passed so.
};

void add_column_warnings(const std::vector<ColumnReader>& columns,
                         std::vector<std::string>& warnings) {
  for (const ColumnReader& column : columns) {
    if (const auto warning = column.warning()) warnings.push_back(warning->message);
  }
  if (std::ranges::any_of(columns, &ColumnReader::proves_decimal_commas)) return;
  for (const ColumnReader& column : columns) {
    const auto doubt = column.doubtful_comma();
    if (!doubt) continue;
    warnings.push_back(doubt->message);
    return;
  }
}

Map outcome_of_row(const Table& table, std::size_t row, bool decimal_commas) {
  Map outcome;
  for (const auto& [name, cells] : table.outcomes) {
    if (cells[row].empty()) continue;
    const std::size_t dot = name.find('.');
    const std::string key = name.substr(0, dot);
    if (!outcome.contains(key)) outcome.append(key, Map{});
    Value& place = *outcome.find(key);
    Value value = cell_value(cells[row], decimal_commas);
    if (dot == std::string::npos) {
      place = std::move(value);
    } else {
      place.get_if<Map>()->append(name.substr(dot + 1), std::move(value));
    }
  }
  return outcome;
}

Result<Point> point_of(Value value, std::string location) {
  auto* map = value.get_if<Map>();
  if (map == nullptr) {
    return error_in_file(location, "expected a map of parameters, got " + grammar::show(value));
  }
  // A trial's record, as `tunemq results` prints it, is accepted too. Its `params` are the point.
  const Value* params = map->contains("trial") ? map->find("params") : nullptr;
  if (params == nullptr || params->get_if<Map>() == nullptr) {
    return Point{std::move(location), std::move(*map)};
  }
  Point point{std::move(location), params->as<Map>()};
  for (const char* key : {"state", "step", "metrics", "attrs"}) {
    if (const Value* part = map->find(key)) point.outcome.append(key, *part);
  }
  return point;
}

/// Reads the list as YAML, which knows lines and forgives more, unless it is too large for that.
Result<grammar::SpecDraft> read_list_document(std::string_view text, const std::string& file_name) {
  const bool is_small = text.size() <= limits::kSpecBytes;
  Result<grammar::SpecDraft> document = Failure{};
  if (is_small) document = read_yaml(text, file_name);
  if (document) return document;
  auto json = parse_json(text);
  if (json) return grammar::SpecDraft{*std::move(json), {.locations = {{"", file_name}}}};
  if (is_small) return document;
  return error_in_file(file_name, json.failure().message + "; JSON Lines suits a long list better");
}

}  // namespace

grammar::SourceMap source_map_of(const Point& point) {
  return {{{"", point.location}}, {point.spellings.begin(), point.spellings.end()}};
}

Spelled spelled_numbers(const Point& point) {
  Spelled spelled = point.spellings;
  std::erase_if(spelled, [](const auto& entry) { return !grammar::parse_decimal(entry.second); });
  return spelled;
}

Result<> read_table_points(const Table& table, std::vector<std::string>& warnings,
                           const PointVisitor& visit) {
  const bool decimal_commas = uses_decimal_commas(table);
  std::vector<ColumnReader> columns;
  columns.reserve(table.columns.size());
  for (const TableColumn& column : table.columns) {
    columns.emplace_back(table, column, decimal_commas && !holds_lists(column));
  }
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    Point point{.location = line_location(table.file_name, table.lines[row]),
                .outcome = outcome_of_row(table, row, decimal_commas)};
    point.values.reserve(columns.size());
    for (ColumnReader& column : columns) {
      if (auto done = column.add_cell(row, point); !done) return done;
    }
    if (auto done = visit(std::move(point)); !done) return done;
  }
  add_column_warnings(columns, warnings);
  return {};
}

Result<> read_json_lines(std::string_view text, const std::string& file_name,
                         const PointVisitor& visit) {
  for (std::size_t number = 0; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    std::string_view line = grammar::trim(text.substr(0, end));
    text.remove_prefix(end);
    if (line.ends_with(',')) line.remove_suffix(1);
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    auto value = parse_json(line);
    if (!value) {
      const std::string& cause = value.failure().message;
      return error_at_line(
          file_name, number,
          "expected one JSON object on each line:" + cause.substr(cause.find(':') + 1));
    }
    auto point = point_of(*std::move(value), line_location(file_name, number));
    if (!point) return point.failure();
    if (auto done = visit(*std::move(point)); !done) return done;
  }
  return {};
}

Result<Points> read_json_list(std::string_view text, const std::string& file_name) {
  auto document = read_list_document(text, file_name);
  if (!document) return document.failure();
  auto* items = document->root.get_if<List>();
  if (items == nullptr) return error_in_file(file_name, "expected a list of maps of parameters");
  Points points;
  for (Value& item : *items) {
    auto point = point_of(std::move(item),
                          document->source_map.location_of(grammar::item_path("", points.size())));
    if (!point) return point.failure();
    points.push_back(*std::move(point));
  }
  return points;
}

}  // namespace tunemq::formats
