#include "agent/core/output/reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "agent/core/errors/cause.hpp"
#include "agent/core/output/lines.hpp"
#include "agent/core/output/scan.hpp"
#include "agent/core/output/source_arbiter.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"

namespace tunemq::agent {
namespace {

/// Room for a chain of deep tracebacks, and for what a launcher prints after it.
constexpr std::size_t kRecentBytes = std::size_t{64} << 10U;
constexpr std::size_t kSeenNames = 32;

void remember(std::set<std::string>& names, const Metrics& metrics) {
  for (const auto& [name, value] : metrics) {
    if (names.size() < limits::kReportMetrics) names.insert(name);
  }
}

/// Gives each report its step.
class StepCounter {
 public:
  explicit StepCounter(Step start) : step_(start) {}

  Step place(std::optional<Step> given, const Metrics& metrics) {
    numbered_ = numbered_ || given;
    // In a trial that numbers its steps, a line with no number adds to the last of them: counting
    // on would take a closing summary for a step past the budget.
    if (numbered_) return step_ = given.value_or(step_);
    const auto repeats = [&](const auto& metric) { return names_.contains(metric.first); };
    if (names_.empty() || std::ranges::any_of(metrics, repeats)) {
      step_ = {std::floor(step_.value) + 1};
      names_.clear();
    }
    remember(names_, metrics);
    return step_;
  }

 private:
  Step step_;
  std::set<std::string> names_;  ///< Those that this step has.
  bool numbered_ = false;
};

struct Source {
  LineAssembler lines;
  Reading reading;  ///< From the pieces of a long line so far.
  bool mid_line = false;
};

}  // namespace

struct OutputReader::State {
  State(OutputRules compiled, Step start)
      : rules(std::move(compiled)),
        resumed_at(start),
        latest(start),
        printed_steps(start),
        socket_steps(start),
        captured_steps(start) {}

  void take(Source& source, LineAssembler::Piece piece, Output& output) {
    output.log += piece.text;
    Reading reading = rules.read(piece.text);
    if (reading.metrics.size() < rules.objectives().size() && !scored()) note_names(piece.text);
    if (source.mid_line) {
      reading.metrics.merge(source.reading.metrics);
      if (!reading.step) reading.step = source.reading.step;
    }
    source.mid_line = !piece.ends_line;
    if (source.mid_line) {
      if (!reading.step) reading.step = printed_step(piece.text);
      source.reading = std::move(reading);
      return;
    }
    output.log += '\n';
    if (reading.metrics.empty()) return;
    const std::optional<Step> given = shifted(reading.step);
    const Step step = printed_steps.place(given, reading.metrics);
    arbiter.on_printed(
        {.report = {step, std::move(reading.metrics)},
         .numbered = given.has_value(),
         .has_own_step = given && contains(piece.text, "step") && !contains(piece.text, "/step"),
         .from_progress_bar = contains(piece.text, "/step") || contains(piece.text, "it/s"),
         .rounding = 0.005,
         .line = keeps_lines ? std::string(piece.text) : ""},
        ready);
    pass_on_ready(output);
  }

  void pass_on_ready(Output& output) {
    for (PrintedReport& printed : ready) {
      record(printed.report);
      output.reports.push_back({std::move(printed.report), printed.numbered});
      if (keeps_lines) output.lines.push_back(std::move(printed.line));
    }
    ready.clear();
  }

  /// A script that counts from 0 prints 0 first, or after a resume the checkpoint's own step.
  std::optional<Step> shifted(std::optional<double> printed) {
    if (!printed) return std::nullopt;
    if (!shift) shift = *printed == 0 || *printed == resumed_at.value ? 1 : 0;
    return Step{*printed + *shift};
  }

  void record(const Report& report) {
    const Metrics& metrics = report.metrics;
    latest = report.step;
    for (const std::string& objective : rules.objectives()) {
      const auto found = metrics.find(objective);
      if (found != metrics.end()) scores[objective] = found->second;
    }
    if (!scored()) {
      for (const auto& [name, value] : metrics) note_name(name);
    }
  }

  [[nodiscard]] bool scored() const { return scores.size() == rules.objectives().size(); }

  void note_names(std::string_view line) {
    std::size_t position = 0;
    while (const std::optional<Pair> pair = next_pair(line, position)) {
      const std::string_view name = pair->name();
      if (name.empty() || is_digit(name[0]) || name[0] == '-') continue;
      if (std::ranges::count(rules.objectives(), name) > 0) {
        if (!leading_number(pair->after)) note_unreadable(name, pair->after);
      } else if (is_new(name) && leading_number(pair->after)) {
        note_name(name);
      }
    }
  }

