/// Names the process that has asked for a trial, and tells whether such a process has died. A name
/// is `PID START PLACE`, as in the Python package, so either can check the other's. PLACE is the
/// host, its boot, and the namespaces in which the two numbers have a meaning.
#pragma once

#include <optional>
#include <string>

namespace tunemq {

/// Nothing if /proc does not say where this process runs.
[[nodiscard]] std::optional<std::string> own_holder_name();

/// False only if the process has certainly ended.
[[nodiscard]] bool holder_may_be_alive(const std::string& holder);

}  // namespace tunemq
