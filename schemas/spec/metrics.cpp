#include "schemas/spec/metrics.hpp"

#include <algorithm>

namespace tunemq {

std::vector<std::string> recorded_metrics(const Spec& spec) {
  std::vector<std::string> names;
  const auto add = [&names](const std::string& name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  };
  for (const Objective& objective : spec.objectives) add(objective.metric);
  for (const auto& [name, bound] : spec.constraints) add(name);
  for (const std::string& name : spec.metrics) add(name);
  return names;
}

bool shares_metrics_file(const Spec& spec) {
  if (!spec.metrics_file) return false;
  const std::string& glob = *spec.metrics_file;
  const auto holds = [&glob](const char* part) { return glob.find(part) != std::string::npos; };
  if (holds("{trial}") || holds("{trial_dir}")) return false;
  return !spec.isolate_cwd || glob.starts_with('/') || holds("{workdir}") || holds("..");
}

}  // namespace tunemq
