/// Stands in for libnvidia-ml, with four GPUs. FAKE_NVML chooses what else holds:
///
///     broken     the driver does not answer
///     reversed   NVML's order is the opposite of the PCI bus's
///     locked     there is a fifth GPU, which may not be opened
///     mig        the first GPU has two MIG instances, and the second is in MIG mode with none
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int kUninitialized = 1;
constexpr int kNotSupported = 3;
constexpr int kNoPermission = 4;
constexpr int kNotFound = 6;
constexpr int kVersionMismatch = 18;

struct PciInfo {
  std::array<char, 16> old_bus_id;
  unsigned domain;
  unsigned bus;
};

std::array<char, 4> devices{'a', 'b', 'c', 'd'};
std::array<char, 2> instances{'x', 'y'};
bool initialized = false;

bool is(std::string_view mode) {
  const char* chosen = std::getenv("FAKE_NVML");
  return chosen != nullptr && chosen == mode;
}

char letter(void* device) { return *static_cast<char*>(device); }

}  // namespace

extern "C" {

int nvmlInit_v2() {
  initialized = !is("broken");
  return initialized ? 0 : kVersionMismatch;
}

int nvmlShutdown() {
  initialized = false;
  return 0;
}

const char* nvmlErrorString(int /*status*/) { return "Driver/library version mismatch"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  if (!initialized) return kUninitialized;
  *count = devices.size() + (is("locked") ? 1 : 0);
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  if (index >= devices.size()) return kNoPermission;
  *device = &devices.at(index);
  return 0;
}

int nvmlDeviceGetUUID(void* device, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "%s-%c1-00", letter(device) < 'x' ? "GPU" : "MIG", letter(device));
  return 0;
}

int nvmlDeviceGetName(void* /*device*/, char* name, unsigned size) {
  std::snprintf(name, size, "Fake GPU");
  return 0;
}

int nvmlDeviceGetPciInfo_v3(void* device, void* info) {
  static_cast<PciInfo*>(info)->bus = is("reversed") ? 'z' - letter(device) : letter(device);
  return 0;
}

int nvmlDeviceGetMigMode(void* device, unsigned* mode, unsigned* pending_mode) {
  if (!is("mig")) return kNotSupported;
  *mode = *pending_mode = letter(device) <= 'b' ? 1 : 0;
  return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(void* /*device*/, unsigned* count) {
  *count = 7;
  return 0;
}

/// The instances lie at the places 0 and 3.
int nvmlDeviceGetMigDeviceHandleByIndex(void* device, unsigned place, void** instance) {
  if (letter(device) != 'a' || (place != 0 && place != 3)) return kNotFound;
  *instance = &instances.at(place / 3);
  return 0;
}
}