  void note_unreadable(std::string_view name, std::string_view value) {
    if (!unreadable.empty()) return;
    unreadable = std::string(name) + " (as '" + printable(value.substr(0, value.find(' ')), 40) +
                 "', which is not a plain number)";
  }

  [[nodiscard]] bool is_new(std::string_view name) const {
    return seen.size() < kSeenNames && std::ranges::find(seen, name) == seen.end();
  }

  void note_name(std::string_view name) {
    if (is_new(name)) seen.emplace_back(name);
  }

  void keep_recent(std::string_view log) {
    recent += log.substr(log.size() - std::min(log.size(), kRecentBytes));
    if (recent.size() > 2 * kRecentBytes) recent.erase(0, recent.size() - kRecentBytes);
  }

  OutputRules rules;
  Step resumed_at;
  Step latest;
  std::array<Source, 2> sources;
  std::optional<double> shift;
  /// Two counters, since a trial may print a score just before it reports the same one.
  StepCounter printed_steps;
  StepCounter socket_steps;
  StepCounter captured_steps;
  SourceArbiter arbiter{rules};
  SourceArbiter::Printed ready;
  bool keeps_lines = false;
  Metrics scores;  ///< The last value of each objective.
  std::vector<std::string> seen;
  std::string unreadable;  ///< The first time that an objective came with no number.
  std::string recent;
};

OutputReader::OutputReader(OutputRules rules, Step resumed_at)
    : state_(std::make_unique<State>(std::move(rules), resumed_at)) {}
OutputReader::OutputReader(OutputReader&& other) noexcept = default;
OutputReader& OutputReader::operator=(OutputReader&& other) noexcept = default;
OutputReader::~OutputReader() = default;

Output OutputReader::feed(Stream stream, std::string_view bytes) {
  Source& source = state_->sources.at(static_cast<std::size_t>(stream));
  Output output;
  output.log.reserve(bytes.size());
  while (const auto piece = source.lines.next(bytes)) state_->take(source, *piece, output);
  state_->keep_recent(output.log);
  return output;
}

Output OutputReader::finish() {
  Output output;
  for (Source& source : state_->sources) {
    const std::string_view rest = source.lines.unfinished();
    if (source.mid_line || !rest.empty()) state_->take(source, {rest}, output);
    source = {};
  }
  state_->arbiter.finish(state_->ready);
  state_->pass_on_ready(output);
  state_->keep_recent(output.log);
  return output;
}

void OutputReader::keep_lines() { state_->keeps_lines = true; }

AcceptedReport OutputReader::accept(const SocketReport& report) {
  State& state = *state_;
  AcceptedReport accepted;
  Metrics metrics = report.metrics;
  state.rules.adopt_dotted_names(metrics);
  const bool is_captured = !report.source.empty();
  if (is_captured) {
    state.arbiter.on_captured(report.step, metrics, state.ready);
  } else {
    state.arbiter.on_own_report(metrics, state.ready);
  }
  state.pass_on_ready(accepted.earlier);
  if (report.notice) accepted.earlier.notices.push_back(*report.notice);
  accepted.superseded =
      (is_captured || report.notice) && metrics.empty() && !report.checkpoint && !report.done;

  Step step = state.latest;
  if (!accepted.superseded && (report.step || !metrics.empty())) {
    step = (is_captured ? state.captured_steps : state.socket_steps).place(report.step, metrics);
  }
  accepted.reported = {{step, std::move(metrics)}, report.step.has_value(), report.done};
  if (report.last) accepted.reported.last = true;
  state.record(accepted.reported.report);
  return accepted;
}

std::optional<std::string> OutputReader::advice() const {
  if (state_->scored() || state_->unreadable.empty()) return std::nullopt;
  return "It printed " + state_->unreadable + ".";
}

std::string OutputReader::recent() const {
  std::string text = state_->recent;
  for (const Source& source : state_->sources) {
    if (!source.lines.unfinished().empty()) text.append(source.lines.unfinished()).append("\n");
  }
  return text.substr(text.size() - std::min(text.size(), kRecentBytes));
}

std::vector<std::string> OutputReader::seen_names() const {
  std::vector<std::string> names;
  if (state_->scored()) return names;
  if (!state_->unreadable.empty()) names.push_back(state_->unreadable);
  for (const std::string& name : state_->seen) {
    names.push_back(printable(name, limits::kMetricNameBytes));
  }
  return names;
}

std::string OutputReader::log_tail_if_unscored() const {
  const auto finite = [](const auto& score) { return std::isfinite(score.second); };
  return state_->scored() && std::ranges::all_of(state_->scores, finite) ? "" : log_tail(recent());
}

}  // namespace tunemq::agent
