#include "agent/host/confinement.hpp"

#include <algorithm>

#include "schemas/base/text.hpp"

namespace tunemq::agent {

Confinement confine(Placement placement, std::size_t threads, GpuVendor vendor) {
  std::ranges::sort(placement.cores);
  const auto repeats = std::ranges::unique(placement.cores);
  placement.cores.erase(repeats.begin(), repeats.end());

  // These name cores by number, override a limit that is set below, or renumber the devices.
  Confinement confinement{.drop = {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET",
                                   "OMP_PLACES", "OMP_PROC_BIND", "MKL_DOMAIN_NUM_THREADS",
                                   "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                                   "ZE_AFFINITY_MASK"}};
  Variables& set = confinement.set;
  for (const char* name :
       {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
        "NUMEXPR_NUM_THREADS", "NUMEXPR_MAX_THREADS", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT",
        "POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS"}) {
    set[name] = std::to_string(std::max<std::size_t>(threads, 1));
  }

  // AMD's HIP filters by both variables in turn. So a trial with GPUs gets its vendor's variable,
  // and the other is unset.
  const bool amd = vendor == GpuVendor::amd;
  const char* own = amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  const char* other = amd ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES";
  set[own] = join(placement.gpus, ",");
  if (placement.gpus.empty()) {
    set[other] = "";
  } else {
    confinement.drop.emplace_back(other);
  }
  // An empty ZE_AFFINITY_MASK would hide nothing, so the selector is used, which can exclude GPUs.
  set["ONEAPI_DEVICE_SELECTOR"] =
      placement.xpus.empty() ? "*:*;!*:gpu" : "level_zero:" + join(placement.xpus, ",");

  confinement.placement = std::move(placement);
  return confinement;
}

}  // namespace tunemq::agent
