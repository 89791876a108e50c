#include "agent/host/topology.hpp"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <memory>

namespace tunemq::agent {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Topology load(const std::string& synthetic) {
  hwloc_topology_t raw = nullptr;
  const bool made = hwloc_topology_init(&raw) == 0;
  Topology topology{made ? raw : nullptr, hwloc_topology_destroy};
  if (!made) return topology;
  // Caches, devices and the x86 probe, which visits every core in turn, take most of the time.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_all_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (!synthetic.empty()) hwloc_topology_set_synthetic(raw, synthetic.c_str());
  if (hwloc_topology_load(raw) != 0) topology.reset();
  return topology;
}

}  // namespace

std::vector<std::int64_t> own_affinity() {
  std::array<cpu_set_t, 8> mask{};  // 8,192 cores, the most that Linux can be built for.
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return {0};
  std::vector<std::int64_t> cores;
  for (std::size_t core = 0; core < mask.size() * CPU_SETSIZE; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.push_back(static_cast<int>(core));
  }
  return cores;
}

std::vector<std::int64_t> order_cores(std::vector<std::int64_t> cores,
                                      const std::string& synthetic) {
  if (cores.size() <= 2) return cores;  // Any order is as good.
  const Topology topology = load(synthetic);
  if (!topology) return cores;

  std::map<hwloc_obj_t, int> threads_of_core;
  std::map<std::int64_t, std::pair<int, unsigned>> rank;
  for (const std::int64_t core : cores) {
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(topology.get(), static_cast<unsigned>(core));
    rank[core] = {std::numeric_limits<int>::max(), 0};
    if (thread == nullptr) continue;
    const bool has_core = thread->parent->type == HWLOC_OBJ_CORE;
    rank[core] = {has_core ? threads_of_core[thread->parent]++ : 0, thread->logical_index};
  }
  std::ranges::sort(cores, {}, [&](std::int64_t core) { return std::pair{rank[core], core}; });
  return cores;
}

}  // namespace tunemq::agent
