#include <algorithm>

#include "agent/host/host.hpp"

namespace tunemq::agent {

Capacity Host::capacity() const {
  constexpr Amount kOne = Amount::whole(1);
  Capacity all{.gpus = Shares(gpus.size(), kOne),
               .xpus = Shares(xpus.size(), kOne),
               .memory = memory,
               .custom = custom};
  for (Amount left = cpus; left > Amount{}; left -= kOne) all.cpus.push_back(std::min(left, kOne));
  return all;
}

Placement Host::ids() const {
  Placement all;
  const std::size_t slots = capacity().cpus.size();
  for (std::size_t slot = 0; slot < slots; ++slot) all.cores.push_back(cores[slot % cores.size()]);
  for (const Device& gpu : gpus) all.gpus.push_back(gpu.id);
  for (const Device& xpu : xpus) all.xpus.push_back(xpu.id);
  return all;
}

}  // namespace tunemq::agent
