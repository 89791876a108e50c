#include "cli/display/views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "cli/display/terminal.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kLongestValue = 40;
constexpr std::size_t kLongestErrorLine = 400;
constexpr std::size_t kLogTailLines = 5;

/// Drops the frames of Python's standard library and of installed packages, with their source
/// lines.
Lines without_library_frames(const Lines& lines) {
  Lines kept;
  std::size_t dropped_depth = std::string::npos;
  for (const std::string& line : lines) {
    const std::size_t depth = line.find_first_not_of(' ');
    if (depth > std::exchange(dropped_depth, std::string::npos)) continue;
    if (line.find("File \"/") == depth && line.find("/lib/python") != std::string::npos) {
      dropped_depth = depth;
    } else {
      kept.push_back(line);
    }
  }
  return kept;
}

/// Cuts lines from the middle, since a process tree starts with what matters and a traceback ends
/// with it.
Lines without_middle(Lines lines, std::size_t limit) {
  if (lines.size() <= limit) return lines;
  const auto dropped = static_cast<std::ptrdiff_t>(lines.size() - limit + 1);
  const auto first = lines.begin() + static_cast<std::ptrdiff_t>(limit / 3);
  lines.insert(lines.erase(first, first + dropped), "... " + counted(dropped, "more line"));
  return lines;
}

/// The traceback. Without one, the end of the log, less the lines that the message repeats.
Lines traceback_or_log_tail(const TrialError& error) {
  if (!error.traceback.empty()) return split_lines(error.traceback);
  Lines tail = split_lines(error.log_tail);
  std::erase_if(tail, [&](const std::string& line) {
    const bool repeats = !error.message.empty() && line.find(error.message) != std::string::npos;
    return line.empty() || repeats || error.message.ends_with(line);
  });
  if (tail.size() > kLogTailLines) tail.erase(tail.begin(), tail.end() - kLogTailLines);
  for (std::string& line : tail) line.insert(0, "| ");
  return tail;
}

std::tm local_parts(Seconds unix_time) {
  const auto whole = static_cast<std::time_t>(unix_time.count());
  std::tm parts{};
  localtime_r(&whole, &parts);
  return parts;
}

}  // namespace

void append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

std::int64_t count_of(const ExperimentStatus& status, TrialState state) {
  const auto found = status.counts.find(std::string(name_of(state)));
  return found == status.counts.end() ? 0 : found->second;
}

std::int64_t finished_trials(const ExperimentStatus& status) {
  using enum TrialState;
  return count_of(status, completed) + count_of(status, pruned) + count_of(status, failed) +
         count_of(status, cancelled);
}

std::optional<double> ranking_score(const TrialRecord& trial) {
  return trial.mean_score ? trial.mean_score : trial.score;
}

std::string describe_progress(const ExperimentStatus& status) {
  const std::string done = std::to_string(finished_trials(status));
  return status.trials ? done + "/" + std::to_string(*status.trials) : done;
}

std::string describe_counts(const ExperimentStatus& status) {
  using enum TrialState;
  std::vector<std::string> parts;
  for (const TrialState state : {completed, pruned, failed, cancelled, paused, running, waiting}) {
    if (const std::int64_t count = count_of(status, state); count > 0) {
      parts.push_back(fmt::format("{} {}", count, name_of(state)));
    }
  }
  return parts.empty() ? "no trials" : join(parts, ", ");
}

std::string describe_state(const ExperimentStatus& status) {
  return fmt::format("{} is {} at {} trials ({})", status.name, name_of(status.state),
                     describe_progress(status), describe_counts(status));
}

std::string brief_value(const Value& value) {
  if (const auto* real = value.get_if<double>()) return format_number(*real);
  return shorten_cell(printable_line(format_value(value)), kLongestValue);
}

std::string table_cell(const Value& value) { return value.is_null() ? "" : brief_value(value); }

Params labelled_params(const Spec& spec, const TrialRecord& trial) {
  return with_labels(spec, trial.params, trial.trial, trial.spelled);
}

std::string describe_params(const Params& params) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : params)
    parts.push_back(fmt::format("{}={}", name, brief_value(value)));
  return join(parts, " ");
}

