/// `tunemq results` prints trials as a table, CSV or JSON.

#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/trial_tables.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::cli {
namespace {

enum class Format : std::uint8_t { table, csv, json, jsonl };
constexpr auto enum_names(Format /*tag*/) {
  return std::to_array<std::string_view>({"table", "csv", "json", "jsonl"});
}

template <NamedEnum E>
E read_choice(const std::string& flag, const std::string& word) {
  if (const auto named = enum_named<E>(word)) return *named;
  constexpr auto kNames = enum_names(E{});
  throw InvalidError(fmt::format("{} is one of {}; got '{}'", flag,
                                 join({kNames.begin(), kNames.end()}, ", "), word));
}

class ResultsCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Print an experiment's trials");
    arguments.option("--format", "FORMAT", format_word_, "table (the default), csv, json or jsonl");
    arguments.flag("--json", json_, "The same as --format json");
    arguments.option("--state", "STATE", state_word_, "Only trials in this state, such as failed");
    arguments.option("--top", "N", top_, "Only the N best completed trials, the best first");
    arguments.flag("--front", front_, "Only the Pareto front of several objectives");
    arguments.examples({"tunemq results --top 10",
                        "tunemq results digits --format csv > digits.csv",
                        "tunemq results --front --format jsonl"});
  }

  void prepare() override {
    if (json_ && format_word_) throw InvalidError("give --json or --format, not both");
    if (top_ && *top_ < 1) throw InvalidError("--top needs a count of at least 1");
    format_ =
        json_ ? Format::json : read_choice<Format>("--format", format_word_.value_or("table"));
    if (state_word_) state_ = read_choice<TrialState>("--state", *state_word_);
  }

  int run_on(const Experiment& experiment) override {
    const Spec spec = experiment.spec();
    if ((top_ || front_) && spec.is_batch()) {
      throw InvalidError(
          fmt::format("'{}' has no objective to rank its trials by", experiment.name()));
    }
    const std::vector<TrialRecord> trials = select(experiment, spec);
    if (format_ == Format::json) {
      print_json(to_value(trials));
    } else if (format_ == Format::jsonl) {
      for (const TrialRecord& trial : trials) print_json(to_value(trial));
    } else if (format_ == Format::csv) {
      print(csv_lines(spec, trials));
    } else if (trials.empty()) {
      say("There are no such trials.");
    } else {
      print(table_lines(spec, trials));
    }
    if (format_ == Format::json || format_ == Format::jsonl) {
      const auto warning = warn_of_labels(spec, "in JSON; --format csv keeps it as it was written");
      if (warning) say("Note: " + *warning);
    }
    if (top_) say(hint_lines(experiment.status()));
    return kExitSuccess;
  }

  [[nodiscard]] std::vector<TrialRecord> select(const Experiment& experiment,
                                                const Spec& spec) const {
    std::vector<TrialRecord> trials;
    if (front_) {
      trials = experiment.front();
    } else {
      for (const TrialRecord& trial : experiment.trials()) trials.push_back(trial);
    }
    std::erase_if(trials, [&](const TrialRecord& trial) {
      const bool ranked =
          trial.state == TrialState::completed && trial.score && trial.feasible.value_or(true);
      return (state_ && trial.state != *state_) || (top_ && !ranked);
    });
    if (top_) {
      std::ranges::sort(trials, {}, [&](const TrialRecord& trial) {
        const double score = trial.mean_score.value_or(*trial.score);
        return std::pair{spec.objectives.front().loss(score), trial.trial};
      });
      trials.resize(std::min(trials.size(), static_cast<std::size_t>(*top_)));
    }
    return trials;
  }

  std::optional<std::string> format_word_;
  std::optional<std::string> state_word_;
  std::optional<std::int64_t> top_;
  bool json_ = false;
  bool front_ = false;
  Format format_ = Format::table;
  std::optional<TrialState> state_;
};

const Registration<ResultsCommand> kResultsCommand{"results"};

}  // namespace
}  // namespace tunemq::cli
