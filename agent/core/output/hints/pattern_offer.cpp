#include "agent/core/output/hints/pattern_offer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "agent/core/output/rules.hpp"
#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

/// With these, two quoted lines and a pattern fit in one notice.
constexpr std::size_t kQuotedLineBytes = 160;
constexpr std::size_t kOfferedPatternBytes = 250;

/// RE2::QuoteMeta would also escape spaces and signs such as `:`, which is hard to read.
std::string literal_regex(std::string_view text) {
  std::string regex;
  for (const char c : text) {
    if (contains(R"(\.+*?()|[]{}^$)", {&c, 1})) regex += '\\';
    regex += c;
  }
  return regex;
}

/// Matches `text`, and the same words with other numbers and other spacing.
std::string loose_regex(std::string_view text) {
  std::string regex;
  for (std::size_t at = 0; at < text.size();) {
    const char previous = char_at(text, at - 1);
    const bool starts_number =
        !is_word(previous) && is_digit(char_at(text, text[at] == '-' ? at + 1 : at));
    if (is_space(text[at])) {
      regex += at == 0 || regex.ends_with('+') || is_word(previous) ? R"(\s+)" : R"(\s*)";
      while (is_space(char_at(text, at))) ++at;
    } else if (starts_number || !is_ascii(text[at])) {
      at = std::min(text.find_first_of(" \t,", at), text.size());
      regex += char_at(text, at) == ',' ? "[^,]+" : R"(\S+)";
    } else {
      regex += literal_regex(text.substr(at++, 1));
    }
  }
  return regex;
}

/// A stretch of the line that the pattern has to match, and the expression for it.
struct Stretch {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string regex;
};

Stretch word_stretch(std::string_view line, std::size_t start, std::size_t size) {
  const bool at_boundary = is_word(char_at(line, start)) && !is_word(char_at(line, start - 1));
  return {start, start + size,
          (at_boundary ? R"(\b)" : "") + literal_regex(line.substr(start, size))};
}

Stretch counter_stretch(std::string_view line, const Counter& counter, bool skips_zero) {
  const std::string_view lead = line.substr(counter.word_at, counter.number_at - counter.word_at);
  const char* digits = counter.has_point ? R"([\d.]+)" : R"(\d+)";
  const std::size_t end =
      line.find_first_not_of(counter.has_point ? "0123456789." : "0123456789", counter.number_at);
  return {counter.word_at, std::min(end, line.size()),
          fmt::format("{}(?P<{}>{})", loose_regex(lead),
                      starts_with_folded(lead, "epoch") ? "epoch" : "step",
                      skips_zero ? R"(0*[1-9]\d*)" : digits)};
}

/// The name, the value's group and whatever stands between them, in the order of the line.
Stretch value_stretch(const SeenValue& seen, const std::string& group) {
  const std::string_view line = seen.line;
  const std::size_t value_end = std::min(line.find_first_of(" \t,", seen.value_at), line.size());
  if (seen.name_size == 0) {
    // With no name on the line, only its whole shape tells it from other lines with a number.
    const std::string rest = loose_regex(trim_end(line.substr(value_end)));
    return {seen.value_at, line.size(), fmt::format(R"({}{}\s*$)", group, rest)};
  }
  const Stretch name = word_stretch(line, seen.name_at, seen.name_size);
  if (name.end <= seen.value_at) {
    const std::string between = loose_regex(line.substr(name.end, seen.value_at - name.end));
    return {name.start, value_end, name.regex + between + group};
  }
  return {seen.value_at, name.end,
          fmt::format(R"({}\s+{})", group, literal_regex(line.substr(name.start, seen.name_size)))};
}

/// An anchored pattern spells out all that comes before the value. Any other skips the gaps.
std::string join_stretches(const SeenValue& seen, std::vector<Stretch> stretches, bool anchored) {
  constexpr std::size_t kShortGap = 3;
  std::ranges::sort(stretches, {}, &Stretch::start);
  std::string regex = anchored ? "^" : "";
  std::size_t end = 0;
  for (const Stretch& stretch : stretches) {
    std::string_view gap =
        std::string_view(seen.line).substr(end, stretch.start - std::min(end, stretch.start));
    const bool is_first = &stretch == &stretches.front();
    if (is_first && anchored) {
      regex += R"(\s*)";
      gap = trim_start(gap);
    }
    if (anchored ? end <= seen.value_at : !is_first && gap.size() <= kShortGap) {
      regex += loose_regex(gap);
    } else if (!is_first) {
      regex += ".*?";
    }
    std::string_view next = stretch.regex;
    if (regex.ends_with(R"(\s+)")) consume(next, R"(\b)");
    regex += next;
    end = stretch.end;
  }
  return regex;
}

