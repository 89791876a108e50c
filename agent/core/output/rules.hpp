#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace re2 {
class RE2;
}

namespace tunemq::agent {

/// What one line says.
struct Reading {
  Metrics metrics;
  std::optional<double> step;  ///< As printed.
};

/// Which scores to look for in printed lines. Made once per plan, and shared by its workers.
class OutputRules {
 public:
  /// Records the objectives, the constraints, `metrics`, and the named groups of `pattern`.
  static Result<OutputRules> compile(const Spec& spec);

  /// `line` holds no escape sequence. A name with a group in the pattern is read by it alone.
  [[nodiscard]] Reading read(std::string_view line) const;

  [[nodiscard]] const std::vector<std::string>& objectives() const { return objectives_; }
  /// Whether printed values of this name are recorded.
  [[nodiscard]] bool records(const std::string& name) const;
  [[nodiscard]] bool has_objective(const Metrics& metrics) const;
  /// The value of the first objective, if `metrics` has it.
  [[nodiscard]] std::optional<double> score_in(const Metrics& metrics) const;
  /// Renames `eval/reward` to `eval.reward` where the spec names only the latter.
  void adopt_dotted_names(Metrics& metrics) const;

  [[nodiscard]] bool has_pattern() const { return pattern_ != nullptr; }
  [[nodiscard]] bool has_metrics_file() const { return has_metrics_file_; }
  /// Whether captured reports come without the user's having asked for them.
  [[nodiscard]] bool capture_is_automatic() const { return capture_is_automatic_; }

 private:
  bool has_metrics_file_ = false;
  bool capture_is_automatic_ = true;
  std::vector<std::string> recorded_;
  std::vector<std::string> objectives_;
  std::vector<std::string> names_;
  std::shared_ptr<const re2::RE2> pattern_;
};

}  // namespace tunemq::agent
