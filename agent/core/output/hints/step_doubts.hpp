/// Notices when the steps of printed scores would mislead early stopping.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/core/output/hints/pattern_offer.hpp"
#include "agent/core/output/rules.hpp"
#include "agent/core/output/steps.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// Follows the lines that give the first objective. Without early stopping it doubts only a step
/// that starts again in each epoch: other orders, such as one fold after another, do no harm.
class StepDoubts {
 public:
  /// `rules` must outlive it.
  explicit StepDoubts(const OutputRules& rules) : rules_(&rules) {}

  /// The mention must have a number.
  void on_score(std::string_view line, const Mention& mention, const Counters& counters,
                const PlacedStep& placed);

  void add_notices(std::vector<Notice>& notices) const;
  /// For scores that were read only once the trial had ended.
  void add_read_too_late_notice(std::vector<Notice>& notices) const;

 private:
  struct Score {
    SeenValue seen;
    Counters counters;
    PlacedStep placed;
  };
  struct Reversal {
    Score before;
    Score after;
  };

  void follow_order(const Score& previous, const Score& next);
  [[nodiscard]] std::string remedy(const Score& wanted, const PatternNeeds& needs,
                                   std::string_view otherwise) const;
  [[nodiscard]] std::optional<Notice> steps_go_back() const;
  [[nodiscard]] std::optional<Notice> steps_count_batches() const;
  [[nodiscard]] std::optional<Notice> scored_before_training() const;
  [[nodiscard]] std::optional<Notice> only_last_frame() const;

  const OutputRules* rules_;
  std::int64_t scores_ = 0;
  Score first_;
  std::optional<Score> second_;  ///< The first at another step than `first_`.
  Score previous_;
  Score latest_;
  /// A closing line may name the best step, so a step back only counts once steps go on from it.
  std::optional<Reversal> reversal_;
  bool went_on_after_reversal_ = false;
};

}  // namespace tunemq::agent