bool reads_as_needed(const std::string& pattern, const std::string& name, const SeenValue& seen,
                     const PatternNeeds& needs) {
  const Result<OutputRules> rules =
      OutputRules::compile(Spec{.objectives = {{name}}, .pattern = pattern});
  if (!rules) return false;
  Reading reading;
  rules->read(needs.other_line, reading);
  if (needs.other_line != seen.line && !reading.mentions.empty()) return false;
  rules->read(seen.line, reading);
  if (reading.mentions.size() != 1 || !reading.mentions[0].number) return false;
  const double value = reading.mentions[0].number->value;
  const std::optional<Counter>& step =
      reading.counters.step ? reading.counters.step : reading.counters.epoch;
  return (value == seen.value || (std::isnan(value) && std::isnan(seen.value))) &&
         (!needs.counter || (step && step->value == needs.counter->value));
}

/// A group's name may only have letters, digits and underscores.
std::string group_name(std::string_view metric) {
  std::string name;
  for (const char c : metric) {
    if (is_word(c)) {
      name += c;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name != metric && name.ends_with('_')) name.pop_back();
  return name.empty() || is_digit(name[0]) ? "score" : name;
}

std::string in_yaml_quotes(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + '\'';
}

}  // namespace

void SeenValue::assign(std::string_view text, const Mention& mention) {
  line = text;
  name_at = mention.name_at;
  name_size = mention.name_at == mention.value_at ? 0 : mention.name.size();
  value_at = mention.value_at;
  value = mention.number->value;
}

std::string SeenValue::quoted() const { return quote_line(line, value_at); }

std::string quote_line(std::string_view line, std::size_t focus) {
  focus = std::min(focus, line.size());
  const std::size_t most_before = std::max(
      kQuotedLineBytes * 3 / 4, kQuotedLineBytes - std::min(kQuotedLineBytes, line.size() - focus));
  const std::size_t skipped = focus - last_bytes(line.substr(0, focus), most_before).size();
  std::string excerpt;
  for (const char c : trim(line.substr(skipped, 2 * kQuotedLineBytes))) {
    if (!is_space(c)) {
      excerpt += c;
    } else if (!excerpt.ends_with(' ')) {
      excerpt += ' ';
    }
  }
  return fmt::format("\"{}{}\"", skipped > 0 ? "..." : "", printable(excerpt, kQuotedLineBytes));
}

std::optional<std::string> offer_pattern(const Objective& objective, const SeenValue& seen,
                                         const PatternNeeds& needs) {
  const std::string name = group_name(objective.metric);
  std::vector<Stretch> context;
  if (!needs.label.empty()) {
    context.push_back(
        word_stretch(seen.line, offset_in(seen.line, needs.label), needs.label.size()));
  }
  if (needs.counter) {
    context.push_back(counter_stretch(seen.line, *needs.counter, needs.skips_step_zero));
  }
  // The shortest and plainest pattern comes first.
  for (const bool anchored : {false, true}) {
    if (!anchored && seen.name_size == 0) continue;
    for (const std::string_view value : {R"(\S+)", R"([^\s,]+)", ".+"}) {
      std::vector<Stretch> stretches = context;
      stretches.push_back(value_stretch(seen, fmt::format("(?P<{}>{})", name, value)));
      const std::string pattern = join_stretches(seen, std::move(stretches), anchored);
      if (pattern.size() > kOfferedPatternBytes || printable(pattern, pattern.size()) != pattern ||
          !reads_as_needed(pattern, name, seen, needs)) {
        continue;
      }
      std::string key = fmt::format("`pattern: {}`", in_yaml_quotes(pattern));
      if (name == objective.metric) return key;
      return fmt::format("{} with {}", objective_key(objective, name), key);
    }
  }
  return std::nullopt;
}

std::string objective_key(const Objective& objective, std::string_view name) {
  return fmt::format("`{}: {}`", objective.maximize ? "maximize" : "minimize", name);
}

}  // namespace tunemq::agent
