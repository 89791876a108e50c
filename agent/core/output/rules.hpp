/// Says which names an experiment looks for in printed lines, and finds them in one line.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/core/output/scan/counters.hpp"
#include "agent/core/output/scan/mentions.hpp"
#include "schemas/base/result.hpp"
#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace re2 {
class RE2;
}

namespace tunemq::agent {

/// What one line says. It points into that line and into the rules.
struct Reading {
  std::vector<Mention> mentions;  ///< Those of one name are in the order of the line.
  Counters counters;              ///< Looked for only if some mention has a number.
};

/// Made once per plan, and shared by its workers.
class OutputRules {
 public:
  /// Records the objectives, the constraints, `metrics`, and the named groups of `pattern`.
  static Result<OutputRules> compile(const Spec& spec);

  /// Replaces `reading`, and reuses its memory. `line` holds no escape sequence. A name with a
  /// group in the pattern is read by the pattern alone.
  void read(std::string_view line, Reading& reading) const;

  [[nodiscard]] const std::vector<Objective>& objectives() const { return objectives_; }
  [[nodiscard]] bool is_objective(std::string_view name) const;
  /// Whether printed values of this name are recorded.
  [[nodiscard]] bool records(const std::string& name) const;
  [[nodiscard]] bool pattern_reads(const std::string& name) const;
  [[nodiscard]] bool has_objective(const Metrics& metrics) const;
  /// The value of the first objective, if `metrics` has it.
  [[nodiscard]] std::optional<double> score_in(const Metrics& metrics) const;
  /// Renames `eval/reward` to `eval.reward` where the spec names only the latter.
  void adopt_dotted_names(Metrics& metrics) const;

  [[nodiscard]] const std::optional<EarlyStopping>& early_stopping() const { return stopping_; }
  /// Absent unless the user gave it.
  [[nodiscard]] std::optional<Step> max_step() const;
  [[nodiscard]] bool has_pattern() const { return pattern_ != nullptr; }
  [[nodiscard]] bool has_metrics_file() const { return has_metrics_file_; }
  /// Whether captured reports come without the user's having asked for them.
  [[nodiscard]] bool capture_is_automatic() const { return capture_is_automatic_; }

 private:
  std::vector<Objective> objectives_;
  std::vector<std::string> recorded_names_;  ///< All that the spec names.
  std::vector<std::string> scanned_names_;   ///< Those of them that the pattern has no group for.
  std::shared_ptr<const re2::RE2> pattern_;
  std::optional<EarlyStopping> stopping_;
  bool has_metrics_file_ = false;
  bool capture_is_automatic_ = true;
};

}  // namespace tunemq::agent
