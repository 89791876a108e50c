#include "agent/host/devices.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "agent/host/nvml.hpp"
#include "agent/host/system_files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

using Devices = std::vector<Device>;
using Ids = std::vector<std::string>;

std::optional<Ids> listed_in(const HostSources& sources, const std::string& variable) {
  const auto found = sources.environment.find(variable);
  if (found == sources.environment.end()) return std::nullopt;
  return split_at(found->second, ", ");
}

/// Finds a device by its index, or by the start of its UUID.
const Device* find_device(const Devices& devices, const std::string& id) {
  if (const auto index = parse_integer(id)) {
    return *index >= 0 && *index < std::ssize(devices) ? &devices.at(*index) : nullptr;
  }
  const auto found = std::ranges::find_if(devices, [&](const Device& device) {
    return id.starts_with("GPU-") && device.id.starts_with(id);
  });
  return found != devices.end() ? &*found : nullptr;
}

void add_once(Devices& devices, const Device& device) {
  if (std::ranges::count(devices, device.identity, &Device::identity) == 0) {
    devices.push_back(device);
  }
}

/// The devices with these ids. Trials get each id as it was written. If it names a known device,
/// the result has that device's identity, so that all agents claim it under one name.
Devices devices_named(const Ids& ids, const Devices& known, const std::string& kind) {
  Devices devices;
  for (const std::string& id : ids) {
    const Device* found = find_device(known, id);
    add_once(devices, found != nullptr ? Device{id, found->identity, found->model}
                                       : Device{id, kind + ' ' + id, ""});
  }
  return devices;
}

/// Applies a visibility list as the runtimes do: they stop at the first entry that names no device.
Devices keep_visible(const Devices& devices, const std::optional<Ids>& ids) {
  if (!ids) return devices;
  Devices visible;
  for (const std::string& id : *ids) {
    const Device* found = find_device(devices, id);
    if (found == nullptr) break;
    add_once(visible, *found);
  }
  return visible;
}

/// A container lists the host's devices in /sys, and has only its own in /dev.
bool can_open_render_node(const HostSources& sources, const std::string& minor) {
  return ::access((sources.root + "/dev/dri/renderD" + minor).c_str(), R_OK | W_OK) == 0;
}

/// The UUID by which ROCm knows the GPU, or nothing for one that has no serial number.
std::string amd_uuid(const std::string& serial) {
  unsigned long long number = 0;
  std::from_chars(serial.data(), serial.data() + serial.size(), number);
  return number == 0 ? "" : fmt::format("GPU-{:016x}", number);
}

Devices list_amd_gpus(const HostSources& sources) {
  Devices gpus;
  if (::access((sources.root + "/dev/kfd").c_str(), R_OK | W_OK) != 0) return gpus;
  const std::string nodes = sources.root + "/sys/class/kfd/kfd/topology/nodes/";
  for (const std::int64_t number : numbered_entries(nodes, "")) {
    const std::string node = nodes + std::to_string(number);
    const auto property = [&](const char* key) { return read_property(node + "/properties", key); };
    const std::string minor = property("drm_render_minor");
    if (parse_integer(property("simd_count")) <= 0 || !can_open_render_node(sources, minor))
      continue;
    // The partitions of one card share its serial number.
    std::string id = amd_uuid(property("unique_id"));
    if (id.empty() || std::ranges::count(gpus, id, &Device::id) > 0)
      id = std::to_string(gpus.size());
    gpus.push_back({id, "renderD" + minor, join(read_parts(node + "/name"), " ")});
  }
  return gpus;
}

