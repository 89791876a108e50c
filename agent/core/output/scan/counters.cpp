#include "agent/core/output/scan/counters.hpp"

#include <array>

#include "agent/core/output/scan/mentions.hpp"
#include "agent/core/output/scan/number.hpp"
#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

constexpr auto kIterationWords =
    std::to_array<std::string_view>({"iter", "iteration", "round", "gen", "generation"});

/// Reads `3`, `3/10` or `3 of 10` from `rest`, which is the end of `line`.
std::optional<Counter> take_counter(std::string_view line, std::string_view& rest) {
  const std::size_t number_at = line.size() - rest.size();
  const std::optional<double> value = take_count(rest);
  // A unit makes it a duration or a share, as in `time per step: 12ms`.
  if (!value || is_word(char_at(rest, 0)) || rest.starts_with('%')) return std::nullopt;
  Counter counter{.value = *value, .word_at = number_at, .number_at = number_at};
  for (std::size_t at = number_at; at + 1 < line.size() - rest.size(); ++at) {
    counter.has_point |= line[at] == '.';
  }
  std::string_view total = trim_start(rest);
  if (consume(total, "/") || consume(total, "of ")) {
    total = trim_start(total);
    counter.total = take_count(total);
  }
  return counter;
}

constexpr bool may_precede_count(char c) {
  return c == ' ' || c == '\t' || c == ':' || c == '=' || c == '[' || c == '#' || is_quote(c);
}

/// The counter that `word` introduces, if that word stands at `word_at`.
std::optional<Counter> counter_named(std::string_view line, std::size_t word_at,
                                     std::string_view word) {
  if (!starts_with_folded(line.substr(word_at), word) || joins_next_name(line.substr(0, word_at))) {
    return std::nullopt;
  }
  std::string_view rest = line.substr(word_at + word.size());
  const std::size_t size = rest.size();
  if (rest.starts_with('(')) {  // The phase, as in `Epoch(val) [4]`.
    std::size_t end = 1;
    while (is_letter(char_at(rest, end))) ++end;
    if (end > 2 && char_at(rest, end) == ')') rest.remove_prefix(end + 1);
  }
  do {
    while (may_precede_count(char_at(rest, 0))) rest.remove_prefix(1);
  } while (consume(rest, kNoBreakSpace));
  std::optional<Counter> counter = rest.size() < size ? take_counter(line, rest) : std::nullopt;
  if (counter) counter->word_at = word_at;
  return counter;
}

void keep_first(std::optional<Counter>& first, std::string_view line, std::size_t word_at,
                std::string_view word) {
  if (to_lower(line[word_at]) != word[0] || (first && first->word_at < word_at)) return;
  if (const auto counter = counter_named(line, word_at, word)) first = counter;
}

/// `[7]` is also how ranks and process ids are shown, so it counts only before a tab or before
/// a name such as `eval-rmse`.
std::optional<Counter> leading_round(std::string_view line) {
  std::string_view rest = trim_start(line);
  const std::optional<Counter> round = consume(rest, "[") ? take_counter(line, rest) : std::nullopt;
  if (!round || !consume(rest, "]")) return std::nullopt;
  const std::string_view name = trim_start(rest.substr(0, rest.find(':')));
  const bool hyphenated = contains(name, "-") && !contains(name, " ") && is_letter(name[0]);
  return rest.starts_with('\t') || hyphenated ? round : std::nullopt;
}

std::optional<Counter> leading_index(std::string_view line) {
  std::string_view rest = line;
  const std::optional<Counter> index = take_counter(line, rest);
  return rest.starts_with(":\t") ? index : std::nullopt;
}

}  // namespace

Counters find_counters(std::string_view line) {
  Counters counters;
  // Both words have a `p`, and searching for one letter is far quicker than folding the line.
  for (const char letter : {'p', 'P'}) {
    for (std::size_t at = line.find(letter, 1); at != std::string_view::npos;
         at = line.find(letter, at + 1)) {
      if (to_lower(line[at - 1]) != 'e') continue;
      if (at >= 3) keep_first(counters.step, line, at - 3, "step");
      keep_first(counters.epoch, line, at - 1, "epoch");
    }
  }
  if (!counters.empty() || is_letter(char_at(line, 0))) return counters;
  counters.round = leading_round(line);
  counters.index = leading_index(line);
  return counters;
}

std::optional<Counter> find_iteration(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    for (const std::string_view word : kIterationWords) {
      if (to_lower(line[at]) != word[0]) continue;
      if (const auto counter = counter_named(line, at, word)) return counter;
    }
  }
  return std::nullopt;
}

bool is_counter_name(std::string_view word) {
  return equals_folded(word, "step") || equals_folded(word, "epoch") ||
         is_one_of(word, kIterationWords);
}

}  // namespace tunemq::agent
