/// Asks NVIDIA's management library, which is loaded at run time, for the host's GPUs.
#pragma once

#include <string>
#include <vector>

#include "agent/host/host.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::agent {

/// NVIDIA's GPUs by UUID, in NVML's order. `not_found` if there is no such library.
Result<std::vector<Device>> list_nvidia_gpus(const std::string& library);

}  // namespace tunemq::agent
