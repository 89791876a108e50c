#include "schemas/import/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/csv.hpp"
#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
namespace {

using CsvRows = std::vector<CsvRow>;

/// The first wins a tie, so those that are rare inside cells come first.
constexpr std::string_view kSeparators = "\t;,|";
/// Excel takes a first line such as `sep=;` to name the separator.
constexpr std::string_view kSeparatorLine = "sep=";

/// The layout of a file is judged from this many rows at its top. The rest are read one at a time.
constexpr std::size_t kRowsToJudge = 20'000;

Result<CsvRows> read_top_rows(CsvReader& reader) {
  CsvRows rows;
  for (std::size_t cells = 0; cells < limits::kSpecValues && rows.size() < kRowsToJudge;) {
    auto row = reader.next(limits::kSpecValues);
    if (!row) return row.failure();
    if (!*row) break;
    cells += rows.emplace_back(std::move(**row)).cells.size();
  }
  return rows;
}

/// The number of cells up to the last one that is filled.
std::size_t width_of(const CsvRow& row) {
  std::size_t size = row.cells.size();
  while (size > 0 && row.cells[size - 1].text.empty()) --size;
  return size;
}

bool has_several_values(const CsvRow& row) {
  return row.cells.size() - std::ranges::count(row.cells, "", &CsvCell::text) > 1;
}

bool has_broken_quotes(const CsvRow& row) {
  return std::ranges::count(row.cells, CsvCell::Quoting::broken, &CsvCell::quoting) > 0;
}

bool is_number(const CsvCell& cell) {
  std::string text = cell.text;
  std::ranges::replace(text, ',', '.');
  return grammar::parse_decimal(text).has_value();
}

bool has_number(const CsvRow& row) { return std::ranges::any_of(row.cells, is_number); }

bool has_space(const CsvRow& row) { return row.source.find(' ') != std::string_view::npos; }

/// A line such as `Project:,Alpha`, of the kind that stands above the header of an export.
bool is_caption(const CsvRow& row) {
  return row.cells.front().text.ends_with(':') && !row.cells[width_of(row) - 1].text.ends_with(':');
}

/// A comment starts with `# `. So `#ff0000,2` is a row, and so is `"# 1",2`.
bool is_comment(const CsvRow& row) { return row.source.starts_with("# ") || row.source == "#"; }

/// The most common width among the rows with several values, and how many rows have it.
struct UsualWidth {
  std::size_t cells = 1;
  std::size_t rows = 0;
};

UsualWidth usual_width(const CsvRows& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const CsvRow& row : rows) {
    if (has_several_values(row) && !has_broken_quotes(row) && !is_comment(row)) {
      ++counts[width_of(row)];
    }
  }
  UsualWidth usual;
  for (const auto& [cells, count] : counts) {
    if (count > usual.rows) usual = {cells, count};
  }
  return usual;
}

/// The separator that gives the most rows of one width.
char find_separator(std::string_view text) {
  if (text.starts_with(kSeparatorLine) && text.find('\n') == kSeparatorLine.size() + 1) {
    return text[kSeparatorLine.size()];
  }
  char best = ',';
  std::size_t most_rows = 0;
  for (const char separator : kSeparators) {
    if (text.find(separator) == std::string_view::npos) continue;
    CsvReader reader(text, separator);
    const auto rows = read_top_rows(reader);
    // There are too many cells. The caller reports that when it splits the text.
    if (!rows) return separator;
    const std::size_t regular_rows = usual_width(*rows).rows;
    if (regular_rows > most_rows) {
      best = separator;
      most_rows = regular_rows;
    }
  }
  return best;
}

/// Whether a column's name is just like the value below it, as `a.wav` is like `b.wav`, and `s01`
/// like `s02`.
bool resembles_value(std::string name, std::string value) {
  const auto extension = [](std::string_view path) {
    return path.substr(std::min(path.rfind('.'), path.size()));
  };
  if (name.find('/') != std::string::npos && value.find('/') != std::string::npos) return true;
  if (!extension(name).empty() && extension(name) == extension(value)) return true;
  std::ranges::replace_if(name, grammar::is_digit, '0');
  std::ranges::replace_if(value, grammar::is_digit, '0');
  return !name.empty() && name == value;
}

