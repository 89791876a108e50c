#include "schemas/import/csv.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
namespace {

/// Where two fit equally well, the one that is rarer inside cells comes first.
constexpr std::string_view kSeparators = "\t;,|";
constexpr std::string_view kNoBreakSpace = "\u00A0";

std::string_view trim_cell(std::string_view cell) {
  cell = grammar::trim(cell);
  while (cell.starts_with(kNoBreakSpace)) cell = grammar::trim(cell.substr(kNoBreakSpace.size()));
  while (cell.ends_with(kNoBreakSpace)) {
    cell = grammar::trim(cell.substr(0, cell.size() - kNoBreakSpace.size()));
  }
  return cell;
}

/// Cells up to the last one that is filled.
std::size_t extent(const Row& row) {
  std::size_t size = row.cells.size();
  while (size > 0 && row.cells[size - 1].empty()) --size;
  return size;
}

std::size_t filled(const Row& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

/// RFC 4180, with any separator and with spaces around cells.
class Splitter {
 public:
  Splitter(std::string_view text, char separator, const std::string& file_name)
      : rest_(text), separator_(separator), file_name_(file_name) {}

  Result<std::vector<Row>> split() && {
    std::vector<Row> rows;
    std::size_t cells = 0;
    for (; !rest_.empty(); ++line_) {
      // `#ff0000,2` is a row.
      if (rest_.starts_with("# ") || rest_.starts_with("#\n") || rest_.starts_with("sep=")) {
        take_until("\n");
        skip('\n');
        continue;
      }
      Row row{line_};
      do {
        auto cell = take_cell();
        if (!cell) return cell.failure();
        row.cells.push_back(*std::move(cell));
        if (row.cells.size() + cells > limits::kSpecValues) {
          return error_at_line(file_name_, line_,
                               "there are over " + counted(limits::kSpecValues, "cell"));
        }
      } while (skip(separator_));
      skip('\n');
      if (filled(row) == 0) continue;
      cells += row.cells.size();
      rows.push_back(std::move(row));
    }
    return rows;
  }

 private:
  bool skip(char wanted) {
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Result<std::string> take_cell() {
    const std::string ends{separator_, '\n'};
    while (skip(' ')) {
    }
    if (!skip('"')) return std::string(trim_cell(take_until(ends)));
    std::string cell;
    while (true) {
      cell += take_until("\"");
      if (!skip('"')) return error_at_line(file_name_, line_, "a quote on this line is not closed");
      if (!skip('"')) break;
      cell += '"';
    }
    if (!trim_cell(take_until(ends)).empty()) {
      return error_at_line(file_name_, line_,
                           "text follows a closing quote; a quote within quotes is written \"\"");
    }
    line_ += std::ranges::count(cell, '\n');
    return cell;
  }

  std::string_view rest_;
  char separator_;
  const std::string& file_name_;
  std::size_t line_ = 0;
};

/// The commonest extent of the rows that have several cells, and how many have it.
struct Width {
  std::size_t cells = 1;
  std::size_t rows = 0;
};

Width usual_width(const std::vector<Row>& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : rows) {
    if (filled(row) > 1) ++counts[extent(row)];
  }
  Width usual;
  for (const auto& [cells, count] : counts) {
    if (count > usual.rows) usual = {cells, count};
  }
  return usual;
}

Result<Table> split_best(std::string_view text, const std::string& file_name) {
  std::optional<Table> best;
  std::optional<Failure> refusal;
  std::size_t best_rows = 0;
  for (const char separator : kSeparators) {
    if (separator != ',' && text.find(separator) == std::string_view::npos) continue;
    auto rows = Splitter(text, separator, file_name).split();
    if (!rows) {
      if (!refusal) refusal = rows.failure();
      continue;
    }
    const std::size_t regular = usual_width(*rows).rows;
    if (regular > best_rows || (!best && separator == ',')) {
      best = Table{separator, {}, *std::move(rows)};
      best_rows = regular;
    }
  }
  if (refusal && best_rows == 0) return *refusal;
  return *std::move(best);
}

bool has_space(const Row& row) {
  return std::ranges::any_of(
      row.cells, [](const std::string& cell) { return cell.find(' ') != std::string::npos; });
}

bool has_number(const Row& row) {
  return std::ranges::any_of(
      row.cells, [](const std::string& cell) { return grammar::parse_decimal(cell).has_value(); });
}

std::size_t find_header(const std::vector<Row>& rows) {
  const Width usual = usual_width(rows);
  std::size_t index = 0;
  while (extent(rows[index]) < usual.cells || (usual.rows > 0 && filled(rows[index]) < 2)) ++index;
  // A title may be as wide as the table. It is prose, above names that are above numbers.
  const bool title = index + 2 < rows.size() && has_space(rows[index]) &&
                     !has_space(rows[index + 1]) && !has_number(rows[index + 1]) &&
                     has_number(rows[index + 2]);
  return title ? index + 1 : index;
}

class Tidier {
 public:
  Tidier(Table table, const std::string& file_name, std::vector<std::string>& warnings)
      : table_(std::move(table)), file_name_(file_name), warnings_(warnings) {}

  Result<Table> tidy() && {
    auto& rows = table_.rows;
    if (rows.empty()) return error_at_line(file_name_, 0, "the file holds no table");
    const std::size_t header = find_header(rows);
    table_.header = rows[header];
    if (has_number(table_.header)) {
      return fail(table_.header, "the first row as wide as the table holds numbers, not names; " +
                                     std::string("add a header, or write decimals with a point"));
    }
    if (header > 0)
      warn(rows.front(), "the text above the header is taken for a title, and ignored");
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(header) + 1);
    // Files that were joined repeat the header.
    std::erase_if(rows, [&](const Row& row) { return row.cells == table_.header.cells; });
    if (rows.empty()) return fail(table_.header, "no rows follow the header");
    if (auto done = square(); !done) return done.failure();
    if (auto done = settle_columns(); !done) return done.failure();
    return std::move(table_);
  }

 private:
  [[nodiscard]] Failure fail(const Row& row, const std::string& cause) const {
    return error_at_line(file_name_, row.line, cause);
  }
  void warn(const Row& row, const std::string& cause) {
    warnings_.push_back(fail(row, cause).message);
  }

  Result<> square() {
    const std::size_t width = extent(table_.header);
    table_.header.cells.resize(width);
    for (Row& row : table_.rows) {
      if (row.cells.size() < width || extent(row) > width) {
        const bool more = extent(row) > width;
        return fail(row, "the row has " + counted(std::ssize(row.cells), "cell") +
                             " and the header on line " + std::to_string(table_.header.line + 1) +
                             " has " + std::to_string(width) +
                             (more ? "; quote a cell that holds the separator" : ""));
      }
      row.cells.resize(width);
    }
    return {};
  }

  /// Whether a column with no name is empty, or counts the rows as pandas and R do.
  Result<> check_unnamed(std::size_t column) {
    const auto cell = [column](const Row& row) { return row.cells[column]; };
    if (std::ranges::all_of(table_.rows, &std::string::empty, cell)) return {};
    if (column > 0 ||
        !std::ranges::all_of(
            table_.rows, [](const std::string& text) { return parse_integer(text).has_value(); },
            cell)) {
      return fail(table_.header, "column " + std::to_string(column + 1) + " has no name");
    }
    warn(table_.header, "the first column has no name, so it is taken for an index, and ignored");
    return {};
  }

  Result<> settle_columns() {
    std::vector<std::size_t> kept;
    std::set<std::string> names;
    for (std::size_t column = 0; column < table_.header.cells.size(); ++column) {
      std::string& name = table_.header.cells[column];
      name = std::string(trim_cell(name));
      if (name.empty()) {
        if (auto done = check_unnamed(column); !done) return done;
      } else if (names.insert(name).second) {
        kept.push_back(column);
      } else {
        return fail(table_.header, "two columns are named " + grammar::show(name));
      }
    }
    const auto narrow = [&](Row& row) {
      std::vector<std::string> cells;
      cells.reserve(kept.size());
      for (const std::size_t column : kept) cells.push_back(std::move(row.cells[column]));
      row.cells = std::move(cells);
    };
    narrow(table_.header);
    std::ranges::for_each(table_.rows, narrow);
    return {};
  }

  Table table_;
  const std::string& file_name_;
  std::vector<std::string>& warnings_;
};

}  // namespace

Result<Table> read_table(std::string_view text, const std::string& file_name,
                         std::vector<std::string>& warnings) {
  auto table = split_best(text, file_name);
  if (!table) return table;
  return Tidier(*std::move(table), file_name, warnings).tidy();
}

}  // namespace tunemq::formats
