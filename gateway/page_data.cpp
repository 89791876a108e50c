#include "gateway/page_data.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::gateway {
namespace {

constexpr std::size_t kMaxReportsListed = 100;

std::optional<Map> axis_of(const Constant& /*constant*/) { return std::nullopt; }

std::optional<Map> axis_of(const Choice& choice) {
  List values = choice.values;
  if (choice.ordered()) std::ranges::sort(values, {}, &Value::number);
  return Map{{"scale", "choice"}, {"values", std::move(values)}};
}

template <class Range>
std::optional<Map> axis_of(const Range& range) {
  return Map{{"scale", range.log ? "log" : "linear"}, {"integer", std::same_as<Range, IntRange>}};
}

}  // namespace

Value axes_json(const Spec& spec) {
  List objectives;
  for (const Objective& objective : spec.objectives) {
    objectives.emplace_back(Map{{"metric", objective.metric}, {"maximize", objective.maximize}});
  }
  List parameters;
  for (const Parameter& parameter : spec.params) {
    auto axis = std::visit([](const auto& domain) { return axis_of(domain); }, parameter.domain);
    if (!axis) continue;
    axis->append("name", parameter.name);
    parameters.emplace_back(*std::move(axis));
  }
  return Map{{"objectives", std::move(objectives)}, {"parameters", std::move(parameters)}};
}

void thin_reports(TrialDetail& trial) {
  const std::size_t count = trial.reports.size();
  if (count <= kMaxReportsListed) return;
  std::vector<Report> kept;
  kept.reserve(kMaxReportsListed);
  for (std::size_t place = 0; place < kMaxReportsListed; ++place) {
    kept.push_back(std::move(trial.reports[place * (count - 1) / (kMaxReportsListed - 1)]));
  }
  trial.reports = std::move(kept);
}

Value listed_trial_json(TrialDetail trial) {
  thin_reports(trial);
  return to_value(trial);
}

Value trial_json(const Experiment& experiment, const Spec& spec, const TrialDetail& trial) {
  Value document = to_value(trial);
  document.get_if<Map>()->append("command", experiment.rerun_command(spec, trial.record));
  return document;
}

std::string read_log(const Experiment& experiment, TrialNumber number, const WorkerChoice& worker,
                     std::optional<std::size_t> tail) {
  std::string text;
  for (const std::string& piece : experiment.log(number, false, worker)) text += piece;
  if (!tail || text.size() <= *tail) return text;

  // Start at a line, unless that would leave nothing.
  std::size_t start = text.size() - *tail;
  const std::size_t line_end = text.find('\n', start - 1);
  if (line_end < text.size() - 1) start = line_end + 1;
  return fmt::format("[tunemq: the first {} are left out]\n{}",
                     format_size(static_cast<std::int64_t>(start)), text.substr(start));
}

}  // namespace tunemq::gateway
