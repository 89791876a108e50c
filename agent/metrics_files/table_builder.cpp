#include "agent/metrics_files/table_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

/// In order of preference. Where a file has both, its `step` counts batches, and a `max_step` that
/// was meant in epochs would stop every trial at its first report.
constexpr auto kStepNames =
    std::to_array<std::string_view>({"epoch", "step", "global_step", "iteration"});
/// What programs write for a metric that was not measured at this step.
constexpr auto kNoValueWords = std::to_array<std::string_view>({"na", "n/a", "none", "null"});
constexpr std::size_t kMaxOtherNames = 20;
constexpr std::size_t kQuotedValueBytes = 60;

/// The position of `word` in `words`, in any case, or their number if it is absent.
std::size_t position_in(const auto& words, std::string_view word) {
  const auto is_same = [word](std::string_view known) {
    return std::ranges::equal(known, word, {}, {}, to_lower);
  };
  return static_cast<std::size_t>(std::ranges::find_if(words, is_same) - words.begin());
}

/// Text counts only if all of it is a number, so that no unit is dropped in silence.
std::optional<double> exact_number(const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return *flag ? 1 : 0;
  const auto* written = value.get_if<std::string>();
  if (written == nullptr) return value.number();
  std::string_view text = trim(*written);
  consume(text, "+");
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

bool says_no_value(const Value& value) {
  const auto* text = value.get_if<std::string>();
  return text == nullptr ? value.is_null()
                         : position_in(kNoValueWords, *text) < kNoValueWords.size();
}

}  // namespace

const std::string* TableBuilder::wanted_name(std::string_view name) const {
  const auto is_alike = [](char written, char named) {
    return written == named || (written == '/' && named == '.');
  };
  auto found = std::ranges::find(*wanted_, name);
  if (found == wanted_->end()) {
    found = std::ranges::find_if(*wanted_, [&](const std::string& wanted) {
      return std::ranges::equal(name, wanted, is_alike);
    });
  }
  return found == wanted_->end() ? nullptr : &*found;
}

bool TableBuilder::is_step_name(std::string_view name) {
  return position_in(kStepNames, name) < kStepNames.size();
}

Result<> TableBuilder::add_value(std::string_view name, const Value& value) {
  const std::size_t rank = position_in(kStepNames, name);
  if (rank < kStepNames.size() && (!row_.step || rank < step_name_rank_)) {
    if (const auto step = exact_number(value); step && std::isfinite(*step) && *step >= 0) {
      row_.step = step;
      step_name_rank_ = rank;
    }
  }
  const std::string* metric = wanted_name(name);
  if (metric == nullptr) {
    if (table_.other_names.size() < kMaxOtherNames && !name.empty()) {
      table_.other_names.insert(printable(name, limits::kMetricNameBytes));
    }
  } else if (const auto number = exact_number(value)) {
    row_.metrics[*metric] = *number;
    table_.ending_without_value.erase(*metric);
  } else if (says_no_value(value)) {
    table_.ending_without_value.insert(*metric);
  } else {
    return invalid(fmt::format("{} must be a number, not '{}'", *metric,
                               printable(format_value(value), kQuotedValueBytes)));
  }
  return {};
}

void TableBuilder::end_row() {
  MetricsRow row = std::exchange(row_, {});
  if (!row.metrics.empty()) table_.rows.push_back(std::move(row));
}

MetricsTable TableBuilder::finish(const Result<>& outcome) && {
  if (!outcome) table_.fault = outcome.failure().message;
  return std::move(table_);
}

MetricsTable parse_metrics(std::string_view text, const std::vector<std::string>& wanted) {
  consume(text, "\uFEFF");
  TableBuilder table(wanted);
  const std::string_view start = trim_start(text);
  const bool is_json = start.starts_with('{') || start.starts_with('[');
  const Result<> outcome = contains(text, {"\0", 1})
                               ? invalid("it holds NUL bytes; write JSON or CSV, as UTF-8")
                           : is_json ? read_json_metrics(text, table)
                                     : read_csv_metrics(text, table);
  return std::move(table).finish(outcome);
}

}  // namespace tunemq::agent
