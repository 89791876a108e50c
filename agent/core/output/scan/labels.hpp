/// Finds the word that says what a printed value was measured on, as `val` does in `val loss: 0.3`.
/// Two values of one name with different labels are different metrics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tunemq::agent {

/// In rising order of how likely it is that a user means to tune on them.
enum class LabelKind : std::uint8_t {
  initial,   ///< `initial loss`: measured before the work began.
  other,     ///< `Balanced Accuracy`, `policy loss`.
  summary,   ///< `final loss`, `mean loss`: made from the values before it.
  training,  ///< `train loss`, `[train] loss`.
  none,
  test,
  validation,
};

struct Label {
  LabelKind kind = LabelKind::none;
  std::string_view word;  ///< Points into the line. Empty for `none`.
};

/// The label of the name at `name_at`: the nearest word before it that names a split of the data,
/// else the word that stands directly before it.
[[nodiscard]] Label find_label(std::string_view line, std::size_t name_at);

/// Whether that label is of the kind `initial` or `other`.
[[nodiscard]] bool has_foreign_label(std::string_view line, std::size_t name_at);

}  // namespace tunemq::agent
