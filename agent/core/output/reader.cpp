#include "agent/core/output/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "agent/core/errors/cause.hpp"
#include "agent/core/output/fallback_scores.hpp"
#include "agent/core/output/hints/missing_score.hpp"
#include "agent/core/output/line_assembler.hpp"
#include "agent/core/output/report_series.hpp"
#include "agent/core/output/source_arbiter.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

/// Room for a chain of deep tracebacks, and for what a launcher prints after it.
constexpr std::size_t kRecentBytes = std::size_t{64} << 10U;
constexpr std::size_t kUnitBytes = 16;

/// What the pieces of a very long line have given so far.
struct LongLine {
  PrintedReport report;
  Counters counters;
};

struct StreamState {
  LineAssembler assembler;
  std::optional<LongLine> long_line;
  bool has_given_score = false;
  bool is_behind = false;  ///< The other stream has given a score since this one was written to.
};

/// Where the latest value of an objective came from.
enum class ScoreOrigin : std::uint8_t { socket, explicit_form, fallback_form };

struct LatestScore {
  double value = 0;
  ScoreOrigin origin = ScoreOrigin::socket;
};

}  // namespace

struct OutputReader::State {
  State(OutputRules compiled, Step start)
      : rules(std::move(compiled)),
        series(rules, start),
        fallback(rules, start),
        latest_step(start),
        socket_steps(start),
        captured_steps(start) {}

  void read_piece(std::size_t stream, LineAssembler::Piece piece, Output& output);
  void read_piece_of_long_line(StreamState& stream, LineAssembler::Piece piece);
  void read_unfinished_line(std::size_t index, Output& output);
  void keep_explicit_mentions(std::string_view line);
  void arbitrate(Output& output);
  void emit_ready(Output& output);
  void emit(PrintedReport&& printed, ScoreOrigin origin, Output& output);
  void emit_fallback(Output& output);
  void add_notices(Output& output) const;
  void record(const Report& report, ScoreOrigin origin);
  void keep_recent(std::string_view log);
  [[nodiscard]] bool has_all_scores() const { return scores.size() == rules.objectives().size(); }

  OutputRules rules;
  std::array<StreamState, 2> streams;
  ReportSeries series;
  FallbackScores fallback;
  SourceArbiter arbiter{rules};
  MissingScore missing_score{rules};

  Step latest_step;
  /// Each source counts by itself, since a trial may print a score and then report the same one.
  StepCounter socket_steps;
  StepCounter captured_steps;
  bool has_own_score = false;  ///< The script itself has reported an objective.
  std::map<const Objective*, LatestScore> scores;
  std::set<std::string> reported_names;  ///< Recorded names, until all scores are known.
  std::map<std::string, std::string> sent_units;
  std::string recent;
  bool keeps_lines = false;

  // These are members only so that their memory is reused from line to line.
  Reading reading;
  PrintedReports placed;  ///< They have their step, and go to the arbiter next.
  PrintedReports ready;   ///< The arbiter has let them through.
};

void OutputReader::State::read_piece(std::size_t stream, LineAssembler::Piece piece,
                                     Output& output) {
  output.log += piece.text;
  if (piece.ends_line) output.log += '\n';
  rules.read(piece.text, reading);
  const bool is_whole_line = piece.ends_line && !streams.at(stream).long_line;
  if (!has_all_scores()) {
    missing_score.on_line(piece.text, reading.mentions);
    if (is_whole_line) fallback.on_line(stream, piece.text, reading);
  }
  if (is_whole_line && reading.mentions.empty()) return series.on_line_without_values(piece.text);

  keep_explicit_mentions(piece.text);
  if (is_whole_line) {
    PrintedReport report;
    const Mention* score = series.add_values(piece.text, reading.mentions, report);
    series.end_line(piece.text, score, reading.counters, std::move(report), placed);
    if (score != nullptr)
      streams.at(stream).has_given_score = streams.at(1 - stream).is_behind = true;
  } else {
    read_piece_of_long_line(streams.at(stream), piece);
  }
  arbitrate(output);
}

void OutputReader::State::read_piece_of_long_line(StreamState& stream, LineAssembler::Piece piece) {
  LongLine& line = stream.long_line ? *stream.long_line : stream.long_line.emplace();
  series.add_values(piece.text, reading.mentions, line.report);
  if (reading.counters.empty()) reading.counters = find_counters(piece.text);
  if (!reading.counters.empty()) line.counters = reading.counters;
  if (!piece.ends_line) return;
  series.end_line(piece.text, nullptr, line.counters, std::move(line.report), placed);
  stream.long_line.reset();
}

