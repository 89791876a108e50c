/// Asks NVIDIA's management library, which is loaded at run time, for the host's GPUs.
#pragma once

#include <string>
#include <vector>

#include "agent/host/host.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::agent {

struct NvidiaGpus {
  /// By UUID, in the order of the PCI bus. A GPU in MIG mode is replaced by its instances.
  std::vector<Device> devices;
  std::vector<std::string> warnings;
};

/// `not_found` if there is no such library.
Result<NvidiaGpus> list_nvidia_gpus(const std::string& library);

/// CUDA loads its kernel module `nvidia-uvm` on first use, with the setuid program nvidia-modprobe.
/// Trials can gain no privileges, so this does it for them. It gives a warning if it cannot.
[[nodiscard]] std::optional<std::string> load_cuda_module(const HostSources& sources);

}  // namespace tunemq::agent
