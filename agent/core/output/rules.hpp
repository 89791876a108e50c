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

 private:
  std::vector<std::string> objectives_;
  std::vector<std::string> names_;
  std::shared_ptr<const re2::RE2> pattern_;
};

}  // namespace tunemq::agent