/// An unfinished line is read last, but it was not always printed last: a progress bar that is
/// erased or left open must not replace the result that the other stream has printed since.
void OutputReader::State::read_unfinished_line(std::size_t index, Output& output) {
  const StreamState& stream = streams.at(index);
  const std::string_view line = stream.assembler.unfinished();
  if (line.empty() && !stream.long_line) return;
  const bool is_outdated =
      stream.is_behind || (streams.at(1 - index).has_given_score && is_progress_bar(line));
  rules.read(line, reading);
  const auto is_objective = [&](const Mention& mention) {
    return rules.is_objective(mention.name);
  };
  if (is_outdated && std::ranges::any_of(reading.mentions, is_objective)) {
    output.log.append(line).append("\n");
  } else {
    read_piece(index, {line}, output);
  }
}

void OutputReader::State::keep_explicit_mentions(std::string_view line) {
  std::erase_if(reading.mentions, [&](const Mention& mention) {
    if (!mention.is_explicit() && mention.number) series.on_passed_over(line, mention);
    return !mention.is_explicit();
  });
}

void OutputReader::State::arbitrate(Output& output) {
  for (PrintedReport& printed : placed) arbiter.on_printed(std::move(printed), ready);
  placed.clear();
  emit_ready(output);
}

void OutputReader::State::emit_ready(Output& output) {
  for (PrintedReport& printed : ready) emit(std::move(printed), ScoreOrigin::explicit_form, output);
  ready.clear();
}

void OutputReader::State::emit(PrintedReport&& printed, ScoreOrigin origin, Output& output) {
  record(printed.report, origin);
  WorkerReported& reported = output.reports.emplace_back();
  reported.report = std::move(printed.report);
  reported.numbered = printed.numbered;
  if (printed.last) reported.last = true;
  if (printed.shifted) reported.shifted = true;
  if (keeps_lines) output.lines.push_back(std::move(printed.line));
  if (printed.units.empty() && sent_units.empty()) return;
  for (const auto& [name, value] : reported.report.metrics) {
    // A `nan` is printed without its unit as often as with it.
    if (!std::isfinite(value) || sent_units[name] == printed.units[name]) continue;
    sent_units[name] = printed.units[name];
    if (!reported.units) reported.units.emplace();
    reported.units->emplace(name, printable(printed.units[name], kUnitBytes));
  }
}

void OutputReader::State::emit_fallback(Output& output) {
  PrintedReports reports = fallback.take_reports();
  for (PrintedReport& printed : reports) {
    std::erase_if(printed.report.metrics,
                  [&](const auto& metric) { return reported_names.contains(metric.first); });
  }
  const auto has_objective = [&](const PrintedReport& printed) {
    return rules.has_objective(printed.report.metrics);
  };
  if (std::ranges::none_of(reports, has_objective)) return;
  for (PrintedReport& printed : reports) {
    if (!printed.report.metrics.empty())
      emit(std::move(printed), ScoreOrigin::fallback_form, output);
  }
}

/// Printed text is doubted only where it gave the score.
void OutputReader::State::add_notices(Output& output) const {
  for (std::size_t index = 0; index < rules.objectives().size(); ++index) {
    const auto score = scores.find(&rules.objectives()[index]);
    if (score == scores.end() || score->second.origin == ScoreOrigin::socket) continue;
    const bool is_fallback = score->second.origin == ScoreOrigin::fallback_form;
    const ReportSeries& source = is_fallback ? fallback.series() : series;
    source.value_doubts()[index].add_notices(output.notices);
    if (index > 0) continue;
    if (is_fallback) {
      source.step_doubts().add_read_too_late_notice(output.notices);
    } else {
      source.step_doubts().add_notices(output.notices);
    }
  }
  if (const std::optional<double> printed = arbiter.overruled_score()) {
    output.notices.push_back(
        {"printed_score_ignored",
         fmt::format("The trial ended by printing {} for '{}', but the captured value counts. To "
                     "tune on the printed one, set `capture: none`.",
                     format_number(*printed), rules.objectives().front().metric)});
  }
}

