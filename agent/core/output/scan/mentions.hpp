/// Finds a metric's name in a line, and the value that the line gives it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/core/output/scan/number.hpp"

namespace tunemq::agent {

/// How a line ties a value to a name.
enum class MentionForm : std::uint8_t {
  assigned,  ///< `loss=0.3`, `loss: 0.3` or a key of JSON.
  pattern,   ///< A group of the spec's pattern.
  spaced,    ///< `loss 0.3` or `| loss | 0.3 |`. Prose can look like this, so it is less certain.
  cell,      ///< A table's cell below the name.
  bare,      ///< The name has no value here: it stands in prose or in a table's header.
};

/// One place where a line holds a name. Offsets count from the start of the line.
struct Mention {
  std::string_view name;  ///< Points into the rules, so it outlives the line.
  MentionForm form = MentionForm::bare;
  std::size_t name_at = 0;
  std::size_t value_at = 0;
  std::optional<PrintedNumber> number;  ///< Absent if what stands at `value_at` is not one.

  [[nodiscard]] bool is_explicit() const {
    return form == MentionForm::assigned || form == MentionForm::pattern;
  }
};

/// Appends each place where `name` stands whole: `val_loss` and `train/loss` are not `loss`.
void find_mentions(std::string_view line, std::string_view name, std::vector<Mention>& mentions);

/// The first `name=value` or `name: value`, of any name, whose separator is at or after `from`.
struct NamedValue {
  std::string_view name;   ///< The last word before the separator, or all that is quoted.
  std::string_view value;  ///< To the end of the line.
};
[[nodiscard]] std::optional<NamedValue> next_named_value(std::string_view line, std::size_t& from);

/// Whether a name that follows `text` would be part of a longer name.
[[nodiscard]] bool joins_next_name(std::string_view text);

/// Whether the line is a frame of a progress bar.
[[nodiscard]] bool is_progress_bar(std::string_view line);

}  // namespace tunemq::agent
