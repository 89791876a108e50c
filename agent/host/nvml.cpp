#include "agent/host/nvml.hpp"

#include <dlfcn.h>

#include <array>
#include <memory>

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

}  // namespace

Result<std::vector<Device>> list_nvidia_gpus(const std::string& library) {
  const Nvml nvml{library};
  if (!nvml.loaded()) return Failure{FailureCode::not_found, "there is no " + library};
  if (const int status = nvml.call("nvmlInit_v2"); status != Nvml::kSuccess) {
    return nvml.failure(status);
  }
  unsigned count = 0;
  const int status = nvml.call("nvmlDeviceGetCount_v2", &count);
  std::vector<Device> gpus;
  for (unsigned index = 0; index < count; ++index) {
    // NVML counts devices that this process may not open, or that have fallen off the bus.
    void* device = nullptr;
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device) != Nvml::kSuccess) continue;
    const std::string uuid = nvml.text("nvmlDeviceGetUUID", device);
    if (!uuid.empty()) gpus.push_back({uuid, uuid, nvml.text("nvmlDeviceGetName", device)});
  }
  nvml.call("nvmlShutdown");
  if (status != Nvml::kSuccess) return nvml.failure(status);
  return gpus;
}

}  // namespace tunemq::agent
