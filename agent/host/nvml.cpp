#include "agent/host/nvml.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "io/files/files.hpp"
#include "io/process/process.hpp"

namespace tunemq::agent {
namespace {

/// The library comes with the driver, so it is loaded by name and its few calls declared here.
class Nvml {
 public:
  static constexpr int kSuccess = 0;
  static constexpr int kFunctionNotFound = 13;

  // Never unmapped: the driver may leave threads behind.
  explicit Nvml(const std::string& library)
      : library_(::dlopen(library.c_str(), RTLD_LAZY | RTLD_NODELETE), ::dlclose) {}

  [[nodiscard]] bool loaded() const { return library_ != nullptr; }

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    const auto function = find<int(Arguments...)>(name);
    return function != nullptr ? function(arguments...) : kFunctionNotFound;
  }

  [[nodiscard]] std::string text(const char* name, void* device) const {
    std::array<char, 128> buffer{};
    const int status = call(name, device, buffer.data(), static_cast<unsigned>(buffer.size() - 1));
    return status == kSuccess ? buffer.data() : "";
  }

  [[nodiscard]] Failure failure(int status) const {
    const auto describe = find<const char*(int)>("nvmlErrorString");
    return {FailureCode::system,
            "NVIDIA's driver does not answer (" +
                (describe != nullptr ? describe(status) : "error " + std::to_string(status)) +
                "), so its GPUs are not used; see what nvidia-smi says"};
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(::dlsym(library_.get(), name));
  }

  std::unique_ptr<void, int (*)(void*)> library_;
};

/// NVML's nvmlPciInfo_t.
struct PciInfo {
  std::array<char, 16> old_bus_id;
  std::array<unsigned, 3> address;  ///< The domain, the bus and the device.
  std::array<unsigned, 2> model;
  std::array<char, 32> bus_id;
};

struct Card {
  void* handle = nullptr;
  std::optional<std::array<unsigned, 3>> address;
  bool in_mig_mode = false;
};

/// Leaves out those that this process may not open, or that have fallen off the bus.
std::vector<Card> open_cards(const Nvml& nvml, unsigned count) {
  std::vector<Card> cards;
  for (unsigned index = 0; index < count; ++index) {
    Card card;
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &card.handle) != Nvml::kSuccess) continue;
    if (PciInfo pci{}; nvml.call("nvmlDeviceGetPciInfo_v3", card.handle, &pci) == Nvml::kSuccess) {
      card.address = pci.address;
    }
    unsigned mode = 0;
    unsigned pending_mode = 0;
    card.in_mig_mode =
        nvml.call("nvmlDeviceGetMigMode", card.handle, &mode, &pending_mode) == Nvml::kSuccess &&
        mode == 1;
    cards.push_back(card);
  }
  std::ranges::stable_sort(cards, {}, &Card::address);
  return cards;
}

void add_nvidia_device(const Nvml& nvml, void* handle, NvidiaGpus& found) {
  const std::string uuid = nvml.text("nvmlDeviceGetUUID", handle);
  if (!uuid.empty()) found.devices.push_back({uuid, uuid, nvml.text("nvmlDeviceGetName", handle)});
}

void add_mig_instances(const Nvml& nvml, void* card, NvidiaGpus& found) {
  const std::size_t before = found.devices.size();
  unsigned places = 0;
  nvml.call("nvmlDeviceGetMaxMigDeviceCount", card, &places);
  for (unsigned place = 0; place < places; ++place) {
    void* instance = nullptr;
    if (nvml.call("nvmlDeviceGetMigDeviceHandleByIndex", card, place, &instance) ==
        Nvml::kSuccess) {
      add_nvidia_device(nvml, instance, found);
    }
  }
  if (found.devices.size() > before) return;
  found.warnings.push_back(fmt::format(
      "{} is in MIG mode and has no instance, so it is not used; make one with nvidia-smi mig",
      nvml.text("nvmlDeviceGetUUID", card)));
}

}  // namespace

Result<NvidiaGpus> list_nvidia_gpus(const std::string& library) {
  const Nvml nvml{library};
  if (!nvml.loaded()) return Failure{FailureCode::not_found, "there is no " + library};
  if (const int status = nvml.call("nvmlInit_v2"); status != Nvml::kSuccess) {
    return nvml.failure(status);
  }
  unsigned count = 0;
  const int status = nvml.call("nvmlDeviceGetCount_v2", &count);
  NvidiaGpus found;
  const std::vector<Card> cards = open_cards(nvml, count);
  for (const Card& card : cards) {
    card.in_mig_mode ? add_mig_instances(nvml, card.handle, found)
                     : add_nvidia_device(nvml, card.handle, found);
  }
  nvml.call("nvmlShutdown");
  if (status != Nvml::kSuccess) return nvml.failure(status);

  // Some programs, such as vLLM, take only numbers. With CUDA_DEVICE_ORDER=PCI_BUS_ID those are
  // certain if CUDA sees exactly these cards, and otherwise trials get the UUIDs.
  const auto is_plain = [](const Card& card) { return card.address && !card.in_mig_mode; };
  if (found.devices.size() == count && std::ranges::all_of(cards, is_plain)) {
    for (unsigned index = 0; index < count; ++index)
      found.devices[index].index = std::to_string(index);
  }
  return found;
}

std::optional<std::string> load_cuda_module(const HostSources& sources) {
  constexpr Seconds kModprobeTimeout{30};
  // Under WSL, the GPUs lie behind /dev/dxg, and there is no such module.
  const auto is_ready = [&sources] {
    return io::exists(sources.root + "/dev/nvidia-uvm") || io::exists(sources.root + "/dev/dxg");
  };
  if (is_ready() || !io::exists(sources.root + "/dev/nvidiactl")) return std::nullopt;
  if (auto child = io::Child::spawn({.argv = {sources.nvidia_modprobe, "-u", "-c=0"}})) {
    static_cast<void>(child->wait(kModprobeTimeout));
  }
  if (is_ready()) return std::nullopt;
  return "/dev/nvidia-uvm is missing, so CUDA will fail in trials; run `sudo nvidia-modprobe -u "
         "-c=0`, or load the module nvidia-uvm at boot";
}

}  // namespace tunemq::agent