/// In Level Zero's order: cards by PCI address, then the processor's own graphics.
Devices list_intel_gpus(const HostSources& sources) {
  Devices gpus;
  const std::string nodes = sources.root + "/sys/class/drm/";
  for (const std::int64_t number : numbered_entries(nodes, "renderD")) {
    const std::string minor = std::to_string(number);
    const std::string uevent = fmt::format("{}renderD{}/device/uevent", nodes, minor);
    const std::string model = read_property(uevent, "PCI_ID");
    if (!model.starts_with("8086:") || !can_open_render_node(sources, minor)) continue;
    gpus.push_back({"", read_property(uevent, "PCI_SLOT_NAME"), "Intel " + model});
  }
  std::ranges::sort(gpus, {}, [](const Device& gpu) {
    return std::pair{gpu.identity == "0000:00:02.0", gpu.identity};
  });
  for (std::size_t index = 0; index < gpus.size(); ++index) gpus[index].id = std::to_string(index);
  return gpus;
}

/// The GPUs that CUDA_VISIBLE_DEVICES (`ids`) leaves visible. An index is not replaced by a UUID,
/// because CUDA may number devices differently from NVML. Without a driver, `known` is absent and
/// the list is trusted.
Devices visible_nvidia_gpus(const std::optional<Devices>& known, std::optional<Ids> ids) {
  if (!ids) return known.value_or(Devices{});
  const auto names_nothing = [&](const std::string& id) {
    if (id.starts_with("MIG-")) return false;
    if (known) return find_device(*known, id) == nullptr;
    return !id.starts_with("GPU-") && parse_integer(id) < 0;
  };
  ids->erase(std::ranges::find_if(*ids, names_nothing), ids->end());
  return devices_named(*ids, known.value_or(Devices{}), "gpu");
}

}  // namespace

void find_gpus(const HostOptions& options, const HostSources& sources, Host& host) {
  if (options.gpus && options.gpus->empty()) return;
  const Result<Devices> listed = list_nvidia_gpus(sources.nvml);
  std::optional<Devices> nvidia;
  if (listed) {
    nvidia = *listed;
  } else if (listed.failure().code != FailureCode::not_found && !options.gpus) {
    nvidia.emplace();
    host.warnings.push_back(listed.failure().message);
  }
  const Devices amd = nvidia && !nvidia->empty() ? Devices{} : list_amd_gpus(sources);
  if (!amd.empty()) host.gpu_vendor = GpuVendor::amd;

  const std::optional<Ids> cuda = listed_in(sources, "CUDA_VISIBLE_DEVICES");
  if (options.gpus) {
    host.gpus = devices_named(*options.gpus, amd.empty() ? nvidia.value_or(Devices{}) : amd, "gpu");
  } else if (amd.empty()) {
    host.gpus = visible_nvidia_gpus(nvidia, cuda);
  } else {
    // HIP's indices refer to the devices that ROCR_VISIBLE_DEVICES leaves visible.
    const std::optional<Ids> hip = listed_in(sources, "HIP_VISIBLE_DEVICES");
    host.gpus = keep_visible(keep_visible(amd, listed_in(sources, "ROCR_VISIBLE_DEVICES")),
                             hip ? hip : cuda);
  }
}

std::vector<Device> find_xpus(const HostOptions& options, const HostSources& sources) {
  Devices xpus = list_intel_gpus(sources);
  if (options.xpus) return devices_named(*options.xpus, xpus, "xpu");
  // An empty mask hides nothing. The selector's indices refer to the devices that the mask leaves.
  const std::optional<Ids> mask = listed_in(sources, "ZE_AFFINITY_MASK");
  if (mask && !mask->empty() && !xpus.empty()) xpus = devices_named(*mask, xpus, "xpu");
  const auto selector = sources.environment.find("ONEAPI_DEVICE_SELECTOR");
  if (selector == sources.environment.end()) return xpus;
  for (const std::string& term : split_at(selector->second, ";")) {
    if (term == "!*:gpu" || term == "!level_zero:*" || term == "!level_zero:gpu") return {};
    const Ids words = split_at(term, ":,");
    if (words.size() >= 2 && words[0] == "level_zero" && parse_integer(words[1])) {
      xpus = keep_visible(xpus, Ids{words.begin() + 1, words.end()});
    }
  }
  return xpus;
}

}  // namespace tunemq::agent
