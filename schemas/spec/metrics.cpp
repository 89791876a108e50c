#include "schemas/spec/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "schemas/base/text.hpp"

namespace tunemq {
namespace {

std::string explain_missing(const std::string& objective, const Metrics& metrics,
                            const std::vector<std::string>& seen_names,
                            const std::optional<std::string>& advice) {
  std::set<std::string> seen{seen_names.begin(), seen_names.end()};
  for (const auto& [name, value] : metrics) seen.insert(name);
  std::string message = fmt::format("the trial never reported '{}'", objective);
  if (!seen.empty()) {
    message += fmt::format("; it reported {}", join({seen.begin(), seen.end()}, ", "));
  } else if (!advice) {
    message += fmt::format("; print a line such as {}=0.31", objective);
  }
  return advice ? fmt::format("{}\n{}", message, *advice) : message;
}

}  // namespace

std::vector<std::string> recorded_metrics(const Spec& spec) {
  std::vector<std::string> names;
  const auto add = [&names](const std::string& name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  };
  for (const Objective& objective : spec.objectives) add(objective.metric);
  for (const auto& [name, bound] : spec.constraints) add(name);
  for (const std::string& name : spec.metrics) add(name);
  if (spec.cost && *spec.cost != "none" && *spec.cost != "seconds") add(*spec.cost);
  return names;
}

bool shares_metrics_file(const Spec& spec) {
  if (!spec.metrics_file) return false;
  const std::string& glob = *spec.metrics_file;
  const auto holds = [&glob](const char* part) { return glob.find(part) != std::string::npos; };
  if (holds("{trial}") || holds("{trial_dir}")) return false;
  return !spec.isolate_cwd || glob.starts_with('/') || holds("{workdir}") || holds("..");
}

std::optional<TrialError> check_scores(std::span<const Objective> objectives,
                                       const Metrics& metrics,
                                       const std::vector<std::string>& seen_names,
                                       const std::optional<std::string>& advice) {
  for (const auto& [name, maximize] : objectives) {
    const auto found = metrics.find(name);
    if (found == metrics.end()) {
      return TrialError{.kind = ErrorKind::no_score,
                        .message = explain_missing(name, metrics, seen_names, advice)};
    }
    if (!std::isfinite(found->second)) {
      return TrialError{.kind = ErrorKind::diverged,
                        .message = fmt::format("{} is {}", name, format_number(found->second))};
    }
  }
  return std::nullopt;
}

}  // namespace tunemq
