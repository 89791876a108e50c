/// Splits CSV text into rows and cells, as RFC 4180 defines them. What the rows mean, such as which
/// one is the header, is the caller's business.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq {

struct CsvCell {
  enum class Quoting : std::uint8_t {
    none,
    quoted,
    /// It starts with a quote that is never closed, or text follows its closing quote. The cell
    /// then ends at the next separator or line end, and its quotes stay in `text`.
    broken,
  };

  std::string text;  ///< Without its quotes, and without the spaces around it.
  Quoting quoting = Quoting::none;
};

struct CsvRow {
  std::size_t line = 0;     ///< The line on which it starts, counted from 0.
  std::string_view source;  ///< The row as it was written, without its line end.
  std::vector<CsvCell> cells;
};

/// Between quotes, separators and line ends are text and `""` is one quote; a backslash is always
/// text. Lines end with LF, CRLF or CR. Rows whose cells are all empty are left out.
class CsvReader {
 public:
  /// `text` outlives the reader and its rows.
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Nothing at the end of the text. Fails only if the row has more than `max_cells` cells.
  Result<std::optional<CsvRow>> next(std::size_t max_cells);

 private:
  std::string_view rest_;
  char separator_;
  std::size_t line_ = 0;
};

/// All the rows of a CsvReader. Fails only if they have more than `max_cells` cells in all.
Result<std::vector<CsvRow>> parse_csv(std::string_view text, char separator, std::size_t max_cells);

}  // namespace tunemq
