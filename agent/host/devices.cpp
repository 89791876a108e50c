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
    return (id.starts_with("GPU-") || id.starts_with("MIG-")) && device.id.starts_with(id);
  });
  return found != devices.end() ? &*found : nullptr;
}

void add_once(Devices& devices, const Device& device) {
  if (std::ranges::count(devices, device.identity, &Device::identity) == 0) {
    devices.push_back(device);
  }
}

/// The devices with these ids. Trials get a number as it was written. If it names a known device,
/// the result has that device's identity, so that all agents claim it under one name.
Devices devices_named(const Ids& ids, const Devices& known, const std::string& kind) {
  Devices devices;
  for (const std::string& id : ids) {
    const Device* found = find_device(known, id);
    add_once(devices, found != nullptr ? Device{id, found->identity, found->model,
                                                parse_integer(id) ? std::nullopt : found->index}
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
    gpus.push_back({amd_uuid(property("unique_id")), "renderD" + minor,
                    join(read_parts(node + "/name"), " ")});
  }
  // The partitions of one card share its serial number, which therefore names none of them.
  const Devices by_uuid = gpus;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    std::string& id = gpus[index].id;
    if (id.empty() || std::ranges::count(by_uuid, id, &Device::id) > 1) id = std::to_string(index);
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

/// The GPUs that CUDA_VISIBLE_DEVICES (`ids`) leaves visible. Without a driver, `known` is absent
/// and the list is trusted.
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

/// The numbers that Level Zero's variables leave visible. Nothing if they name no numbers.
std::optional<Ids> visible_xpu_ids(const HostSources& sources) {
  std::optional<Ids> ids = listed_in(sources, "ZE_AFFINITY_MASK");
  if (ids && ids->empty()) ids.reset();  // An empty mask hides nothing.
  const auto selector = sources.environment.find("ONEAPI_DEVICE_SELECTOR");
  if (selector == sources.environment.end()) return ids;
  for (const std::string& term : split_at(selector->second, ";")) {
    if (term == "!*:gpu" || term == "!level_zero:*" || term == "!level_zero:gpu") return Ids{};
    const Ids words = split_at(term, ":,");
    if (words.size() < 2 || words[0] != "level_zero" || !parse_integer(words[1])) continue;
    // The selector's numbers count the devices that the mask leaves.
    Ids selected{words.begin() + 1, words.end()};
    if (ids) {
      const Devices kept = keep_visible(devices_named(*ids, {}, "xpu"), selected);
      selected.clear();
      std::ranges::transform(kept, std::back_inserter(selected), &Device::id);
    }
    ids = std::move(selected);
  }
  return ids;
}

}  // namespace

void find_gpus(const HostOptions& options, const HostSources& sources, Host& host) {
  if (options.gpus && options.gpus->empty()) return;
  const Result<NvidiaGpus> listed = list_nvidia_gpus(sources.nvml);
  std::optional<Devices> nvidia;
  if (listed) {
    nvidia = listed->devices;
    std::ranges::copy(listed->warnings, std::back_inserter(host.warnings));
    if (auto warning = load_cuda_module(sources)) host.warnings.push_back(*std::move(warning));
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
  // If the user has chosen another order, our own numbers would name the wrong devices.
  const auto order = sources.environment.find("CUDA_DEVICE_ORDER");
  if (order != sources.environment.end() && order->second != "PCI_BUS_ID") {
    for (Device& gpu : host.gpus) gpu.index.reset();
  } else if (amd.empty()) {
    host.gpu_numbering["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  }
}

void find_xpus(const HostOptions& options, const HostSources& sources, Host& host) {
  const Devices cards = list_intel_gpus(sources);
  std::optional<Ids> named = options.xpus;
  if (!named && !cards.empty()) named = visible_xpu_ids(sources);
  host.xpus = named ? devices_named(*named, cards, "xpu") : cards;
  // By default Level Zero numbers tiles, of which a card may have two. The user's numbers go by the
  // user's own setting, while ours, and those such as `0.1` for a card's tile, count cards.
  const auto names_tile = [](const std::string& id) { return id.find('.') != std::string::npos; };
  if (!named || std::ranges::any_of(*named, names_tile)) {
    host.xpu_numbering["ZE_FLAT_DEVICE_HIERARCHY"] = "COMPOSITE";
  }
}

}  // namespace tunemq::agent
