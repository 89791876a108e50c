/// Finds the GPUs of NVIDIA, AMD and Intel that the agent may use, within the visibility variables
/// of its own environment.
#pragma once

#include "agent/host/host.hpp"

namespace tunemq::agent {

/// Sets `gpus`, `gpu_vendor` and `gpu_numbering`, and may add warnings.
void find_gpus(const HostOptions& options, const HostSources& sources, Host& host);

/// Sets `xpus` and `xpu_numbering`.
void find_xpus(const HostOptions& options, const HostSources& sources, Host& host);

}  // namespace tunemq::agent
