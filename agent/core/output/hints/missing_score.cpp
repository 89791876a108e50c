#include "agent/core/output/hints/missing_score.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "agent/core/output/hints/pattern_offer.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

using NamingLine = MissingScore::NamingLine;
using NamingLines = std::deque<NamingLine>;

constexpr std::size_t kSeenNames = 32;
constexpr std::size_t kNamingLines = 3;
constexpr std::size_t kUnreadableValueBytes = 40;

bool has_words(std::string_view line) { return std::ranges::any_of(line, is_word); }

/// A line replaces the one before it if they are worded alike, so that it pushes out no others.
void keep_latest(NamingLines& lines, std::string_view text, std::size_t name_at) {
  if (lines.empty() || !is_worded_alike(lines.back().text, text)) lines.emplace_back();
  if (lines.size() > kNamingLines) lines.pop_front();
  lines.back().text = text;
  lines.back().name_at = name_at;
  lines.back().next.clear();
}

/// In this form, `Val loss` is the same as `val_loss` and `val/loss`. It keeps the text's length.
std::string loose_form(std::string_view text) {
  std::string form = lower_case(text);
  std::ranges::replace_if(form, [](char c) { return c == '_' || c == '/'; }, ' ');
  return form;
}

/// The last lines of `text` that hold the name in its loose form, even as part of a longer name.
NamingLines find_naming_lines(std::string_view text, std::string_view name) {
  NamingLines found;
  const std::string loose_name = loose_form(name);
  for (const std::string_view line : split_lines(text)) {
    if (!found.empty() && found.back().next.empty() && has_words(line)) found.back().next = line;
    const std::size_t at = loose_form(line).find(loose_name);
    if (at != std::string::npos) keep_latest(found, line, at);
  }
  return found;
}

/// Whether a number starts at `at`, and not in the middle of a word, a time or another number.
bool starts_number(std::string_view line, std::size_t at) {
  const char before = char_at(line, at - 1);
  const bool is_signed = line[at] == '-' || line[at] == '.';
  if (!is_digit(char_at(line, is_signed ? at + 1 : at))) return false;
  if (before == ':' || before == ',') return !is_digit(char_at(line, at - 2));
  return at == 0 || contains(" \t=(|[\"'", {&before, 1});
}

std::optional<SeenValue> number_at(std::string_view line, std::size_t at) {
  const std::optional<PrintedNumber> number = read_number(line.substr(at));
  if (!number || (number->unit == "%" && is_progress_bar(line))) return std::nullopt;
  return SeenValue{.line = std::string(line), .value_at = at, .value = number->value};
}

/// `7142 requests per second`, or else the first number after the name.
std::optional<SeenValue> value_beside_name(const NamingLine& naming, std::size_t name_size) {
  const std::string_view line = naming.text;
  const std::size_t name_end = naming.name_at + name_size;
  const std::string_view before = trim_end(line.substr(0, naming.name_at));
  std::size_t at = before.find_last_of(" \t") + 1;
  const bool ends_clause = name_end == line.size() || contains(",;.)", line.substr(name_end, 1));
  if (!ends_clause || at == before.size() || !starts_number(line, at)) {
    for (at = name_end; at < line.size() && !starts_number(line, at);) ++at;
  }
  std::optional<SeenValue> seen = number_at(line, at);
  if (seen) {
    seen->name_at = naming.name_at;
    seen->name_size = name_size;
  }
  return seen;
}

/// The number on the next line that stands under the name.
std::optional<SeenValue> value_below_name(const NamingLine& naming, std::size_t name_size) {
  const std::string_view row = naming.next;
  for (std::size_t at = 0; at < std::min(row.size(), naming.name_at + name_size); ++at) {
    if (starts_number(row, at) && std::min(row.find(' ', at), row.size()) > naming.name_at) {
      return number_at(row, at);
    }
  }
  return std::nullopt;
}

