#include "cli/display/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/display/findings.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr Seconds kRedrawInterval{0.2};
constexpr Seconds kFirstLineInterval{5};
constexpr Seconds kLongestLineInterval{600};
/// No agent is connected for a moment at every start, which is not worth a message.
constexpr Seconds kWaitingMessageDelay{3};
constexpr std::size_t kBarWidth = 24;
constexpr std::size_t kRunningOnScreen = 8;
constexpr std::size_t kErrorGroupsShown = 3;
constexpr std::size_t kErrorLinesShown = 14;

std::string whole_seconds(Seconds duration) {
  return format_duration(Seconds{std::ceil(duration.count())});
}

std::string describe_time(const ExperimentStatus& status) {
  std::string spent = whole_seconds(status.seconds);
  if (!status.seconds_left) return spent;
  return fmt::format("{}, about {} left", spent, whole_seconds(*status.seconds_left));
}

std::string describe_later(const ExperimentStatus& status) {
  if (!status.running.empty() || !status.waiting) return describe_state(status);
  return fmt::format("{} waits: {}", status.name, *status.waiting);
}

std::string describe_start(const Spec& spec, const ExperimentStatus& status) {
  Lines parts;
  const bool is_list = spec.is_batch() && spec.has_items();
  // Until a trial has asked for a parameter, an empty space counts as one set.
  const bool will_grow = !spec.is_batch() && spec.params.empty() && !spec.has_items();
  if (status.trials && !will_grow)
    parts.push_back(counted(*status.trials, is_list ? "job" : "trial"));
  if (!is_list) parts.push_back(status.search + " search");
  if (!spec.after.empty()) parts.push_back("after " + join(spec.after, " and "));
  return fmt::format("Starting {}: {}", status.name, join(parts, ", "));
}

void print_error_groups(const Experiment& experiment, const BrokerArguments& broker) {
  const std::vector<ErrorGroup> groups = experiment.errors();
  const std::size_t shown = std::min(groups.size(), kErrorGroupsShown);
  for (std::size_t index = 0; index < shown; ++index) {
    const ErrorGroup& group = groups[index];
    say(error_lines(group, kErrorLinesShown));
    if (group.trials.empty() || group.error.log_tail.empty()) continue;
    say("  Full output: " +
        broker.command_line({"logs", experiment.name(), std::to_string(group.trials.front())}));
  }
  if (groups.size() > shown) {
    say(fmt::format("{}: {}",
                    counted(static_cast<std::int64_t>(groups.size() - shown), "more cause"),
                    broker.command_line({"errors", experiment.name()})));
  }
}

}  // namespace

ProgressDisplay::ProgressDisplay(const Experiment& experiment, std::span<const Experiment> later,
                                 bool quiet)
    : experiment_(experiment),
      later_(later),
      spec_(experiment.spec()),
      quiet_(quiet),
      last_active_(io::monotonic_time()),
      last_line_(last_active_),
      line_interval_(kFirstLineInterval) {}

void ProgressDisplay::print_new_hints(const ExperimentStatus& status) {
  for (const std::string& hint : status.hints) {
    // Digits are ignored, so that a hint is not printed again each time a count in it grows.
    std::string words = hint;
    std::erase_if(words, [](char letter) { return letter >= '0' && letter <= '9'; });
    if (!printed_.insert(std::move(words)).second) continue;
    clear();
    say("Hint: " + hint);
  }
}

ExperimentStatus ProgressDisplay::next_status() const { return experiment_.wait(kRedrawInterval); }

void ProgressDisplay::show(const ExperimentStatus& status) {
  print_new_hints(status);
  if (quiet_) return;
  if (!status.running.empty()) last_active_ = io::monotonic_time();
  if (is_finished(status.state)) {
    clear();
  } else if (LiveLines::available()) {
    draw(status);
  } else {
    print_plain_line(status);
  }
}