/// Separates the rows of one file from its title, header and comments.
class TableReader {
 public:
  TableReader(const std::string& file_name, std::vector<std::string>& warnings)
      : table_{file_name}, warnings_(warnings) {}

  Result<Table> read(std::string_view text) && {
    if (auto done = split(text, find_separator(text)); !done) return done.failure();
    if (table_.separator != ',' && is_one_column()) {
      warn(*std::ranges::find_if(rows_, has_several_values),
           fmt::format("the file is read as one column, so {} is part of a value",
                       grammar::show(std::string(1, table_.separator))));
      if (auto done = split(text, ','); !done) return done.failure();
    }
    for (const auto step :
         {&TableReader::take_header, &TableReader::take_rows, &TableReader::take_columns}) {
      if (auto done = (this->*step)(); !done) return done.failure();
    }
    return std::move(table_);
  }

 private:
  [[nodiscard]] Failure fail(const CsvRow& row, std::string_view cause) const {
    return error_at_line(table_.file_name, row.line, cause);
  }
  void warn(const CsvRow& row, std::string_view cause) {
    warnings_.push_back(fail(row, cause).message);
  }

  Result<> split(std::string_view text, char separator) {
    reader_ = {text, separator};
    auto rows = read_top_rows(reader_);
    if (!rows) return error_in_file(table_.file_name, rows.failure().message);
    table_.separator = separator;
    rows_.clear();
    comments_.clear();
    for (CsvRow& row : *rows) {
      if (row.line == 0 && row.source.starts_with(kSeparatorLine)) continue;
      (is_comment(row) ? comments_ : rows_).push_back(std::move(row));
    }
    if (rows_.empty()) return error_at_line(table_.file_name, 0, "the file holds no table");
    return {};
  }

  /// Whether the file has one column, and the separator is only part of some values, as in the
  /// lines `pattern`, `foo|bar`, `baz`. If the first line were a title above a wider table, most
  /// lines below would have the separator.
  [[nodiscard]] bool is_one_column() const {
    const auto first_wide = std::ranges::find_if(rows_, has_several_values);
    if (first_wide == rows_.end() || rows_.front().cells.size() > 1) return false;
    const std::span<const CsvRow> below(first_wide + 1, rows_.end());
    const auto narrow_rows =
        std::ranges::count_if(below, [](const CsvRow& row) { return row.cells.size() == 1; });
    return 2 * narrow_rows >= std::ssize(below);
  }

  [[nodiscard]] bool follows_gap(std::size_t row) const {
    return rows_[row].line > rows_[row - 1].line + 1;
  }

  /// With one column, widths cannot show the header. A title is recognised as lines with spaces in
  /// them, followed by an empty line, a name with no spaces, and a number.
  [[nodiscard]] std::size_t find_header_of_one_column() const {
    for (std::size_t row = 1; row + 1 < rows_.size() && has_space(rows_[row - 1]); ++row) {
      if (!follows_gap(row)) continue;
      const bool is_name = !has_space(rows_[row]) && !has_number(rows_[row]);
      return is_name && has_number(rows_[row + 1]) && !follows_gap(row + 1) ? row : 0;
    }
    return 0;
  }

  /// The row after the captions that start at `first`, if an empty line sets them off. Else
  /// `first`.
  [[nodiscard]] std::size_t skip_captions(std::size_t first) const {
    std::size_t row = first;
    while (row + 2 < rows_.size() && is_caption(rows_[row])) ++row;
    return row > first && follows_gap(row) ? row : first;
  }

