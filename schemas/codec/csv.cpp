/// Boost.Spirit does the parsing, because no dedicated CSV library is in both Debian and
/// conda-forge, and Boost.Tokenizer cannot read doubled quotes.
#include "schemas/codec/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/spirit/home/x3/auxiliary.hpp>
#include <boost/spirit/home/x3/char.hpp>
#include <boost/spirit/home/x3/core.hpp>
#include <boost/spirit/home/x3/directive.hpp>
#include <boost/spirit/home/x3/operator.hpp>
#include <boost/spirit/home/x3/string.hpp>

namespace tunemq {
namespace {

namespace x3 = boost::spirit::x3;

/// Reads the cell at `position`, and leaves `position` at the separator or line end after it.
CsvCell parse_csv_cell(const char*& position, const char* end, char separator) {
  const auto cell_end = x3::lit(separator) | x3::eol | x3::eoi;
  const auto padding = *((x3::lit(' ') | '\t' | "\u00A0") - cell_end);
  const auto quoted_character = ~x3::char_('"') | ('"' >> x3::char_('"'));
  const auto quoted = padding >> '"' >> *quoted_character >> '"' >> padding >> &cell_end;
  const auto bare = *(padding >> (x3::char_ - cell_end));

  std::string text;
  if (x3::parse(position, end, quoted, text)) return {std::move(text), CsvCell::Quoting::quoted};
  x3::parse(position, end, padding);
  const char* start = position;
  x3::parse(position, end, bare);
  text.assign(start, position);
  x3::parse(position, end, padding);
  const auto quoting = text.starts_with('"') ? CsvCell::Quoting::broken : CsvCell::Quoting::none;
  return {std::move(text), quoting};
}

Failure too_many_cells(std::size_t max_cells) {
  return invalid(fmt::format("there are over {} cells", max_cells));
}

}  // namespace

Result<std::optional<CsvRow>> CsvReader::next(std::size_t max_cells) {
  while (!rest_.empty()) {
    const char* position = rest_.begin();
    CsvRow row{.line = line_};
    do {
      row.cells.push_back(parse_csv_cell(position, rest_.end(), separator_));
      if (row.cells.size() > max_cells) return too_many_cells(max_cells);
    } while (x3::parse(position, rest_.end(), x3::lit(separator_)));
    row.source = {rest_.begin(), position};
    line_ += std::ranges::count(row.source, '\n') + 1;
    x3::parse(position, rest_.end(), x3::eol);
    rest_ = {position, rest_.end()};
    if (!std::ranges::all_of(row.cells, &std::string::empty, &CsvCell::text)) {
      return std::optional(std::move(row));
    }
  }
  return std::optional<CsvRow>();
}

Result<std::vector<CsvRow>> parse_csv(std::string_view text, char separator,
                                      std::size_t max_cells) {
  std::vector<CsvRow> rows;
  CsvReader reader(text, separator);
  for (std::size_t cells = 0;; cells += rows.back().cells.size()) {
    auto row = reader.next(max_cells - cells);
    if (!row) return too_many_cells(max_cells);
    if (!*row) return rows;
    rows.push_back(std::move(**row));
  }
}

}  // namespace tunemq
