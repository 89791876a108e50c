#include "cli/display/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kColumnGap = 2;
constexpr std::size_t kNarrowestText = 12;
constexpr std::size_t kWidestNumber = 24;

/// A number, a time or a size would say something else with its end cut off.
bool must_stay_whole(std::string_view cell) {
  return cell.size() <= kWidestNumber && cell.find_first_of("-0123456789") == 0;
}

class TableLayout {
 public:
  /// A column that only the header fills is left out.
  void measure(const Row& row, bool is_header = false) {
    columns_.resize(std::max(columns_.size(), row.size()));
    for (std::size_t index = 0; index < row.size(); ++index) {
      const std::string cell = printable_line(row[index]);
      const std::size_t width = display_width(cell);
      ColumnWidth& column = columns_[index];
      column.width = std::max(column.width, width);
      column.least =
          std::max(column.least, must_stay_whole(cell) ? width : std::min(width, kNarrowestText));
      column.shown = column.shown || (!is_header && !cell.empty());
    }
  }

  /// Returns the positions of the columns that it has to leave out.
  std::vector<std::size_t> fit(std::size_t screen) {
    std::vector<std::size_t> shown;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      if (columns_[index].shown) shown.push_back(index);
    }
    std::vector<std::size_t> left_out;
    while (shown.size() > 2 && total_width(0) > screen) {
      const auto last_but_one = shown.end() - 2;
      columns_[*last_but_one].shown = false;
      left_out.insert(left_out.begin(), *last_but_one);
      shown.erase(last_but_one);
    }
    std::size_t cap = screen;
    while (cap > 0 && total_width(cap) > screen) --cap;
    for (ColumnWidth& column : columns_) column.width = column.capped(cap);
    return left_out;
  }

  [[nodiscard]] std::string line(const Row& row) const {
    std::string line;
    for (std::size_t index = 0; index < row.size(); ++index) {
      const ColumnWidth& column = columns_[index];
      if (!column.shown) continue;
      const std::string cell = shorten_cell(printable_line(row[index]), column.width);
      line.append(cell).append(column.width - display_width(cell) + kColumnGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line;
  }

 private:
  struct ColumnWidth {
    std::size_t width = 0;
    std::size_t least = 0;  ///< It is never cut to less.
    bool shown = false;

    [[nodiscard]] std::size_t capped(std::size_t cap) const {
      return std::clamp(cap, least, width);
    }
  };

  /// The width of the table if its columns are cut to `cap`, as far as they can be.
  [[nodiscard]] std::size_t total_width(std::size_t cap) const {
    std::size_t total = 0;
    for (const ColumnWidth& column : columns_) {
      if (column.shown) total += (total > 0 ? kColumnGap : 0) + column.capped(cap);
    }
    return total;
  }

  std::vector<ColumnWidth> columns_;
};

}  // namespace

std::vector<std::string> align(const std::vector<Row>& rows) {
  TableLayout layout;
  for (const Row& row : rows) layout.measure(row);
  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const Row& row : rows) lines.push_back(layout.line(row));
  return lines;
}

void print_table(const Row& header, const RowSource& rows) {
  TableLayout layout;
  layout.measure(header, true);
  rows([&](const Row& row) { layout.measure(row); });
  const std::optional<std::size_t> screen = stdout_width();
  Row left_out;
  if (screen) {
    for (const std::size_t index : layout.fit(*screen)) left_out.push_back(header[index]);
  }

  BufferedOutput output;
  output.print(layout.line(header));
  rows([&](const Row& row) { output.print(layout.line(row)); });
  output.flush();
  if (!screen || left_out.empty()) return;
  say(shorten(printable_line("No room for: " + join(left_out, ", ")), *screen));
  say("A pipe gets every column, as with | less -S");
}

void print_table(const Row& header, const std::vector<Row>& rows) {
  print_table(header, [&](const auto& visit) { std::ranges::for_each(rows, visit); });
}

}  // namespace tunemq::cli