void OutputReader::State::record(const Report& report, ScoreOrigin origin) {
  latest_step = report.step;
  for (const Objective& objective : rules.objectives()) {
    const auto found = report.metrics.find(objective.metric);
    if (found != report.metrics.end()) scores[&objective] = {found->second, origin};
  }
  if (has_all_scores()) return;
  for (const auto& [name, value] : report.metrics) {
    missing_score.on_reported_name(name);
    if (rules.records(name)) reported_names.insert(name);
  }
}

void OutputReader::State::keep_recent(std::string_view log) {
  recent += log.substr(log.size() - std::min(log.size(), kRecentBytes));
  if (recent.size() > 2 * kRecentBytes) recent.erase(0, recent.size() - kRecentBytes);
}

OutputReader::OutputReader(OutputRules rules, Step resumed_at)
    : state_(std::make_unique<State>(std::move(rules), resumed_at)) {}
OutputReader::OutputReader(OutputReader&& other) noexcept = default;
OutputReader& OutputReader::operator=(OutputReader&& other) noexcept = default;
OutputReader::~OutputReader() = default;

void OutputReader::keep_lines() {
  state_->keeps_lines = true;
  state_->series.keep_lines();
  state_->fallback.keep_lines();
}

void OutputReader::set_shifted(bool shifted) {
  state_->series.set_shifted(shifted);
  state_->fallback.set_shifted(shifted);
}

Output OutputReader::feed(Stream stream, std::string_view bytes) {
  const auto index = static_cast<std::size_t>(stream);
  LineAssembler& assembler = state_->streams.at(index).assembler;
  state_->streams.at(index).is_behind = false;
  Output output;
  output.log.reserve(bytes.size());
  while (const auto piece = assembler.next(bytes)) state_->read_piece(index, *piece, output);
  state_->keep_recent(output.log);
  return output;
}

Output OutputReader::finish() {
  State& state = *state_;
  Output output;
  state.read_unfinished_line(static_cast<std::size_t>(Stream::out), output);
  state.read_unfinished_line(static_cast<std::size_t>(Stream::error), output);
  state.streams = {};
  state.series.release_waiting(state.placed);
  state.arbitrate(output);
  state.arbiter.finish(state.ready);
  state.emit_ready(output);
  if (!state.has_all_scores()) state.emit_fallback(output);
  // The trial has ended, so it is too late to stop it at any of these steps.
  for (WorkerReported& reported : output.reports) reported.last = true;
  state.add_notices(output);
  state.keep_recent(output.log);
  return output;
}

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
  state.emit_ready(accepted.earlier);
  if (report.notice) accepted.earlier.notices.push_back(*report.notice);
  accepted.superseded =
      (is_captured || report.notice) && metrics.empty() && !report.checkpoint && !report.done;

  Step step = state.latest_step;
  if (!accepted.superseded && (report.step || !metrics.empty())) {
    step = (is_captured ? state.captured_steps : state.socket_steps).place(report.step, metrics);
    const bool is_first_own_score = !is_captured && state.rules.has_objective(metrics) &&
                                    !std::exchange(state.has_own_score, true);
    // A score that is returned or reported after a fit belongs to the last epoch of that fit.
    if (is_first_own_score && !report.step) step = std::max(step, state.captured_steps.current());
  }
  accepted.reported = {{step, std::move(metrics)}, report.step && !report.counted, report.done};
  if (report.last) accepted.reported.last = true;
  if (report.shifted) accepted.reported.shifted = true;
  state.record(accepted.reported.report, ScoreOrigin::socket);
  return accepted;
}

std::string OutputReader::recent() const {
  std::string text = state_->recent;
  for (const StreamState& stream : state_->streams) {
    const std::string_view unfinished = stream.assembler.unfinished();
    if (!unfinished.empty()) text.append(unfinished).append("\n");
  }
  return text.substr(text.size() - std::min(text.size(), kRecentBytes));
}

std::vector<std::string> OutputReader::seen_names() const {
  return state_->has_all_scores() ? std::vector<std::string>{} : state_->missing_score.seen_names();
}

std::string OutputReader::log_tail_if_unscored() const {
  const auto is_finite = [](const auto& score) { return std::isfinite(score.second.value); };
  const bool is_scored = state_->has_all_scores() && std::ranges::all_of(state_->scores, is_finite);
  return is_scored ? "" : log_tail(recent());
}

std::optional<std::string> OutputReader::advice() const {
  for (const Objective& objective : state_->rules.objectives()) {
    if (state_->scores.contains(&objective)) continue;
    return state_->missing_score.advice(objective, recent());
  }
  return std::nullopt;
}

}  // namespace tunemq::agent
