#include "agent/core/metric_limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"

namespace tunemq::agent {
namespace {

bool decides_result(const Spec& spec, const std::string& name) {
  return std::ranges::count(spec.objectives, name, &Objective::metric) > 0 ||
         spec.constraints.contains(name) || spec.cost == name;
}

Notice dropped_metric_notice(const std::string& name) {
  constexpr std::size_t kQuotedNameBytes = 80;
  return {"too_many_metrics",
          fmt::format("The metric '{}' was not recorded. A report may have {} metrics and a trial "
                      "{}, with names of up to {} bytes. Put an epoch or an index in the step, not "
                      "in the name.",
                      printable(name, kQuotedNameBytes), limits::kReportMetrics,
                      limits::kTrialMetrics, limits::kMetricNameBytes)};
}

}  // namespace

std::optional<Notice> MetricLimits::apply(const Spec& spec, WorkerReported& reported) {
  Metrics& metrics = reported.report.metrics;
  const auto decisive = static_cast<std::size_t>(std::ranges::count_if(
      metrics, [&spec](const auto& metric) { return decides_result(spec, metric.first); }));
  if (decisive == metrics.size()) return std::nullopt;
  const std::size_t reserved =
      spec.objectives.size() + spec.constraints.size() + (spec.cost ? 1 : 0);

  std::size_t kept = decisive;
  const auto admit = [&](const std::string& name) {
    if (kept >= limits::kReportMetrics || name.size() > limits::kMetricNameBytes) return false;
    if (reserved + other_names_.size() < limits::kTrialMetrics) other_names_.insert(name);
    const bool admitted = other_names_.contains(name);
    if (admitted) ++kept;
    return admitted;
  };
  std::optional<Notice> notice;
  std::erase_if(metrics, [&](const auto& metric) {
    if (decides_result(spec, metric.first) || admit(metric.first)) return false;
    if (!notice) notice = dropped_metric_notice(metric.first);
    if (reported.units) reported.units->erase(metric.first);
    return true;
  });
  return notice;
}

}  // namespace tunemq::agent
