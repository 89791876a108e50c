/// Writes the `pattern` that would read a given value, for a hint or an error to offer.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "agent/core/output/scan/counters.hpp"
#include "agent/core/output/scan/mentions.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// A value together with a copy of the line that showed it. Offsets count from the line's start.
struct SeenValue {
  std::string line;
  std::size_t name_at = 0;
  std::size_t name_size = 0;  ///< 0 if the name is not on the line, as in a table's row.
  std::size_t value_at = 0;
  double value = 0;

  /// Reuses the memory of `line`. The mention must have a number.
  void assign(std::string_view text, const Mention& mention);
  /// The line in quotes, or of a long one the part around the value.
  [[nodiscard]] std::string quoted() const;
};

/// The line in quotes, or of a long one the part around the offset `focus`.
[[nodiscard]] std::string quote_line(std::string_view line, std::size_t focus = 0);

/// What an offered pattern must do beyond reading the value.
struct PatternNeeds {
  std::string_view label;          ///< A word of the line, before the name, that it must ask for.
  std::optional<Counter> counter;  ///< The number on the line that it must take as the step.
  bool skips_step_zero = false;
  std::string_view other_line;  ///< A line that it must not read.
};

/// The spec's keys, in backticks, that would read `seen` as the objective: a `pattern`, and a new
/// name for the objective if its own cannot name a group. The pattern has been tried on the line.
[[nodiscard]] std::optional<std::string> offer_pattern(const Objective& objective,
                                                       const SeenValue& seen,
                                                       const PatternNeeds& needs = {});

/// `minimize: loss`, in backticks.
[[nodiscard]] std::string objective_key(const Objective& objective, std::string_view name);

}  // namespace tunemq::agent
