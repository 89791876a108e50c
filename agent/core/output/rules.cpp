#include "agent/core/output/rules.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "agent/core/output/scan/python_json.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::agent {
namespace {

bool is_valid_step(double number) { return std::isfinite(number) && number >= 0; }

bool has_number(const Mention& mention) { return mention.number.has_value(); }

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
bool is_worth_parsing(std::string_view line, const Reading& scanned,
                      const std::vector<std::string>& names) {
  if (!trim_start(line).starts_with('{') || !trim_end(line).ends_with('}')) return false;
  const auto may_be_hidden = [&](std::string_view name) {
    const std::size_t cut = name.find_last_of("./");
    if (cut != std::string_view::npos && contains(line, name.substr(cut + 1))) return true;
    return !std::ranges::all_of(name, is_ascii) && contains(line, "\\u");
  };
  return std::ranges::any_of(scanned.mentions, has_number) ||
         std::ranges::any_of(names, may_be_hidden);
}

/// Leaves one mention of `name`, with the value that parsing gave: the scanned one, if any has it.
void keep_only_parsed(std::string_view name, std::optional<double> value, Reading& reading) {
  Mention parsed{.name = name, .form = MentionForm::assigned};
  if (value) parsed.number = PrintedNumber{.value = *value};
  for (const Mention& scanned : reading.mentions) {
    const bool agrees = scanned.number ? scanned.number->value == value : !value;
    if (scanned.name == name && scanned.is_explicit() && agrees) parsed = scanned;
  }
  std::erase_if(reading.mentions, [&](const Mention& mention) { return mention.name == name; });
  reading.mentions.push_back(parsed);
}

/// `scanned` is what the scan took for the same key, which tells where it stands.
std::optional<Counter> parsed_counter(const Value* value, const std::optional<Counter>& scanned) {
  const std::optional<double> number = value != nullptr ? number_in(*value) : std::nullopt;
  if (!number || !is_valid_step(*number)) return std::nullopt;
  return scanned && scanned->value == *number ? *scanned : Counter{.value = *number};
}

/// A key of the object itself outranks the same name deeper down or inside a string.
void read_json(std::string_view line, const std::vector<std::string>& names, Reading& reading) {
  const Result<Value> parsed = parse_python_json(line);
  if (!parsed) return;
  const Map& object = parsed->as<Map>();
  for (const std::string& name : names) {
    const Value* value = find_path(object, name);
    if (value == nullptr) continue;
    const std::optional<double> number = number_in(*value);
    if (number || value->is_null()) keep_only_parsed(name, number, reading);
  }
  const Counters scanned = find_counters(line);
  reading.counters = {.step = parsed_counter(object.find("step"), scanned.step),
                      .epoch = parsed_counter(object.find("epoch"), scanned.epoch)};
  if (reading.counters.empty()) reading.counters = scanned;
}

void read_group(std::string_view line, const std::string& name, std::string_view group,
                Reading& reading) {
  const std::size_t at = offset_in(line, group);
  std::optional<PrintedNumber> number = read_number(group);
  if (name == "step" || name == "epoch") {
    if (!number || !is_valid_step(number->value)) return;
    // Groups come in the order of their names, so `step` replaces `epoch`.
    reading.counters = {};
    (name == "step" ? reading.counters.step : reading.counters.epoch) = Counter{
        .value = number->value, .has_point = !number->is_whole(), .word_at = at, .number_at = at};
    return;
  }
  if (number && number->unit.empty() && number->rest.empty()) {
    std::string_view after_group = line.substr(at + group.size());
    number->unit = take_unit(after_group);
  }
  reading.mentions.push_back({name, MentionForm::pattern, at, at, number});
}

void read_pattern(std::string_view line, const RE2& pattern, Reading& reading) {
  const re2::StringPiece text{line.data(), line.size()};
  // Asking for no group lets RE2 turn most lines down with its fastest matcher.
  if (!pattern.Match(text, 0, text.size(), RE2::UNANCHORED, nullptr, 0)) return;
  const int count = pattern.NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(count));
  pattern.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), count);
  for (const auto& [name, index] : pattern.NamedCapturingGroups()) {
    const re2::StringPiece group = groups[static_cast<std::size_t>(index)];
    if (!group.empty()) read_group(line, name, trim({group.data(), group.size()}), reading);
  }
}

}  // namespace

Result<OutputRules> OutputRules::compile(const Spec& spec) {
  OutputRules rules;
  rules.objectives_ = spec.objectives;
  rules.recorded_names_ = recorded_metrics(spec);
  rules.scanned_names_ = rules.recorded_names_;
  rules.stopping_ = spec.early_stopping;
  rules.has_metrics_file_ = spec.metrics_file.has_value();
  rules.capture_is_automatic_ = spec.capture.automatic && !spec.metrics_file;
  if (!spec.pattern) return rules;

  rules.pattern_ = std::make_shared<const RE2>(*spec.pattern, RE2::Quiet);
  if (!rules.pattern_->ok()) return invalid(fmt::format("pattern: {}", rules.pattern_->error()));
  if (rules.pattern_->NamedCapturingGroups().empty()) {
    return invalid(R"(pattern: needs a named group, such as (?P<loss>\S+))");
  }
  // A pattern is also the way to pick one line out of several that show the same name.
  std::erase_if(rules.scanned_names_,
                [&](const std::string& name) { return rules.pattern_reads(name); });
  return rules;
}

void OutputRules::read(std::string_view line, Reading& reading) const {
  reading.mentions.clear();
  if (!reading.counters.empty()) reading.counters = {};
  for (const std::string& name : scanned_names_) find_mentions(line, name, reading.mentions);
  if (is_worth_parsing(line, reading, scanned_names_)) read_json(line, scanned_names_, reading);
  if (pattern_) read_pattern(line, *pattern_, reading);
  if (reading.counters.empty() && std::ranges::any_of(reading.mentions, has_number)) {
    reading.counters = find_counters(line);
  }
}

bool OutputRules::is_objective(std::string_view name) const {
  return std::ranges::find(objectives_, name, &Objective::metric) != objectives_.end();
}

bool OutputRules::records(const std::string& name) const {
  return std::ranges::find(recorded_names_, name) != recorded_names_.end() || pattern_reads(name);
}

bool OutputRules::pattern_reads(const std::string& name) const {
  return pattern_ && pattern_->NamedCapturingGroups().contains(name);
}

bool OutputRules::has_objective(const Metrics& metrics) const {
  return std::ranges::any_of(
      objectives_, [&](const Objective& objective) { return metrics.contains(objective.metric); });
}

std::optional<double> OutputRules::score_in(const Metrics& metrics) const {
  const auto found = objectives_.empty() ? metrics.end() : metrics.find(objectives_.front().metric);
  return found == metrics.end() ? std::nullopt : std::optional(found->second);
}

void OutputRules::adopt_dotted_names(Metrics& metrics) const {
  const auto is_alike = [](char reported, char named) {
    return reported == named || (reported == '/' && named == '.');
  };
  for (const std::string& name : recorded_names_) {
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

std::optional<Step> OutputRules::max_step() const {
  return stopping_ ? stopping_->max_step : std::nullopt;
}

}  // namespace tunemq::agent