std::optional<std::string> ProgressDisplay::reason_for_waiting(
    const ExperimentStatus& status) const {
  if (io::monotonic_time() - last_active_ < kWaitingMessageDelay) return std::nullopt;
  return status.waiting;
}

void ProgressDisplay::draw(const ExperimentStatus& status) {
  std::string headline =
      fmt::format("{} trials  {}", describe_progress(status), describe_time(status));
  if (status.trials > 0) {
    const double done =
        static_cast<double>(finished_trials(status)) / static_cast<double>(*status.trials);
    headline.insert(0, progress_bar(done, kBarWidth) + " ");
  }
  Lines lines{headline, describe_counts(status)};
  if (status.best) lines.push_back("Best so far is " + describe_trial(spec_, *status.best));

  const std::int64_t failures = count_of(status, TrialState::failed);
  if (std::exchange(failures_, failures) != failures) {
    const auto groups = experiment_.errors();
    commonest_failure_ = groups.empty() ? "" : error_lines(groups.front(), 1).front();
  }
  if (!commonest_failure_.empty()) lines.push_back(commonest_failure_);
  if (const auto reason = reason_for_waiting(status)) lines.push_back("Waiting: " + *reason);
  for (std::string& line : running_lines(spec_, status, kRunningOnScreen)) {
    lines.push_back(std::move(line));
  }
  for (const Experiment& other : later_) lines.push_back(describe_later(other.progress()));
  live_.draw(lines);
}

void ProgressDisplay::print_plain_line(const ExperimentStatus& status) {
  if (const auto reason = reason_for_waiting(status); reason && printed_.insert(*reason).second) {
    say("Waiting: " + *reason);
  }
  const Seconds now = io::monotonic_time();
  if (now - last_line_ < line_interval_ || finished_trials(status) == logged_trials_) return;
  last_line_ = now;
  line_interval_ = std::min(2 * line_interval_, kLongestLineInterval);
  logged_trials_ = finished_trials(status);
  say(fmt::format("{} trials in {} ({}){}", describe_progress(status), describe_time(status),
                  describe_counts(status),
                  status.best ? "; best " + describe_scores(spec_, *status.best) : ""));
}

void announce_start(const Experiment& experiment, const Spec& spec, bool quiet) {
  for (const std::string& note : experiment.notes()) say("Note: " + note);
  if (quiet) return;
  const ExperimentStatus status = experiment.progress();
  if (!experiment.resumed()) {
    say(describe_start(spec, status));
  } else if (!is_finished(status.state)) {
    say(fmt::format("Resuming {} at {} trials", status.name, describe_progress(status)));
  } else if (status.state == ExperimentState::completed) {
    say(fmt::format("{} has ended already{}, and --fresh starts anew.", status.name,
                    spec.has_items() ? ". Only new items would run" : ". --trials N goes further"));
  }
}

void announce_end(const Experiment& experiment, const ExperimentStatus& status,
                  const BrokerArguments& broker, FollowingStyle style) {
  print_error_groups(experiment, broker);
  const bool has_failed = status.state != ExperimentState::completed;
  if (!style.quiet || has_failed) {
    say(fmt::format("{} {} after {} ({}){}", status.name, name_of(status.state),
                    format_duration(status.seconds), describe_counts(status),
                    status.reason ? ": " + *status.reason : ""));
  }
  if (status.best) {
    const Lines best = best_lines(experiment, status, broker);
    style.stdout_is_taken ? say(best) : print(best);
    if (status.outlook && !style.quiet) say("Outlook: " + status.outlook->text);
  } else if (!style.quiet && count_of(status, TrialState::completed) > 0) {
    say("See each trial with: " + broker.command_line({"results", status.name}));
    if (has_failed && count_of(status, TrialState::failed) > 0) {
      say("To run the failed ones again, add --retry-failed to the same command.");
    }
  }
}

int exit_status_of(const ExperimentStatus& status) {
  return status.state == ExperimentState::completed ? kExitSuccess : kExitExperimentFailed;
}

}  // namespace tunemq::cli
