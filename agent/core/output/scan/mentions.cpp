#include "agent/core/output/scan/mentions.hpp"

#include <algorithm>
#include <array>

#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"

namespace tunemq::agent {
namespace {

/// The size of the last character of `text` if a name that follows would be joined to it, else 0.
std::size_t joining_size(std::string_view text) {
  const char last = char_at(text, text.size() - 1);
  if (is_word(last) || last == '-' || last == '@') return 1;
  const char previous = char_at(text, text.size() - 2);
  if (last == '.' || last == '/') return is_word(previous) ? 1 : 0;  // Not the dots of `wait...`.
  // Letters of two bytes: Latin, Greek, Cyrillic. Longer characters draw bars and boxes.
  const auto lead = static_cast<unsigned char>(previous);
  return !is_ascii(last) && lead >= 0xC3 && lead <= 0xDF ? 2 : 0;
}

/// Whether the number is the percentage of a progress bar: `100%|████| 6/6` or `100% ━━━━`.
bool is_progress(const PrintedNumber& number) {
  if (number.unit != "%") return false;
  std::string_view rest = number.rest;
  if (!consume(rest, "|")) {
    rest = trim_start(rest);
    return rest.starts_with("━") || rest.starts_with("──") || rest.starts_with("█");
  }
  const std::size_t end = rest.find('|');
  return end != std::string_view::npos && char_at(rest, end + 1) == ' ' &&
         is_digit(char_at(trim_start(rest.substr(end + 1)), 0)) &&
         std::ranges::none_of(rest.substr(0, end), is_letter);
}

/// Whether a number that only follows a name is plainly its value, and not one of several in a
/// row, the start of a change such as `0.5 -> 0.3`, or a count as in `loss 3 times`.
bool stands_alone(const PrintedNumber& number, bool in_box) {
  std::string_view rest = trim_start(number.rest);
  const bool ends_cell = take_cell_border(rest);
  if (ends_cell && !in_box) return true;
  rest = trim_start(rest);
  if (const auto next = read_number(rest); next && next->unit == number.unit) return false;
  static constexpr auto kArrows =
      std::to_array<std::string_view>({"->", "-->", "=>", "\u2192", "to ", "/"});
  for (const std::string_view arrow : kArrows) {
    if (consume(rest, arrow)) return false;
  }
  return !number.is_whole() || !number.unit.empty() || ends_cell || rest.empty() ||
         rest.starts_with(',') || rest.starts_with(';');
}

/// Whether the name is the unit of the number before it, as in `took 3 seconds`.
bool is_unit_of_number(std::string_view line, const Mention& mention) {
  if (!is_digit(char_at(line, mention.name_at - 2))) return false;
  std::string_view spaced_name = line.substr(mention.name_at - 1, mention.name.size() + 1);
  return !take_unit(spaced_name).empty();
}

/// `after` follows the name and its spaces.
void read_spaced_value(std::string_view line, std::string_view after, Mention& mention) {
  const bool in_box = take_cell_border(after);
  if (!in_box) consume(after, "=>");
  after = trim_start(after);
  const std::optional<PrintedNumber> number = read_number(after);
  // Brackets after a name hold an index or a remark.
  const bool is_value =
      number ? !after.starts_with('[') && !is_progress(*number) && stands_alone(*number, in_box)
             : starts_with_placeholder(after);
  if (!is_value) return;
  mention.form = MentionForm::spaced;
  mention.value_at = line.size() - after.size();
  mention.number = number;
}

/// `after` follows the name, and its closing quote if it has one.
void read_value(std::string_view line, std::string_view after, Mention& mention) {
  std::string_view rest = trim_start(after);
  const char separator = char_at(rest, 0);
  const bool is_arrow = separator == '=' && char_at(rest, 1) == '>';
  if (is_arrow || (separator != '=' && separator != ':')) {
    const bool is_spaced = rest.size() < after.size() && !is_unit_of_number(line, mention);
    if (is_arrow || is_spaced) read_spaced_value(line, rest, mention);
    return;
  }
  if (char_at(rest, 1) == separator) return;  // `loss == 1`, `loss::mean`
  rest = trim_start(rest.substr(1));
  const std::optional<PrintedNumber> number = read_number(rest);
  if (number && is_progress(*number)) return;
  mention.form = MentionForm::assigned;
  mention.value_at = line.size() - rest.size();
  mention.number = number;
}

}  // namespace

void find_mentions(std::string_view line, std::string_view name, std::vector<Mention>& mentions) {
  for (std::size_t at = line.find(name); at != std::string_view::npos;
       at = line.find(name, at + 1)) {
    const std::string_view before = line.substr(0, at);
    std::string_view after = line.substr(at + name.size());
    const char next = char_at(after, 0);
    if (is_quote(next)) {
      if (!before.ends_with(next)) continue;
      after.remove_prefix(1);
    } else if (is_word(next) || joins_next_name(before)) {
      continue;
    }
    read_value(line, after, mentions.emplace_back(Mention{.name = name, .name_at = at}));
  }
}

std::optional<NamedValue> next_named_value(std::string_view line, std::size_t& from) {
  const auto* found =
      std::find_if(line.begin() + from, line.end(), [](char c) { return c == ':' || c == '='; });
  if (found == line.end()) return std::nullopt;
  from = static_cast<std::size_t>(found - line.begin()) + 1;
  const std::string_view value = trim_start(line.substr(from));
  std::string_view before = trim_end(line.substr(0, from - 1));
  before.remove_prefix(before.size() - std::min(before.size(), limits::kMetricNameBytes));
  if (const char quote = char_at(before, before.size() - 1); is_quote(quote)) {
    before.remove_suffix(1);
    const std::size_t opening = before.rfind(quote);
    return NamedValue{opening == std::string_view::npos ? "" : before.substr(opening + 1), value};
  }
  std::string_view rest = before;
  while (const std::size_t size = joining_size(rest)) rest.remove_suffix(size);
  return NamedValue{before.substr(rest.size()), value};
}

bool joins_next_name(std::string_view text) { return joining_size(text) > 0; }

bool is_progress_bar(std::string_view line) {
  // Every bar shows its speed, and the slash of that is the quickest thing to look for.
  for (std::size_t at = line.find('/'); at != std::string_view::npos; at = line.find('/', at + 1)) {
    const std::string_view before = line.substr(0, at);
    const std::string_view after = line.substr(at + 1);
    if (before.ends_with("s") && (after.starts_with("step") || after.starts_with("it")))
      return true;
    if (before.ends_with("it") && after.starts_with('s')) return true;
  }
  return contains(line, "%|");
}

}  // namespace tunemq::agent
