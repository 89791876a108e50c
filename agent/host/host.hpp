/// Finds out which cores, memory and devices this machine lets an agent use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/host/quotas.hpp"
#include "schemas/base/resources.hpp"
#include "schemas/messages/records.hpp"

namespace tunemq::agent {

/// What the user states in place of what would be detected.
struct HostOptions {
  std::optional<std::int64_t> cpus;
  std::optional<std::vector<std::string>> gpus;
  std::optional<std::vector<std::string>> xpus;
  std::optional<std::int64_t> memory;
  std::map<std::string, Amount> custom;

  bool operator==(const HostOptions&) const = default;
};

using Variables = std::map<std::string, std::string>;

/// Where discovery looks. Tests point it at folders and libraries of their own.
struct HostSources {
  std::string root;  ///< Put before /proc, /sys and /dev.
  std::string nvml = "libnvidia-ml.so.1";
  std::string nvidia_modprobe = "nvidia-modprobe";
  std::string topology;  ///< In hwloc's synthetic form, such as "core:4 pu:2". Empty: the real one.
  Variables environment;
  std::vector<std::int64_t> affinity;  ///< The cores that this process may run on.

  static HostSources of_this_process();
};

struct Device {
  std::string id;  ///< Its name in a variable such as CUDA_VISIBLE_DEVICES.
  /// The name under which all agents of a host claim it: its UUID, if it has one.
  std::string identity;
  std::string model;  ///< May be empty.
  /// What trials are given in place of `id`, where CUDA is sure to number the device so.
  std::optional<std::string> index;
};

/// Decides which variable shows a trial its GPUs. An agent serves one vendor's.
enum class GpuVendor : std::uint8_t { nvidia, amd };

struct Host {
  /// The cores that it may use, best first: one thread of each physical core, then their siblings.
  std::vector<std::int64_t> cores;
  /// How many CPUs may be reserved at once. A cgroup quota can make this less than the number of
  /// cores; trials then run on whichever cores are unclaimed. `--cpus` can make it more; trials
  /// then share cores.
  Amount cpus;
  /// The user gave `--cpus`, so cores that other agents hold are shared with them.
  bool cpus_stated = false;
  std::int64_t memory = 0;
  GpuVendor gpu_vendor = GpuVendor::nvidia;
  std::vector<Device> gpus;
  std::vector<Device> xpus;
  /// What trials with GPUs, and with XPUs, need so that they number those devices as we do.
  Variables gpu_numbering;
  Variables xpu_numbering;
  /// The control group that gives `memory`, if the kernel kills all in it when one process runs
  /// out.
  std::optional<MemoryGroup> group_killed_whole;
  std::map<std::string, Amount> custom;
  std::vector<std::string> warnings;  ///< Such as a GPU driver that does not answer.

  /// These two fill in the Inventory that the agent sends to the broker.
  [[nodiscard]] Capacity capacity() const;
  [[nodiscard]] Placement ids() const;
};

[[nodiscard]] Host discover_host(const HostOptions& options,
                                 const HostSources& sources = HostSources::of_this_process());

}  // namespace tunemq::agent
