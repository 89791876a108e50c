/// The forms in which programs print a name and a number.
#pragma once

#include <optional>
#include <string_view>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::agent {

/// The text on both sides of a `=` or a `:`.
struct Pair {
  std::string_view before;  ///< Ends with the name.
  std::string_view after;   ///< Starts with the value.
  char quote = 0;           ///< The one that closes the name, if any.

  /// Whole names only: `val_loss` and `train/loss` are not `loss`.
  [[nodiscard]] bool is_named(std::string_view name) const;
  /// The last word, or all that is quoted. May be empty.
  [[nodiscard]] std::string_view name() const;
};

/// The first pair whose separator is at or after `from`, which is moved past it.
[[nodiscard]] std::optional<Pair> next_pair(std::string_view line, std::size_t& from);

/// The number that `text` starts with: `-7.5e-05`, `.4`, `nan`, `"0.3"`, `tensor(0.25)`, `12ms`.
/// Nothing for what only starts like one, such as `1.2.3` or `0,31`.
[[nodiscard]] std::optional<double> leading_number(std::string_view text);

/// From `step`, else `epoch`, in any case and also as in `Epoch 3/10`; else from XGBoost's `[7]`.
[[nodiscard]] std::optional<double> printed_step(std::string_view line);

/// JSON as Python writes it: a bare `NaN`, `Infinity` or `-Infinity` is read as that text.
Result<Value> parse_python_json(std::string_view text);

/// A number, or text that starts with one.
[[nodiscard]] std::optional<double> number_in(const Value& value);

}  // namespace tunemq::agent