  /// Whether the row that is taken for the header could as well be a title above the real one.
  [[nodiscard]] bool may_be_title(std::size_t header) const {
    if (header + 2 >= rows_.size() || has_number(rows_[header + 1])) return false;
    if (is_caption(rows_[header])) return true;
    return rows_[header].cells.size() == 1 && has_space(rows_[header]) &&
           (follows_gap(header + 1) || has_number(rows_[header + 2]));
  }

  /// The header is the first row that is as wide as the table, unless that one is a sentence.
  [[nodiscard]] std::size_t find_header() const {
    const UsualWidth usual = usual_width(rows_);
    if (usual.rows == 0) return find_header_of_one_column();
    std::size_t index = 0;
    while (width_of(rows_[index]) < usual.cells || !has_several_values(rows_[index])) ++index;
    index = skip_captions(index);
    // A sentence with commas can be as wide as the table. It is taken for a title if it has a space
    // after a separator, and is followed by a row of names and then one with numbers.
    const std::string spaced{table_.separator, ' '};
    const auto is_spaced = [&](const CsvRow& row) {
      return row.source.find(spaced) != std::string_view::npos;
    };
    const bool is_title = index + 2 < rows_.size() && is_spaced(rows_[index]) &&
                          !is_spaced(rows_[index + 1]) && !has_number(rows_[index + 1]) &&
                          has_number(rows_[index + 2]);
    return is_title ? index + 1 : index;
  }

  /// Whether the line above the header might be the real header, of rows that have too many cells.
  [[nodiscard]] bool is_title_doubtful(std::size_t header) const {
    const CsvRow& title = rows_[header - 1];
    return title.line + 1 == rows_[header].line && title.cells.size() == width_of(title) &&
           !has_space(title) && std::ranges::none_of(std::span(rows_).subspan(header), has_number);
  }

  /// NumPy's `savetxt` writes the header as a comment, right above the first row of numbers.
  void uncomment_header() {
    const CsvRow& first = rows_.front();
    const auto above = std::ranges::find(comments_, first.line - 1, &CsvRow::line);
    if (above == comments_.end() || !has_number(first) || above->cells.size() != first.cells.size())
      return;
    if (!std::ranges::all_of(first.cells, is_number)) {
      warn(*above, "this comment is taken for the header; if it is none, add a line of names");
    }
    above->cells.front().text.erase(0, 1);
    rows_.insert(rows_.begin(), std::move(*above));
    comments_.erase(above);
  }

  Result<> take_header() {
    uncomment_header();
    const std::size_t index = find_header();
    header_ = rows_[index];
    if (has_number(header_)) {
      return fail(header_,
                  "the first row as wide as the table holds numbers, not names; add a header that "
                  "names every column in words, or write decimals with a point");
    }
    if (index > 0 && is_title_doubtful(index)) {
      return fail(rows_[index - 1],
                  fmt::format("this is a title, or a header with fewer cells than its rows; leave "
                              "an empty line under a title, or quote the cells that hold {}",
                              grammar::show(std::string(1, table_.separator))));
    }
    if (index > 0) {
      warn(rows_.front(), fmt::format("the text above the header on line {} is taken for a title, "
                                      "and ignored",
                                      header_.line + 1));
    }
    if (may_be_title(index))
      warn(header_, "this line is taken for the header; if it is a title, remove it");
    rows_.erase(rows_.begin(), rows_.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    return {};
  }

  /// A comment that has too few cells to be a row needs no warning.
  void warn_of_comments() {
    std::erase_if(comments_, [&](const CsvRow& comment) {
      // An unpaired quote makes a comment take in the lines below it.
      if (comment.source.find('\n') != std::string_view::npos) return false;
      return comment.cells.size() < width_of(header_) || comment.line + 1 < header_.line;
    });
    if (comments_.empty()) return;
    warn(comments_.front(),
         fmt::format("starts with '# ', so it is skipped as a comment ({} in all); if it is a row, "
                     "put its first cell in quotes",
                     counted(std::ssize(comments_), "such line")));
  }

  Result<> take_rows() {
    cells_.resize(width_of(header_));
    for (CsvRow& row : rows_) {
      if (auto done = take_row(row); !done) return done;
    }
    while (true) {
      auto row = reader_.next(limits::kSpecValues);
      if (!row) return error_in_file(table_.file_name, row.failure().message);
      if (!*row) break;
      if (is_comment(**row)) {
        comments_.push_back(std::move(**row));
      } else if (auto done = take_row(**row); !done) {
        return done;
      }
    }
    warn_of_comments();
    if (table_.lines.empty()) return fail(header_, "no rows follow the header");
    return {};
  }

  Result<> take_row(CsvRow& row) {
    // Files that were joined repeat the header.
    if (std::ranges::equal(row.cells, header_.cells, {}, &CsvCell::text, &CsvCell::text)) {
      if (!std::exchange(header_was_repeated_, true)) {
        warn(row, "rows that repeat the header, as this one does, are skipped");
      }
      return {};
    }
    if (auto done = check_row(row); !done) return done;
    if (std::ssize(table_.lines) == limits::kItems) {
      return fail(row, "a table may have " + counted(limits::kItems, "row") + " at most");
    }
    table_.lines.push_back(row.line);
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      cells_[index].push_back(std::move(row.cells[index].text));
    }
    return {};
  }

