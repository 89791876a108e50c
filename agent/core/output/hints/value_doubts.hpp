/// Notices when the printed value that counts for an objective may not be the one that is meant.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/core/output/hints/pattern_offer.hpp"
#include "agent/core/output/scan/labels.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// A value, and the kind of label that stands before its name.
struct LabelledValue {
  SeenValue seen;
  LabelKind kind = LabelKind::none;

  [[nodiscard]] Label label() const;
  /// Whether the same print statement wrote `line`. That is far quicker to tell than the label.
  [[nodiscard]] bool has_same_wording(std::string_view line, const Mention& mention) const;
};

/// Follows one objective through the output. Later lines can settle a doubt, so the notices are
/// asked for at the end.
class ValueDoubts {
 public:
  /// `objective` must outlive it.
  explicit ValueDoubts(const Objective& objective) : objective_(&objective) {}

  [[nodiscard]] const Objective& objective() const { return *objective_; }

  /// A mention in a form that counts, whether or not its value is a number.
  void on_counted(std::string_view line, const Mention& mention);
  /// A number that does not count, since it is in a less certain form than those that do.
  void on_passed_over(std::string_view line, const Mention& mention);

  void add_notices(std::vector<Notice>& notices) const;

 private:
  void on_unreadable(std::string_view line, const Mention& mention);
  /// Returns the kind of the mention's label.
  LabelKind follow_label(std::string_view line, const Mention& mention);
  void look_for_running_mean(std::string_view line, const Mention& mention);
  [[nodiscard]] bool repeats_earlier_value(const PrintedNumber& number) const;
  [[nodiscard]] std::string offer(const LabelledValue& wanted, std::string_view other_line) const;
  [[nodiscard]] Notice two_labels_notice() const;

  const Objective* objective_;
  std::optional<double> last_;
  double lowest_ = 0;
  double highest_ = 0;
  std::optional<LabelledValue> labelled_;  ///< The latest value that repeats no earlier one.
  std::optional<std::pair<LabelledValue, LabelledValue>> two_labels_;
  std::optional<LabelledValue> passed_over_;
  /// The value before the latest, if only the latest is on a progress bar.
  std::optional<LabelledValue> replaced_by_bar_;
  std::optional<std::string> unreadable_;  ///< The quoted line, if no number has come since.
  std::optional<SeenValue> running_mean_;  ///< In brackets after the latest value.
  bool brackets_matched_once_ = false;
};

}  // namespace tunemq::agent
