/// Reads a metrics file that is CSV: a header, then one row for each report.
#include <fmt/format.h>

#include <algorithm>

#include "agent/metrics_files/table_builder.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/csv.hpp"

namespace tunemq::agent {
namespace {

/// The first of these that the header holds.
char separator_of(std::string_view text) {
  const std::string_view header = text.substr(0, text.find('\n', text.find_first_not_of("\r\n")));
  for (const char separator : {'\t', ',', ';'}) {
    if (header.find(separator) != std::string_view::npos) return separator;
  }
  return ',';
}

Result<> check_csv_header(const CsvRow& header, const TableBuilder& table) {
  for (const CsvCell& cell : header.cells) {
    if (table.wanted_name(cell.text) != nullptr &&
        std::ranges::count(header.cells, cell.text, &CsvCell::text) > 1) {
      return invalid(fmt::format("two columns are named {}", cell.text));
    }
  }
  return {};
}

Result<> read_csv_row(const CsvRow& header, const CsvRow& row, TableBuilder& table) {
  // A program that appends to its file may write the header again.
  if (row.source == header.source) return check_csv_header(header, table);
  if (std::ranges::count(row.cells, CsvCell::Quoting::broken, &CsvCell::quoting) > 0) {
    return invalid("a quote is not closed");
  }
  if (row.cells.size() != header.cells.size()) {
    return invalid(fmt::format("it has {}, but the header has {}",
                               counted(std::ssize(row.cells), "cell"), header.cells.size()));
  }
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& text = row.cells[column].text;
    if (text.empty()) continue;
    if (auto added = table.add_value(header.cells[column].text, text); !added) return added;
  }
  table.end_row();
  return {};
}

}  // namespace

Result<> read_csv_metrics(std::string_view text, TableBuilder& table) {
  const auto rows = parse_csv(text, separator_of(text), limits::kValues);
  if (!rows) return rows.failure();
  for (const CsvRow& row : *rows) {
    if (const auto read = read_csv_row(rows->front(), row, table); !read) {
      return invalid(fmt::format("line {}: {}", row.line + 1, read.failure().message));
    }
  }
  return {};
}

}  // namespace tunemq::agent
