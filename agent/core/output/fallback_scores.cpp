#include "agent/core/output/fallback_scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tunemq::agent {

FallbackScores::FallbackScores(const OutputRules& rules, Step resumed_at)
    : rules_(&rules), series_(rules, resumed_at) {}

void FallbackScores::on_line(std::size_t stream, std::string_view line, const Reading& reading) {
  TableReader& table = tables_.at(stream);
  if (reading.mentions.empty() && !table.is_open()) return;
  if (const auto row = table.read(line, reading.mentions)) {
    const auto is_objective = [&](const Mention& cell) { return rules_->is_objective(cell.name); };
    has_ambiguous_table_ |= row->is_ambiguous && std::ranges::any_of(row->cells, is_objective);
    if (!row->is_ambiguous) add_report(line, row->cells, {.index = row->counter});
    return;
  }
  std::vector<Mention> spaced;
  for (const Mention& mention : reading.mentions) {
    if (mention.form != MentionForm::spaced) continue;
    // `target accuracy 0.95` and `initial loss 2.3` are not results.
    if (!has_foreign_label(line, mention.name_at)) spaced.push_back(mention);
  }
  if (spaced.empty()) return;
  add_report(line, spaced,
             reading.counters.empty() ? Counters{.index = find_iteration(line)} : reading.counters);
}

void FallbackScores::add_report(std::string_view line, const std::vector<Mention>& mentions,
                                const Counters& counters) {
  PrintedReport report;
  const Mention* score = series_.add_values(line, mentions, report);
  series_.end_line(line, score, counters, std::move(report), held_);
  if (held_.size() >= kMaxHeldReports) drop_older_reports();
}

/// Keeps the newer half, and of the older one the best, which `score: best` needs.
void FallbackScores::drop_older_reports() {
  const auto loss_of = [&](const PrintedReport& printed) {
    const std::optional<double> score = rules_->score_in(printed.report.metrics);
    return score && std::isfinite(*score) ? rules_->objectives().front().loss(*score)
                                          : std::numeric_limits<double>::infinity();
  };
  const auto middle = held_.begin() + (std::ssize(held_) / 2);
  std::iter_swap(held_.begin(), std::ranges::min_element(held_.begin(), middle, {}, loss_of));
  held_.erase(held_.begin() + 1, middle);
}

PrintedReports FallbackScores::take_reports() {
  series_.release_waiting(held_);
  if (has_ambiguous_table_) held_.clear();
  return std::exchange(held_, {});
}

}  // namespace tunemq::agent
