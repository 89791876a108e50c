#include "schemas/spec/spellings.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq {
namespace {

/// Orders numbers exactly, also integers that are too large for a float. `1` comes before `1.0`.
std::pair<long double, bool> sort_key(const Value& number) {
  const auto* integer = number.get_if<std::int64_t>();
  if (integer != nullptr) return {static_cast<long double>(*integer), false};
  return {number.number().value_or(0), true};
}

std::pair<long double, bool> spelling_sort_key(const std::string& spelling) {
  return sort_key(grammar::parse_unquoted(spelling));
}

}  // namespace

std::optional<std::string> find_spelling(const Spec& spec, std::string_view name,
                                         const Value& value, TrialNumber trial,
                                         const std::optional<Spelled>& spelled) {
  if (spelled) {
    const auto own = spelled->find(std::string(name));
    if (own != spelled->end() && grammar::parse_decimal(own->second) == value) return own->second;
  }
  const auto found = spec.spellings.find(std::string(name));
  if (found == spec.spellings.end() || !value.number()) return std::nullopt;
  const auto& [values, rows] = found->second;
  const auto row = static_cast<std::size_t>(trial / std::max<std::int64_t>(spec.repeats, 1));
  if (trial >= 0 && row < rows.size() && grammar::parse_decimal(rows[row]) == value)
    return rows[row];

  const auto text = std::ranges::lower_bound(values, sort_key(value), {}, spelling_sort_key);
  if (text == values.end() || grammar::parse_decimal(*text) != value) return std::nullopt;
  return *text;
}

Spelled spelled_in_initial(const Spec& spec, std::size_t row) {
  Spelled spelled;
  if (spec.spellings.empty() || row >= spec.initial.size()) return spelled;
  const TrialNumber trial = static_cast<TrialNumber>(row) * std::max<std::int64_t>(spec.repeats, 1);
  for (const auto& [name, value] : spec.initial[row]) {
    if (auto text = find_spelling(spec, name, value, trial)) spelled[name] = *std::move(text);
  }
  return spelled;
}

void sort_spellings(std::vector<std::string>& spellings) {
  std::map<std::pair<long double, bool>, std::string> by_number;
  for (std::string& text : spellings)
    by_number.try_emplace(spelling_sort_key(text), std::move(text));
  spellings.clear();
  for (auto& [key, text] : by_number) spellings.push_back(std::move(text));
}

bool may_be_label(std::string_view spelling) {
  static const RE2 kLabel(R"([-+]?0\d.*|\+\d+|[1-9]\d*\.\d+0|\d\d+[eE]\d+|\d[eE]\d\d+)");
  return RE2::FullMatch({spelling.data(), spelling.size()}, kLabel);
}

Params with_labels(const Spec& spec, const Params& params, TrialNumber trial,
                   const std::optional<Spelled>& spelled) {
  Params shown;
  for (const auto& [name, value] : params) {
    const auto spelling = find_spelling(spec, name, value, trial, spelled);
    shown.append(name, spelling && may_be_label(*spelling) ? Value(*spelling) : value);
  }
  return shown;
}

std::optional<std::string> warn_of_labels(const Spec& spec, std::string_view where) {
  const Map labels = label_spellings(spec);
  if (labels.empty()) return std::nullopt;
  const auto& [name, texts] = *labels.begin();
  const auto& text = texts.as<List>().front().as<std::string>();
  return fmt::format("{}: {} is the number {} {}", name, text,
                     format_value(grammar::parse_unquoted(text)), where);
}

Map label_spellings(const Spec& spec) {
  Map labels;
  for (const auto& [name, spellings] : spec.spellings) {
    List texts;
    for (const std::string& text : spellings.rows.empty() ? spellings.values : spellings.rows) {
      if (may_be_label(text)) texts.emplace_back(text);
    }
    if (!texts.empty()) labels.append(name, std::move(texts));
  }
  return labels;
}

}  // namespace tunemq
