#include "agent/core/output/scan/labels.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "agent/core/output/scan/number.hpp"
#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

/// How far before a name a label is looked for, which bounds the work for a very long line.
constexpr std::size_t kLabelReach = 200;

std::optional<LabelKind> split_named_by(std::string_view word) {
  static constexpr auto kTraining = std::to_array<std::string_view>({"train", "training"});
  static constexpr auto kTest = std::to_array<std::string_view>({"test", "testing"});
  static constexpr auto kValidation = std::to_array<std::string_view>(
      {"val", "valid", "validation", "validating", "eval", "evaluation", "evaluating", "dev"});
  const char first = to_lower(word[0]);
  if (first != 't' && first != 'v' && first != 'e' && first != 'd') return std::nullopt;
  if (is_one_of(word, kTraining)) return LabelKind::training;
  if (is_one_of(word, kValidation)) return LabelKind::validation;
  if (is_one_of(word, kTest)) return LabelKind::test;
  return std::nullopt;
}

/// Whether the word between `before` and `after` is part of a path, or of the name of another value
/// as in `train_acc=0.9`.
bool belongs_to_other_name(std::string_view before, std::string_view after) {
  if (before.ends_with('/')) return true;
  std::size_t end = 0;
  while (is_word(char_at(after, end)) || char_at(after, end) == '/') ++end;
  if (char_at(after, end) == '.' && is_letter(char_at(after, end + 1))) return true;  // train.py
  after.remove_prefix(end);
  if (is_quote(char_at(after, 0))) after.remove_prefix(1);
  const bool is_assigned = consume(after, "=") || consume(after, ":");
  after = trim_start(after);
  const std::size_t digits = after.find_first_not_of("0123456789");
  const bool is_bar_title = char_at(after, digits) == '%';  // `Validation: 100%|`
  return (is_assigned || end > 0) && is_digit(char_at(after, 0)) && !is_bar_title;
}

/// `Training finished` announces the end, and does not say what a value was measured on.
bool announces_end(std::string_view after) {
  static constexpr auto kEndings =
      std::to_array<std::string_view>({" complete", " finished", " done", " ended", " stopped"});
  return std::ranges::any_of(kEndings,
                             [&](auto ending) { return starts_with_folded(after, ending); });
}

std::optional<Label> nearest_split(std::string_view text) {
  for (std::size_t end = text.size(); end > 0; --end) {
    if (!is_letter(text[end - 1])) continue;
    std::size_t start = end - 1;
    while (start > 0 && is_letter(text[start - 1])) --start;
    const std::string_view word = text.substr(start, end - start);
    const std::optional<LabelKind> kind = split_named_by(word);
    const std::string_view after = text.substr(end);
    if (kind && !belongs_to_other_name(text.substr(0, start), after) &&
        !(kind == LabelKind::training && announces_end(after))) {
      return Label{*kind, word};
    }
    end = start + 1;
  }
  return std::nullopt;
}

constexpr bool ends_label(char c) {
  return is_space(c) || c == '|' || c == ',' || c == ';' || c == ':' || c == '=' || c == '(' ||
         c == '[';
}

Label adjacent_label(std::string_view text) {
  static constexpr auto kInitial =
      std::to_array<std::string_view>({"initial", "starting", "baseline", "untrained"});
  static constexpr auto kSummary = std::to_array<std::string_view>(
      {"final", "best", "last", "mean", "average", "avg", "avg.", "overall", "total"});
  static constexpr auto kFillers = std::to_array<std::string_view>(
      {"the", "a", "an", "and", "at", "has", "with", "done", "finished", "complete", "completed",
       "current", "new", "info", "debug", "warning"});
  if (!text.ends_with(' ')) return {};
  text.remove_suffix(1);
  std::size_t start = text.size();
  while (start > 0 && !ends_label(text[start - 1])) --start;
  const std::string_view word = text.substr(start);
  const char before = char_at(text, start - 1);
  if (!is_letter(char_at(word, 0)) || before == '=') return {};
  if (is_one_of(word, kInitial)) return {LabelKind::initial, word};
  if (is_one_of(word, kSummary)) return {LabelKind::summary, word};
  // A word after a number is that number's unit or noun, as in `12 ms loss` or `300 samples loss`.
  const bool follows_number = before == ' ' && is_digit(char_at(text, start - 2));
  std::string_view spaced_word = follows_number ? text.substr(start - 1) : "";
  const bool is_noun = follows_number && (word.ends_with('s') || !take_unit(spaced_word).empty());
  if (is_noun || !is_word(word.back()) || is_one_of(word, kFillers)) return {};
  return {LabelKind::other, word};
}

}  // namespace

Label find_label(std::string_view line, std::size_t name_at) {
  const std::size_t reach = std::min(name_at, kLabelReach);
  const std::string_view before = line.substr(name_at - reach, reach);
  const Label adjacent = adjacent_label(before);
  if (adjacent.kind == LabelKind::initial) return adjacent;
  return nearest_split(before).value_or(adjacent);
}

bool has_foreign_label(std::string_view line, std::size_t name_at) {
  // Only a word directly before the name can be one, so most lines need no search.
  if (adjacent_label(line.substr(0, name_at)).kind > LabelKind::other) return false;
  return find_label(line, name_at).kind <= LabelKind::other;
}

}  // namespace tunemq::agent
