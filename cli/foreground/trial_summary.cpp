#include "cli/foreground/trial_summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kLongestQuotedLine = 200;

/// Sets the record's metrics and step: the last ones, or with `score: best` those that scored.
void take_metrics(const Spec& spec, const std::vector<TracedReport>& reports, TrialRecord& record) {
  const Report* best = nullptr;
  double best_loss = INFINITY;
  const auto take = [&record](const Report& report) {
    for (const auto& [name, value] : report.metrics) record.metrics[name] = value;
    record.step = report.step;
  };
  for (const TracedReport& traced : reports) {
    take(traced.report);
    if (spec.score != ScoreRule::best || spec.is_batch()) continue;
    const Objective& objective = spec.objectives.front();
    const auto score = traced.report.metrics.find(objective.metric);
    if (score == traced.report.metrics.end() || !std::isfinite(score->second)) continue;
    if (objective.loss(score->second) < best_loss) {
      best_loss = objective.loss(score->second);
      best = &traced.report;
    }
  }
  if (best != nullptr) take(*best);
}

/// An objective such as `seconds` that the trial did not report is measured.
void add_measured_objectives(const Spec& spec, TrialRecord& record) {
  const Metrics measured{{"seconds", record.seconds.count()},
                         {"cpu_seconds", record.cpu_seconds->count()},
                         {"peak_memory", static_cast<double>(*record.peak_memory)}};
  for (const Objective& objective : spec.objectives) {
    if (const auto found = measured.find(objective.metric); found != measured.end()) {
      record.metrics.insert(*found);
    }
  }
}

Row report_row(const TracedReport& traced) {
  std::vector<std::string> values;
  values.reserve(traced.report.metrics.size());
  for (const auto& [name, value] : traced.report.metrics) {
    values.push_back(fmt::format("{}={}", name, value));
  }
  return {fmt::format("  step {}", traced.report.step.value), join(values, " "),
          traced.source == "output"
              ? "from the line: " + shorten(printable_line(traced.line), kLongestQuotedLine)
              : "from " + (traced.source == "socket" ? "the report socket" : traced.source)};
}

}  // namespace

TrialSummary summarize_trial(const ChosenTrial& trial, GroupOutcome outcome) {
  const Spec& spec = trial.spec;
  TrialSummary summary{.reports = std::move(outcome.worker.reports)};
  std::set<std::string> kinds;
  for (Notice& notice : outcome.worker.notices) {
    if (kinds.insert(notice.kind).second) summary.hints.push_back(std::move(notice.text));
  }

  TrialRecord& record = summary.record;
  record.trial = trial.proposal.trial;
  record.params = trial.proposal.params;
  for (const auto& [name, value] : outcome.worker.asked) record.params.set(name, value);
  if (!outcome.worker.attrs.empty()) record.attrs = outcome.worker.attrs;
  record.exit_status = outcome.worker.exit_status;
  summary.asked = outcome.worker.asked;
  record.seed = trial.proposal.seed;
  record.attempts = 1;
  record.seconds = outcome.seconds;
  record.cpu_seconds = outcome.worker.cpu_seconds;
  record.peak_memory = outcome.peak_memory;
  take_metrics(spec, summary.reports, record);
  if (outcome.signal) {
    record.state = TrialState::cancelled;
    return summary;
  }
  if (const auto& reason = outcome.worker.pruned) {
    record.state = TrialState::pruned;
    if (!reason->empty()) record.reason = reason;
    return summary;
  }
  record.error = outcome.worker.error;
  if (!record.error) {
    add_measured_objectives(spec, record);
    record.error = check_scores(spec.objectives, record.metrics, outcome.worker.seen_names,
                                outcome.worker.advice);
  }
  record.state = record.error ? TrialState::failed : TrialState::completed;
  if (!record.error && !spec.is_batch()) {
    record.score = record.metrics.at(spec.objectives.front().metric);
  }
  return summary;
}

std::vector<std::string> summary_lines(const Spec& spec, const TrialSummary& summary) {
  std::vector<Row> rows;
  rows.reserve(summary.reports.size());
  for (const TracedReport& traced : summary.reports) rows.push_back(report_row(traced));
  Lines lines = align(rows);
  if (!lines.empty()) {
    lines.insert(lines.begin(), fmt::format("Read {}:", counted(std::ssize(lines), "report")));
  } else if (!spec.is_batch()) {
    lines.emplace_back("Read no reports.");
  }
  if (!summary.asked.empty()) lines.push_back("Asked for: " + describe_params(summary.asked));
  if (const auto& attrs = summary.record.attrs)
    lines.push_back("Attributes: " + describe_params(*attrs));
  for (const std::string& hint : summary.hints) lines.push_back("Hint: " + hint);

  const TrialRecord& record = summary.record;
  const std::string detail = record.error   ? describe_error(*record.error)
                             : record.score ? describe_scores(spec, record)
                                            : record.reason.value_or("");
  lines.push_back(
      fmt::format("Trial {} {} after {}{}{}", record.trial,
                  record.state == TrialState::cancelled ? "was interrupted" : name_of(record.state),
                  format_duration(record.seconds), detail.empty() ? "" : ": ", detail));
  return lines;
}

Value summary_json(const TrialSummary& summary) {
  List reports;
  for (const auto& [report, source, line] : summary.reports) {
    Map entry = to_value(report).as<Map>();
    entry.append("source", source);
    entry.append("line", source == "output" ? Value(line) : Value());
    reports.emplace_back(std::move(entry));
  }
  Map json = to_value(summary.record).as<Map>();
  json.append("reports", std::move(reports));
  json.append("hints", List(summary.hints.begin(), summary.hints.end()));
  return json;
}

}  // namespace tunemq::cli
