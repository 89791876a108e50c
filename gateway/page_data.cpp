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

void add_axis(List& axes, const Parameter& parameter) {
  auto axis = std::visit([](const auto& domain) { return axis_of(domain); }, parameter.domain);
  if (!axis) return;
  axis->append("name", parameter.name);
  // A trial may also lack a conditional parameter because it was inactive.
  if (parameter.was && parameter.when.empty()) axis->append("was", *parameter.was);
  axes.emplace_back(*std::move(axis));
}

}  // namespace

Value axes_json(const Spec& spec, const Space& asked) {
  List objectives;
  for (const Objective& objective : spec.objectives) {
    objectives.emplace_back(Map{{"metric", objective.metric}, {"maximize", objective.maximize}});
  }
  List parameters;
  // The items of a batch are choices whose values only the trials' records hold.
  const auto add_item = [&](const std::string& name) { add_axis(parameters, {name, Choice{}}); };
  for (const ItemSource& source : spec.each) add_item(source.name);
  for (const ItemSource& source : spec.glob) add_item(source.name);
  std::ranges::for_each(spec.columns, add_item);
  for (const Parameter& parameter : spec.params) add_axis(parameters, parameter);
  for (const Parameter& parameter : asked) {
    const bool is_declared = std::ranges::count(spec.params, parameter.name, &Parameter::name) > 0;
    if (!is_declared) add_axis(parameters, parameter);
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

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t found = 0; (found = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  return result.append(text);
}

}  // namespace tunemq::gateway
