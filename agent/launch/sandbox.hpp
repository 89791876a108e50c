/// `sandbox: strict`: what this machine can enforce, and by which means.
#pragma once

#include <optional>
#include <string>

#include "schemas/base/result.hpp"

namespace tunemq::agent {

struct StrictSandbox {
  std::optional<std::string> bubblewrap;  ///< Its path. If absent, Landlock is used.
  bool isolates_network = false;

  /// Such as "Landlock 6".
  [[nodiscard]] std::string describe() const;
};

/// Tries what this machine has, or only what TUNEMQ_SANDBOX names. The failure says what it lacks.
Result<StrictSandbox> probe_strict_sandbox();

/// What to do where probe_strict_sandbox() fails.
[[nodiscard]] std::string strict_sandbox_advice();

}  // namespace tunemq::agent