  Result<> check_row(const CsvRow& row) const {
    constexpr std::string_view kBrokenQuotes =
        "a quote on this line is not closed, or text follows the closing quote; a quote within "
        "quotes is written \"\", and spaces do not separate cells";
    if (has_broken_quotes(header_)) return fail(header_, kBrokenQuotes);
    if (has_broken_quotes(row)) return fail(row, kBrokenQuotes);
    const std::size_t width = cells_.size();
    if (row.cells.size() >= width && width_of(row) <= width) return {};
    return fail(
        row,
        fmt::format("the row has {} and the header on line {} names {}{}",
                    counted(std::ssize(row.cells), "cell"), header_.line + 1, width,
                    row.cells.size() > width ? "; quote a cell that holds the separator" : ""));
  }

  Result<> take_columns() {
    std::set<std::string> names;
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      TableColumn column{std::string(grammar::trim(header_.cells[index].text)),
                         std::move(cells_[index])};
      if (column.name.empty()) {
        if (auto done = check_unnamed(column, index); !done) return done;
        continue;
      }
      if (!names.insert(column.name).second) {
        return fail(header_, "two columns are named " + grammar::show(column.name));
      }
      if (resembles_value(column.name, column.cells.front())) {
        warn(header_, fmt::format("{} looks like a value, but this line is the header and does not "
                                  "run; if it should, add a line of names above it",
                                  grammar::show(column.name)));
      }
      table_.columns.push_back(std::move(column));
    }
    return {};
  }

  /// A column with no name may be left out if it is empty, or counts the rows as pandas and R do.
  Result<> check_unnamed(const TableColumn& column, std::size_t index) {
    if (std::ranges::all_of(column.cells, &std::string::empty)) return {};
    const auto is_integer = [](const std::string& text) { return parse_integer(text).has_value(); };
    if (index > 0 || !std::ranges::all_of(column.cells, is_integer)) {
      return fail(header_, fmt::format("column {} has no name", index + 1));
    }
    warn(header_, "the first column has no name, so it is taken for an index, and ignored");
    return {};
  }

  Table table_;
  std::vector<std::string>& warnings_;
  CsvReader reader_{"", ','};  ///< Stands after the rows at the top.
  CsvRow header_;
  CsvRows rows_;  ///< Those at the top.
  CsvRows comments_;
  std::vector<std::vector<std::string>> cells_;  ///< By column.
  bool header_was_repeated_ = false;
};

}  // namespace

Result<Table> read_table(std::string_view text, const std::string& file_name,
                         std::vector<std::string>& warnings) {
  return TableReader(file_name, warnings).read(text);
}

}  // namespace tunemq::formats
