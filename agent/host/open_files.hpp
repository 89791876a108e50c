/// How many workers an agent can run within its limit on open files.
#pragma once

#include <cstddef>

namespace tunemq::agent {

/// Raises this process's limit as far as is useful and allowed, and returns the number of workers
/// that fit within it, which is at least 1. Up to half as many supervisors may be kept idle.
[[nodiscard]] std::size_t raise_open_file_limit();

}  // namespace tunemq::agent
