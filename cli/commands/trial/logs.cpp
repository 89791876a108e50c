/// `tunemq logs` prints the output of one trial, or of all.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/arguments/trial_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

/// Prints logs that arrive in pieces. It holds back an unfinished line, since a piece may end in
/// the middle of a character.
class LogPrinter {
 public:
  enum class Style : std::uint8_t { plain, tagged, json };

  explicit LogPrinter(Style style) : style_(style) {}

  /// With `last`, the piece ends the trial's log.
  void add(TrialNumber trial, std::string_view piece, bool last) {
    pending_ += piece;
    const bool takes_all = last || pending_.size() > kLongestLine;
    const std::size_t whole = takes_all ? pending_.size() : pending_.rfind('\n') + 1;
    for (const std::string& line : split_lines(std::string_view{pending_}.substr(0, whole))) {
      print_line(trial, line);
    }
    pending_.erase(0, whole);
  }

  void flush() { output_.flush(); }
  [[nodiscard]] bool has_printed() const { return has_printed_; }

 private:
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20U;

  void print_line(TrialNumber trial, const std::string& line) {
    has_printed_ = true;
    if (style_ == Style::json) return output_.print_json(Map{{"trial", trial}, {"line", line}});
    output_.print(style_ == Style::tagged ? fmt::format("[{}] {}", trial, line) : line);
  }

  Style style_;
  BufferedOutput output_;
  std::string pending_;
  bool has_printed_ = false;
};

class LogsCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Print the stdout and stderr of one trial, or of all");
    arguments.option("TRIAL", "", trial_, kTrialHelp);
    arguments.flag("-f,--follow", follow_, "Keep printing until the trial has ended");
    arguments.flag("--tag", tag_, "Put the trial's number before each line");
    arguments.flag("--json", json_, "Print each line as JSON, with its trial's number");
    worker_.describe(arguments);
    all_.describe(arguments);
    arguments.examples({"tunemq logs digits 7", "tunemq logs best", "tunemq logs 12 --follow",
                        "tunemq logs convert all --state failed --tag"});
  }

  void prepare() override {
    make_name_optional({&name_, &trial_}, "logs [NAME] NUMBER|best|all");
    filter_ = all_.filter(*trial_, worker_);
    if (tag_ && json_) throw InvalidError("give --tag or --json, not both");
    if (follow_ && filter_) {
      throw InvalidError("--follow needs one trial; run --show-output shows all of them live");
    }
    if (follow_) options_.on_connection = announce_connection;
  }

  int run_on(const Experiment& experiment) override {
    using enum LogPrinter::Style;
    LogPrinter printer{json_ ? json : tag_ ? tagged : plain};
    filter_ ? print_all(experiment, printer) : print_one(experiment, printer);
    return kExitSuccess;
  }

  void print_all(const Experiment& experiment, LogPrinter& printer) const {
    std::int64_t gaps = 0;
    for (const TrialOutput& piece : experiment.logs(*filter_)) {
      printer.add(piece.trial.trial, piece.text, piece.last);
      if (piece.last && !piece.whole) ++gaps;
    }
    printer.flush();
    if (!printer.has_printed()) check_files_not_pruned(experiment);
    warn_of_pruned_files(experiment);
    if (gaps > 0) {
      say(fmt::format("Note: the log of {} is cut short, or is no longer stored.",
                      counted(gaps, "trial")));
    } else if (!printer.has_printed()) {
      say(fmt::format("No {}trial has printed anything.", filter_->states.empty() ? "" : "such "));
    }
  }

  void print_one(const Experiment& experiment, LogPrinter& printer) const {
    const TrialNumber number = find_trial(experiment, *trial_);
    for (const std::string& piece : experiment.log(number, follow_, worker_.choice())) {
      printer.add(number, piece, false);
      printer.flush();
    }
    printer.add(number, "", true);
    printer.flush();
    if (printer.has_printed()) return;
    check_files_not_pruned(experiment);
    say(fmt::format("Trial {} has printed nothing.", number));
  }

  std::optional<std::string> trial_;
  WorkerArguments worker_;
  AllTrialsArguments all_;
  std::optional<TrialFilter> filter_;
  bool follow_ = false;
  bool tag_ = false;
  bool json_ = false;
};

const Registration<LogsCommand> kLogsCommand{"logs"};

}  // namespace
}  // namespace tunemq::cli
