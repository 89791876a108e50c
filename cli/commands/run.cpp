/// `tunemq run` runs experiments on this machine, with a state folder's broker and an agent of its
/// own.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/arguments/host_arguments.hpp"
#include "cli/dashboard.hpp"
#include "cli/display/terminal.hpp"
#include "cli/running/child_agent.hpp"
#include "cli/running/follower.hpp"
#include "cli/running/job_printer.hpp"
#include "cli/running/submission.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

/// Keeps serving for someone at a terminal, who wants to look at the results. A script wants the
/// command to end, so it only gets a line that says how to start the dashboard again.
void keep_serving(const Dashboard& dashboard, const io::Signals& signals,
                  const BrokerArguments& broker) {
  if (!LiveLines::available())
    return say("For the dashboard again: " + broker.command_line({"ui"}));
  say(fmt::format("The dashboard stays at {} until Ctrl-C.", dashboard.url()));
  signals.wait();
}

struct RunFlags {
  SubmissionArguments submission;
  std::string folder = kDefaultFolder;
  HostArguments host;
  bool ui = false;
  bool show_output = false;
  bool print = false;
  bool json = false;
};

/// The broker, the agent and the display of one `run`, from the submission to the last line.
class LocalRun {
 public:
  explicit LocalRun(const RunFlags& flags) : flags_(flags) {}

  int run(const std::vector<Submission>& submissions) {
    // Submit before starting the agent. Otherwise it could run trials of a stored experiment
    // although the broker refuses this submission.
    experiments_ = flags_.submission.submit(connection_.client, submissions);
    start_agent();
    for (std::size_t index = 0; flags_.print && index < experiments_.size(); ++index) {
      job_printers_.try_emplace(experiments_[index].id(), experiments_[index], submissions[index],
                                [this] { clear_display(); });
    }
    std::optional<Dashboard> dashboard;
    if (flags_.ui) say("Dashboard: " + dashboard.emplace(broker_, gateway::GatewayOptions{}).url());

    follower_.emplace(experiments_, broker_,
                      FollowingStyle{.quiet = flags_.submission.quiet,
                                     .shows_ending = !flags_.json,
                                     .stdout_is_taken = flags_.print});
    const std::optional<int> exit_status = follow();
    if (!exit_status) return end_interrupted(submissions);
    if (flags_.json) print_statuses(experiments_);
    if (dashboard) keep_serving(*dashboard, interruption_.signals(), broker_);
    return *exit_status;
  }

 private:
  void start_agent() {
    ChildAgent::Options options{.broker = connection_.local_broker->address(),
                                .state_folder = flags_.folder,
                                .host_flags = flags_.host.flags(),
                                .show_output = flags_.show_output};
    bool has_work = false;
    for (const Experiment& experiment : experiments_) {
      options.experiments.push_back(experiment.name());
      has_work = has_work || !is_finished(experiment.progress().state);
    }
    agent_.emplace(options);
    if (has_work) value_or_throw(agent_->keep_running());
  }

  std::optional<int> follow() {
    following_ = true;
    try {
      const auto exit_status = follower_->follow(
          interruption_, [&](const auto& experiment, const auto& now) { tend(experiment, now); });
      following_ = false;
      return exit_status;
    } catch (const ReaderGone&) {
      // As after `| head`. The trials end as on Ctrl-C, so that resuming costs them no retry.
      agent_->stop(interruption_.signals(), [](const Lines& /*unread*/) {});
      throw;
    }
  }

  /// Passes on what the agent and the jobs have printed, and keeps the agent running.
  void tend(const Experiment& experiment, const ExperimentStatus& status) {
    const bool has_ended = is_finished(status.state);
    if (has_ended && experiment.id() == experiments_.back().id()) stop_agent();
    show_output(agent_->take_output());
    if (const Lines warnings = agent_->take_warnings(); !warnings.empty()) {
      clear_display();
      say(warnings);
    }
    if (flags_.print) job_printers_.at(experiment.id()).print_ready(status);
    if (has_ended) return warn_of_gaps();

    running_ = count_of(status, TrialState::running);
    if (std::exchange(finished_, finished_trials(status)) != finished_trials(status)) {
      connection_.local_broker->note_progress();
    }
    if (status.unplaceable && running_ == 0) {
      throw InvalidError("this machine cannot run the trials: " + status.waiting.value_or(""));
    }
    value_or_throw(agent_->keep_running());
  }

