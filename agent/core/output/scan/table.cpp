#include "agent/core/output/scan/table.hpp"

#include <algorithm>

#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kMaxRowBytes = 2000;

/// A blank line, or one that only draws a border.
bool is_rule(std::string_view line) { return std::ranges::none_of(line, is_word); }

/// Turns most prose down before it is split: a header has no number, and it has a separator or
/// starts with a counter.
bool may_be_header(std::string_view line) {
  const auto starts_number = [](char before, char c) { return before == ' ' && is_digit(c); };
  if (std::ranges::adjacent_find(line, starts_number) != line.end()) return false;
  line = trim(line);
  return std::ranges::any_of(
             line, [](char c) { return c == '|' || c == '\t' || c == ',' || !is_ascii(c); }) ||
         contains(line, "  ") || is_counter_name(line.substr(0, line.find(' ')));
}

}  // namespace

std::vector<std::string_view> TableReader::split_cells(std::string_view line, Separator separator) {
  const auto take_separator = [&](std::string_view& text) {
    switch (separator) {
      case Separator::border:
        return take_cell_border(text);
      case Separator::tab:
        return consume(text, "\t");
      case Separator::comma:
        return consume(text, ",");
      case Separator::wide_gap:
        return consume(text, "  ") || consume(text, "\t");
      case Separator::space:
        return consume(text, " ") || consume(text, "\t");
    }
    return false;
  };
  const bool keeps_empty = separator != Separator::wide_gap && separator != Separator::space;
  std::vector<std::string_view> cells;
  std::string_view rest = trim(line);
  if (separator == Separator::border) take_separator(rest);
  while (!rest.empty()) {
    const std::string_view start = rest;
    std::size_t size = 0;
    for (; !rest.empty() && !take_separator(rest); ++size) rest.remove_prefix(1);
    const std::string_view cell = trim(start.substr(0, size));
    if (keeps_empty || !cell.empty()) cells.push_back(cell);
  }
  return cells;
}

bool TableReader::read_header(std::string_view line, const std::vector<Mention>& mentions,
                              Separator separator) {
  const std::vector<std::string_view> titles = split_cells(line, separator);
  const auto is_number = [](std::string_view title) { return read_number(title).has_value(); };
  if (titles.size() < 2 || std::ranges::any_of(titles, is_number)) return false;
  TableReader table;
  for (std::size_t index = 0; index < titles.size(); ++index) {
    const auto mention = std::ranges::find(mentions, titles[index], &Mention::name);
    if (mention != mentions.end()) {
      if (std::ranges::count(titles, mention->name) > 1) return false;
      table.columns_.push_back({mention->name, index});
    } else if (!table.counter_column_ && is_counter_name(titles[index])) {
      table.counter_column_ = index;
    }
  }
  // Words between single spaces are a sentence, unless they start as a table does.
  const bool is_sentence = separator == Separator::space && table.counter_column_ != 0;
  if (table.columns_.empty() || is_sentence) return false;
  table.separator_ = separator;
  table.width_ = titles.size();
  *this = std::move(table);
  return true;
}

std::optional<TableReader::Row> TableReader::read_row(std::string_view line) const {
  std::string_view start = trim_start(line);
  take_cell_border(start);
  if (!is_digit(char_at(trim_start(start), 0))) return std::nullopt;
  std::vector<std::string_view> cells = split_cells(line, separator_);
  if (cells.size() != width_ && separator_ == Separator::wide_gap) {
    cells = split_cells(line, Separator::space);  // Wide numbers leave only one space.
  }
  const auto is_word_cell = [](std::string_view cell) {
    return is_letter(char_at(cell, 0)) && !read_number(cell) && !starts_with_placeholder(cell);
  };
  if (cells.size() != width_ || std::ranges::any_of(cells, is_word_cell)) return std::nullopt;

  Row row{.is_ambiguous = !counter_column_ && has_row_};
  if (counter_column_) {
    std::string_view cell = cells[*counter_column_];
    const std::size_t at = offset_in(line, cell);
    const std::optional<double> count = take_count(cell);
    if (!count) return std::nullopt;
    row.counter = Counter{.value = *count, .word_at = at, .number_at = at};
  }
  for (const Column& column : columns_) {
    const std::string_view cell = cells[column.index];
    const std::size_t at = offset_in(line, cell);
    row.cells.push_back({column.name, MentionForm::cell, at, at, read_number(cell)});
  }
  return row;
}

std::optional<TableReader::Row> TableReader::read(std::string_view line,
                                                  const std::vector<Mention>& mentions) {
  if (line.size() > kMaxRowBytes) return std::nullopt;
  const auto is_bare = [](const Mention& mention) { return mention.form == MentionForm::bare; };
  if (!mentions.empty() && std::ranges::all_of(mentions, is_bare) && may_be_header(line)) {
    for (const Separator separator : {Separator::border, Separator::tab, Separator::comma,
                                      Separator::wide_gap, Separator::space}) {
      if (read_header(line, mentions, separator)) return std::nullopt;
    }
  }
  if (!is_open() || is_rule(line)) return std::nullopt;

  std::optional<Row> row = read_row(line);
  // After another line, only a counter that goes on shows that a row is still of this table.
  const bool goes_on =
      row && row->counter && (!last_counter_ || row->counter->value > last_counter_);
  if (was_interrupted_ && row && !goes_on) {
    columns_.clear();
    return std::nullopt;
  }
  was_interrupted_ = !row;
  if (!row) return std::nullopt;
  has_row_ = true;
  if (row->counter) last_counter_ = row->counter->value;
  return row;
}

}  // namespace tunemq::agent