std::string describe_scores(const Spec& spec, const TrialRecord& trial) {
  std::vector<std::string> parts;
  for (const Objective& objective : spec.objectives) {
    const auto reported = trial.metrics.find(objective.metric);
    if (&objective == spec.objectives.data() && trial.score) {
      parts.push_back(fmt::format("{}={}", objective.metric, format_number(*trial.score)));
    } else if (reported != trial.metrics.end()) {
      parts.push_back(fmt::format("{}={}", objective.metric, format_number(reported->second)));
    }
  }
  if (trial.mean_score) {
    parts.push_back(fmt::format("(mean of its set: {})", format_number(*trial.mean_score)));
  }
  return join(parts, " ");
}

std::string describe_estimate(const Spec& spec, const Recommendation& recommended) {
  return fmt::format("{}={}{}", spec.objectives.front().metric, format_number(recommended.score),
                     recommended.error > 0 ? fmt::format(" +/- {:.2g}", recommended.error) : "");
}

std::string describe_trial(const Spec& spec, const TrialRecord& trial) {
  return fmt::format("trial {}: {}  {}", trial.trial, describe_scores(spec, trial),
                     describe_params(labelled_params(spec, trial)));
}

std::string local_time(Seconds unix_time) {
  // Today is fixed at the first call, so that a table's cells keep their width over midnight.
  static const std::tm kToday = local_parts(io::unix_time());
  const std::tm parts = local_parts(unix_time);
  const bool is_today = parts.tm_year == kToday.tm_year && parts.tm_yday == kToday.tm_yday;
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), is_today ? "%T" : "%FT%T", &parts)};
}

std::string describe_age(Seconds unix_time) {
  const auto age = std::chrono::round<std::chrono::seconds>(io::unix_time() - unix_time);
  return format_duration(std::max<Seconds>(age, Seconds{0})) + " ago";
}

Lines running_lines(const Spec& spec, const ExperimentStatus& status, std::size_t limit) {
  const bool one_agent = std::ranges::all_of(status.running, [&](const TrialRecord& trial) {
    return trial.agent == status.running.front().agent;
  });
  std::vector<Row> rows;
  for (const TrialRecord& trial : status.running) {
    if (rows.size() == limit) break;
    rows.push_back({"  " + trial.name.value_or(fmt::format("trial {}", trial.trial)),
                    one_agent ? "" : trial.agent.value_or(""),
                    trial.step ? "step " + format_number(trial.step->value) : "",
                    describe_scores(spec, trial), describe_params(labelled_params(spec, trial))});
  }
  Lines lines = align(rows);
  if (const auto more = count_of(status, TrialState::running) - std::ssize(lines); more > 0) {
    lines.push_back(fmt::format("  and {} more", more));
  }
  return lines;
}

Lines hint_lines(const ExperimentStatus& status) {
  Lines lines;
  for (const std::string& hint : status.hints) lines.push_back("Hint: " + hint);
  return lines;
}

Lines error_lines(const ErrorGroup& group, std::size_t limit) {
  Lines lines = split_lines(describe_error(group.error));
  const std::string cause = lines.front();
  lines.erase(lines.begin());
  append(lines, traceback_or_log_tail(group.error));
  if (lines.size() > limit) lines = without_middle(without_library_frames(lines), limit);
  for (std::string& line : lines) line.insert(0, "  ");
  const std::string kind{name_of(group.error.kind)};
  const bool labelled = cause.starts_with(kind + ": ");
  lines.insert(lines.begin(),
               fmt::format("{} failed {}", counted(group.count, "trial"),
                           labelled ? fmt::format("({}){}", kind, cause.substr(kind.size()))
                                    : "with " + cause));
  for (std::string& line : lines) line = shorten(printable(line), kLongestErrorLine);
  return lines;
}

Lines set_aside_lines(const std::vector<SetAside>& agents) {
  Lines lines;
  for (const SetAside& agent : agents) {
    lines.push_back(fmt::format("Set aside for {}: {}", agent.experiment, agent.reason));
  }
  return lines;
}

}  // namespace tunemq::cli
