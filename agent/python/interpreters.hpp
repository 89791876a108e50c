/// Finds the Python interpreters on this machine. Both functions start processes and wait for
/// them, so they must not be called on the thread of the event loop.
#pragma once

#include <string>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// The versions that are on PATH, such as "3.11". That of `python3` comes first.
[[nodiscard]] std::vector<std::string> find_python_versions();

/// The client's own interpreter if this machine has it at that version, else one from PATH.
Result<std::string> choose_python(const PythonFunction& function);

}  // namespace tunemq::agent
