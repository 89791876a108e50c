/// Finds the GPUs of NVIDIA, AMD and Intel that the agent may use, within the visibility variables
/// of its own environment.
#pragma once

#include "agent/host/host.hpp"

namespace tunemq::agent {

/// Sets `gpus` and `gpu_vendor`, and may add a warning.
void find_gpus(const HostOptions& options, const HostSources& sources, Host& host);

[[nodiscard]] std::vector<Device> find_xpus(const HostOptions& options, const HostSources& sources);

}  // namespace tunemq::agent
