/// The environment variables that keep a trial's libraries to its cores and devices.
#pragma once

#include <cstddef>

#include "agent/host/resource_pool.hpp"

namespace tunemq::agent {

/// The variables that restrict a worker to `placement`, with `threads` threads in each pool.
[[nodiscard]] Confinement confine(Placement placement, std::size_t threads, const Host& host);

}  // namespace tunemq::agent
