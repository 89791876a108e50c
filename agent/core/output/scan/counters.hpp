/// Finds the numbers by which a line says how far the work has got.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace tunemq::agent {

/// `step 3`, `Epoch [3/10]`. Offsets count from the start of the line.
struct Counter {
  double value = 0;
  std::optional<double> total;
  bool has_point = false;  ///< It is written like `0.0`, as a share of the work would be.
  std::size_t word_at = 0;
  std::size_t number_at = 0;

  [[nodiscard]] bool is_complete() const { return total == value; }
};

struct Counters {
  std::optional<Counter> step;
  std::optional<Counter> epoch;
  std::optional<Counter> round;  ///< The `[7]` that starts a line of gradient boosting.
  /// A number that only its place marks as a counter, such as a line's leading `200:` and a tab.
  std::optional<Counter> index;

  [[nodiscard]] bool empty() const { return !step && !epoch && !round && !index; }
};

/// `step` and `epoch` are found in any case. If a line has one twice, the first counts.
[[nodiscard]] Counters find_counters(std::string_view line);

/// `iter 7`, `Iteration 7` or `round 7`.
[[nodiscard]] std::optional<Counter> find_iteration(std::string_view line);

/// Whether a table's column with this title counts steps.
[[nodiscard]] bool is_counter_name(std::string_view word);

}  // namespace tunemq::agent
