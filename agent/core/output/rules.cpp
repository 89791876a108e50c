#include "agent/core/output/rules.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "agent/core/output/scan.hpp"
#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

bool is_step(std::optional<double> number) {
  return number && std::isfinite(*number) && *number >= 0;
}

/// `val.loss` and `val/loss` also name the `loss` inside `val`.
const Value* find_path(const Map& map, std::string_view name) {
  if (const Value* found = map.find(name)) return found;
  const std::size_t cut = name.find_first_of("./");
  const Value* outer = cut == std::string_view::npos ? nullptr : map.find(name.substr(0, cut));
  const Map* inner = outer != nullptr ? outer->get_if<Map>() : nullptr;
  return inner != nullptr ? find_path(*inner, name.substr(cut + 1)) : nullptr;
}

/// Parsing costs far more than scanning, so it is kept for the lines in which the scan
/// found a name, or could have missed one behind an escape or in a nested object.
bool worth_parsing(std::string_view line, const Reading& scanned,
                   const std::vector<std::string>& names) {
  if (!line.starts_with('{') || !line.ends_with('}')) return false;
  const auto hidden = [&](std::string_view name) {
    const std::size_t cut = name.find_last_of("./");
    if (cut != std::string_view::npos && contains(line, name.substr(cut + 1))) return true;
    return std::ranges::any_of(name, is_continuation) && contains(line, "\\u");
  };
  return !scanned.metrics.empty() || std::ranges::any_of(names, hidden);
}

/// A key of the object itself outranks the same name deeper down or inside a string.
void read_json(std::string_view line, const std::vector<std::string>& names, Reading& reading) {
  const Result<Value> parsed = parse_python_json(line);
  if (!parsed) return;
  const Map& object = parsed->as<Map>();
  for (const std::string& name : names) {
    const Value* value = find_path(object, name);
    if (value == nullptr) continue;
    if (const auto number = number_in(*value)) {
      reading.metrics[name] = *number;
    } else if (value->is_null()) {
      reading.metrics.erase(name);
    }
  }
  for (const std::string_view key : {"epoch", "step"}) {
    const Value* value = object.find(key);
    if (value != nullptr && is_step(number_in(*value))) reading.step = number_in(*value);
  }
}

void read_pattern(std::string_view line, const RE2& pattern, Reading& reading) {
  const re2::StringPiece text{line.data(), line.size()};
  // Asking for no group lets RE2 turn most lines down with its fastest matcher.
  if (!pattern.Match(text, 0, text.size(), RE2::UNANCHORED, nullptr, 0)) return;
  const int count = pattern.NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(count));
  pattern.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), count);
  // In the order of their names, so `step` replaces `epoch`.
  for (const auto& [name, index] : pattern.NamedCapturingGroups()) {
    const re2::StringPiece group = groups[static_cast<std::size_t>(index)];
    const auto number = group.empty() ? std::nullopt  //
                                      : leading_number(trim({group.data(), group.size()}));
    if (name == "step" || name == "epoch") {
      if (is_step(number)) reading.step = number;
    } else if (number) {
      reading.metrics[name] = *number;
    }
  }
}

}  // namespace

Result<OutputRules> OutputRules::compile(const Spec& spec) {
  OutputRules rules;
  for (const Objective& objective : spec.objectives) rules.objectives_.push_back(objective.metric);
  rules.names_ = rules.objectives_;
  for (const auto& [name, bound] : spec.constraints) rules.names_.push_back(name);
  rules.names_.insert(rules.names_.end(), spec.metrics.begin(), spec.metrics.end());
  rules.recorded_ = rules.names_;
  rules.has_metrics_file_ = spec.metrics_file.has_value();
  rules.capture_is_automatic_ = spec.capture.automatic && !spec.metrics_file;
  if (!spec.pattern) return rules;

  rules.pattern_ = std::make_shared<const RE2>(*spec.pattern, RE2::Quiet);
  if (!rules.pattern_->ok()) return invalid("pattern: " + rules.pattern_->error());
  if (rules.pattern_->NamedCapturingGroups().empty()) {
    return invalid(R"(pattern: needs a named group, such as (?P<loss>\S+))");
  }
  // A pattern is also the way to pick one line out of several that show the same name.
  std::erase_if(rules.names_, [&](const std::string& name) {
    return rules.pattern_->NamedCapturingGroups().contains(name);
  });
  return rules;
}

bool OutputRules::records(const std::string& name) const {
  return std::ranges::find(recorded_, name) != recorded_.end() ||
         (pattern_ && pattern_->NamedCapturingGroups().contains(name));
}

bool OutputRules::has_objective(const Metrics& metrics) const {
  return std::ranges::any_of(objectives_, [&](const auto& name) { return metrics.contains(name); });
}

std::optional<double> OutputRules::score_in(const Metrics& metrics) const {
  const auto found = objectives_.empty() ? metrics.end() : metrics.find(objectives_.front());
  return found == metrics.end() ? std::nullopt : std::optional(found->second);
}

void OutputRules::adopt_dotted_names(Metrics& metrics) const {
  const auto is_alike = [](char reported, char named) {
    return reported == named || (reported == '/' && named == '.');
  };
  for (const std::string& name : recorded_) {
    if (!contains(name, ".") || metrics.contains(name)) continue;
    const auto found = std::ranges::find_if(metrics, [&](const auto& metric) {
      return std::ranges::equal(metric.first, name, is_alike);
    });
    if (found == metrics.end()) continue;
    const auto nested = found->first;
    metrics[name] = found->second;
    if (!records(nested)) metrics.erase(nested);
  }
}

Reading OutputRules::read(std::string_view line) const {
  Reading reading;
  if (!names_.empty()) {
    std::size_t position = 0;
    while (const std::optional<Pair> pair = next_pair(line, position)) {
      for (const std::string& name : names_) {
        if (!pair->is_named(name)) continue;
        if (const auto number = leading_number(pair->after)) reading.metrics[name] = *number;
      }
    }
    if (worth_parsing(trim(line), reading, names_)) read_json(line, names_, reading);
  }
  if (pattern_) read_pattern(line, *pattern_, reading);
  if (!reading.metrics.empty() && !reading.step) reading.step = printed_step(trim_start(line));
  return reading;
}

}  // namespace tunemq::agent
