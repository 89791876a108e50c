#include "agent/host/confinement.hpp"

#include <algorithm>

#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

void show_gpus(const std::vector<std::string>& ids, const Host& host, Confinement& confinement) {
  Variables& set = confinement.set;
  if (ids.empty()) {
    // PyTorch takes an empty ROCR_VISIBLE_DEVICES for one device, unless HIP's is empty too.
    set["CUDA_VISIBLE_DEVICES"] = set["ROCR_VISIBLE_DEVICES"] = set["HIP_VISIBLE_DEVICES"] = "";
    return;
  }
  std::vector<std::string> names;
  std::vector<std::string> places;
  for (const std::string& id : ids) {
    places.push_back(std::to_string(names.size()));
    names.push_back(std::ranges::find(host.gpus, id, &Device::id)->index.value_or(id));
  }
  set.insert(host.gpu_numbering.begin(), host.gpu_numbering.end());
  if (host.gpu_vendor == GpuVendor::amd) {
    // HIP's list counts the devices that ROCR's leaves. Ray refuses to start without it.
    set["ROCR_VISIBLE_DEVICES"] = join(names, ",");
    set["HIP_VISIBLE_DEVICES"] = join(places, ",");
    confinement.drop.emplace_back("CUDA_VISIBLE_DEVICES");
  } else {
    set["CUDA_VISIBLE_DEVICES"] = join(names, ",");
    confinement.drop.insert(confinement.drop.end(),
                            {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"});
  }
}

}  // namespace

Confinement confine(Placement placement, std::size_t threads, const Host& host) {
  std::ranges::sort(placement.cores);
  const auto repeats = std::ranges::unique(placement.cores);
  placement.cores.erase(repeats.begin(), repeats.end());

  // These name cores by number, override a limit that is set below, or renumber the devices.
  Confinement confinement{.drop = {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET",
                                   "OMP_PLACES", "OMP_PROC_BIND", "MKL_DOMAIN_NUM_THREADS",
                                   "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}};
  Variables& set = confinement.set;
  for (const char* name :
       {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
        "NUMEXPR_NUM_THREADS", "NUMEXPR_MAX_THREADS", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT",
        "POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS"}) {
    set[name] = std::to_string(std::max<std::size_t>(threads, 1));
  }

  show_gpus(placement.gpus, host, confinement);
  if (!placement.xpus.empty()) set.insert(host.xpu_numbering.begin(), host.xpu_numbering.end());
  // An empty ZE_AFFINITY_MASK would hide nothing, so the selector is used, which can exclude GPUs.
  set["ONEAPI_DEVICE_SELECTOR"] =
      placement.xpus.empty() ? "*:*;!*:gpu" : "level_zero:" + join(placement.xpus, ",");

  confinement.placement = std::move(placement);
  return confinement;
}

}  // namespace tunemq::agent
