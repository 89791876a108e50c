#include "agent/host/host.hpp"

#include <unistd.h>

#include <algorithm>

#include "agent/host/devices.hpp"
#include "agent/host/quotas.hpp"
#include "agent/host/system_files.hpp"
#include "agent/host/topology.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

std::int64_t installed_memory(const std::string& root) {
  const auto kibibytes = parse_integer(read_property(root + "/proc/meminfo", "MemTotal:"));
  return kibibytes ? *kibibytes * 1024 : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
}

}  // namespace

HostSources HostSources::of_this_process() {
  HostSources sources{.affinity = own_affinity()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    sources.environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return sources;
}

Host discover_host(const HostOptions& options, const HostSources& sources) {
  ensure(!sources.affinity.empty(), "a process may run on some core");
  const Quotas quotas = read_quotas(sources.root);
  Host host{.cores = order_cores(sources.affinity, sources.topology),
            .cpus_stated = options.cpus.has_value(),
            .group_killed_whole = quotas.group_killed_whole,
            .custom = options.custom};

  // Under a quota below one CPU, a trial that asks for the default of one must still run.
  const auto cores = static_cast<double>(host.cores.size());
  host.cpus = options.cpus ? Amount::whole(*options.cpus)
                           : Amount::of(std::clamp(quotas.cpus.value_or(cores), 1.0, cores));
  const std::int64_t installed = installed_memory(sources.root);
  host.memory = options.memory.value_or(std::min(installed, quotas.memory.value_or(installed)));
  find_gpus(options, sources, host);
  find_xpus(options, sources, host);
  return host;
}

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
