/// Reads tables whose header holds the name of a metric.
///
///     epoch  train_loss  valid_loss
///     0      1.6         1.75
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/core/output/scan/counters.hpp"
#include "agent/core/output/scan/mentions.hpp"

namespace tunemq::agent {

/// Follows the lines of one stream. A row must have as many cells as the header, and start with a
/// number, so that a row of a class or of a file is never taken for the result.
class TableReader {
 public:
  struct Row {
    std::vector<Mention> cells;
    std::optional<Counter> counter;  ///< From a column such as `epoch` or `Iter`.
    /// It is not the first row of a table without a counter, so no row is plainly the result.
    bool is_ambiguous = false;
  };

  /// `mentions` are those of `line`. The row points into `line`.
  [[nodiscard]] std::optional<Row> read(std::string_view line,
                                        const std::vector<Mention>& mentions);

  /// Whether a line with no mention could matter.
  [[nodiscard]] bool is_open() const { return !columns_.empty(); }

 private:
  /// What separates two cells. Where a title has a space in it, one space does not.
  enum class Separator : std::uint8_t { border, tab, comma, wide_gap, space };

  struct Column {
    std::string_view name;  ///< Points into the rules.
    std::size_t index = 0;
  };

  static std::vector<std::string_view> split_cells(std::string_view line, Separator separator);
  bool read_header(std::string_view line, const std::vector<Mention>& mentions,
                   Separator separator);
  [[nodiscard]] std::optional<Row> read_row(std::string_view line) const;

  std::vector<Column> columns_;
  Separator separator_ = Separator::space;
  std::size_t width_ = 0;
  std::optional<std::size_t> counter_column_;
  std::optional<double> last_counter_;
  bool has_row_ = false;
  bool was_interrupted_ = false;  ///< Another line has come since the header or the last row.
};

}  // namespace tunemq::agent