  int end_interrupted(const std::vector<Submission>& submissions) {
    if (running_ > 0) {
      Seconds grace{};
      for (const Submission& one : submissions) grace = std::max(grace, one.spec.watchdog.grace);
      say(fmt::format("Stopping {}, with up to {} of grace. Ctrl-C again skips that.",
                      counted(running_, "trial"), format_duration(grace)));
    }
    stop_agent();
    warn_of_gaps();
    const ExperimentStatus last = follower_->last_status();
    if (flags_.json) print_statuses(experiments_);
    say(fmt::format("Interrupted {}at {} trials. To resume, run the same command{}",
                    experiments_.size() > 1 ? last.name + " " : "", describe_progress(last),
                    flags_.submission.fresh ? " without --fresh." : "."));
    return interruption_.exit_status();
  }

  void warn_of_gaps() {
    for (auto& [id, printer] : job_printers_) printer.warn_of_gaps();
  }

  void stop_agent() {
    clear_display();
    agent_->stop(interruption_.signals(), [&](const Lines& lines) { show_output(lines); });
  }

  void show_output(const Lines& lines) {
    if (lines.empty()) return;
    clear_display();
    flags_.json || flags_.print ? say(lines) : print(lines);
  }

  void clear_display() {
    if (follower_) follower_->clear();
  }

  const RunFlags& flags_;
  Interruption interruption_;
  bool following_ = false;  ///< Only then does a signal cancel a call to the broker.
  BrokerArguments broker_{.folder = flags_.folder};
  BrokerConnection connection_ =
      broker_.connect({.cancelled = [this] { return following_ && interruption_.happened(); },
                       .on_connection = [this](bool /*connected*/) { clear_display(); }},
                      true);
  std::vector<Experiment> experiments_;
  std::optional<ChildAgent> agent_;
  std::optional<Follower> follower_;
  std::map<ExperimentId, JobPrinter> job_printers_;  ///< Empty without --print.
  std::int64_t running_ = 0;                         ///< Trials, in the latest status.
  std::int64_t finished_ = 0;                        ///< Likewise.
};

class RunCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Run an experiment on this machine; the same command resumes it");
    flags_.submission.describe(arguments);
    arguments.option("--dir", "DIR", flags_.folder,
                     "Where the results and all other state are kept");
    arguments.flag("--ui", flags_.ui, "Also serve the dashboard, on loopback");
    arguments.flag("--show-output", flags_.show_output,
                   "Print trials' output, each line after its trial's number");
    arguments.flag("--print", flags_.print,
                   "Write each job's stdout in order, as it ends; all else goes to stderr");
    arguments.flag("--json", flags_.json,
                   "End with its status as JSON; trials' output then goes to stderr");
    flags_.host.describe(arguments);
    arguments.examples(
        {"tunemq run digits.yaml", "tunemq run digits.yaml --trials 200",
         "tunemq run -p 'lr=loguniform(1e-5,0.1)' --minimize loss -- ./train {args}",
         "find data -name '*.wav' | tunemq run --each f=- -- ffmpeg -i {f} out/{f:stem}.flac",
         "tunemq run prepare.yaml tune.yaml evaluate.yaml"});
  }

  Result<int> run() override {
    if (flags_.print && flags_.json)
      return invalid("--print and --json both need stdout; give one");
    value_or_throw(flags_.host.options());
    std::vector<Submission> submissions = flags_.submission.load();
    for (auto& [spec, items] : submissions) {
      if (spec.command.empty() && !spec.script) {
        return invalid("there is nothing to run; give the spec a `command`, or put one after --");
      }
      spec.ship = false;
      spec.keep_stdout = spec.keep_stdout || flags_.print;
    }
    return LocalRun{flags_}.run(submissions);
  }

 private:
  RunFlags flags_;
};

const Registration<RunCommand> kRunCommand{"run"};

}  // namespace
}  // namespace tunemq::cli
