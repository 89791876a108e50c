/// Stands in for libnvidia-ml: four GPUs, and after them one that may not be opened.
#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kUninitialized = 1;
constexpr int kNoPermission = 4;
constexpr int kVersionMismatch = 18;

std::array<char, 4> devices{'a', 'b', 'c', 'd'};
bool initialized = false;

}  // namespace

extern "C" {

int nvmlInit_v2() {
  initialized = std::getenv("FAKE_NVML_BROKEN") == nullptr;
  return initialized ? 0 : kVersionMismatch;
}

int nvmlShutdown() {
  initialized = false;
  return 0;
}

const char* nvmlErrorString(int /*status*/) { return "Driver/library version mismatch"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  if (!initialized) return kUninitialized;
  *count = devices.size() + 1;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  if (index >= devices.size()) return kNoPermission;
  *device = &devices.at(index);
  return 0;
}

int nvmlDeviceGetUUID(void* device, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "GPU-%c1-00", *static_cast<char*>(device));
  return 0;
}

int nvmlDeviceGetName(void* /*device*/, char* name, unsigned size) {
  std::snprintf(name, size, "Fake GPU");
  return 0;
}
}