std::string advise_from_lines(const Objective& objective, const NamingLines& lines) {
  const std::size_t name_size = objective.metric.size();
  for (const NamingLine& line : std::views::reverse(lines)) {
    std::optional<SeenValue> seen = value_beside_name(line, name_size);
    if (!seen) seen = value_below_name(line, name_size);
    const auto keys = seen ? offer_pattern(objective, *seen) : std::nullopt;
    if (!keys) continue;
    const std::string row = seen->name_size == 0 ? fmt::format(", above {}", seen->quoted()) : "";
    return fmt::format("It printed {}{}. To read {} from that, set {}.",
                       quote_line(line.text, line.name_at), row, format_number(seen->value), *keys);
  }
  std::vector<std::string> quoted;
  for (const NamingLine& line : lines) quoted.push_back(quote_line(line.text, line.name_at));

  return fmt::format(
      "It printed {}, with no number that can be read. Print a line such as {}=0.31, or pick the "
      "number with a `pattern`.",
      fmt::join(quoted, " and "), objective.metric);
}

}  // namespace

void MissingScore::on_line(std::string_view line, const std::vector<Mention>& mentions) {
  if (awaits_next_line_ && has_words(line)) {
    awaits_next_line_ = false;
    for (auto& [name, lines] : naming_lines_) {
      if (lines.back().next.empty()) lines.back().next = line;
    }
  }
  for (const Mention& mention : mentions) {
    const bool is_read = mention.number && mention.is_explicit();
    if (!is_read && rules_->is_objective(mention.name)) remember_naming_line(line, mention);
  }
  std::size_t position = 0;
  while (seen_names_.size() < kSeenNames) {
    const std::optional<NamedValue> pair = next_named_value(line, position);
    if (!pair) break;
    const std::string_view name = pair->name;
    if (name.empty() || is_digit(name[0]) || name[0] == '-' || !is_new(name)) continue;
    if (!rules_->is_objective(name) && read_number(pair->value)) seen_names_.emplace_back(name);
  }
}

void MissingScore::on_reported_name(std::string_view name) {
  if (is_new(name)) seen_names_.emplace_back(name);
}

void MissingScore::remember_naming_line(std::string_view line, const Mention& mention) {
  if (unreadable_.empty() && mention.is_explicit()) {
    const std::string_view value = line.substr(mention.value_at);
    unreadable_ = fmt::format("{} (as '{}', which is not a plain number)", mention.name,
                              printable(value.substr(0, value.find(' ')), kUnreadableValueBytes));
  }
  // A pattern's group stands for the name, which need not be on the line.
  if (mention.form == MentionForm::pattern) return;
  keep_latest(naming_lines_[mention.name], line, mention.name_at);
  awaits_next_line_ = true;
}

bool MissingScore::is_new(std::string_view name) const {
  return seen_names_.size() < kSeenNames &&
         std::ranges::find(seen_names_, name) == seen_names_.end();
}

std::vector<std::string> MissingScore::seen_names() const {
  std::vector<std::string> names;
  if (!unreadable_.empty()) names.push_back(unreadable_);
  for (const std::string& name : seen_names_) {
    names.push_back(printable(name, limits::kMetricNameBytes));
  }
  return names;
}

std::string MissingScore::advice(const Objective& objective, std::string_view recent) const {
  if (const auto exact = naming_lines_.find(objective.metric); exact != naming_lines_.end()) {
    return advise_from_lines(objective, exact->second);
  }
  const NamingLines lines = find_naming_lines(recent, objective.metric);
  const auto similar = std::ranges::find_if(seen_names_, [&](const std::string& name) {
    return contains(lower_case(name), lower_case(objective.metric));
  });
  if (rules_->pattern_reads(objective.metric)) {
    const std::string_view verdict = "The `pattern` gave it a number on no line.";
    if (lines.empty()) return std::string(verdict);
    return fmt::format("{} {}", verdict, advise_from_lines(objective, lines));
  }
  if (similar != seen_names_.end()) {
    const std::string name = printable(*similar, limits::kMetricNameBytes);
    return fmt::format("Names match whole and by case. If '{}' is meant, set {}.", name,
                       objective_key(objective, name));
  }
  if (!lines.empty()) return advise_from_lines(objective, lines);
  if (contains(recent, "wandb: ")) {
    return "No line holds that name. If the script passes it to wandb.log, set `capture: wandb`.";
  }
  return "No line holds that name. For a value that goes to wandb.log or to TensorBoard, set "
         "`capture: wandb` or `capture: tensorboard`; for one in a file, `metrics_file`.";
}

}  // namespace tunemq::agent
