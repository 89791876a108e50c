/// Python interpreters on this machine. Each call runs them, so make it off the loop.
#pragma once

#include <string>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// Those on PATH, such as "3.11".
[[nodiscard]] std::vector<std::string> find_python_versions();

/// The client's own interpreter if this machine has it at that version, else one from PATH.
Result<std::string> choose_python(const PythonFunction& function);

}  // namespace tunemq::agent
