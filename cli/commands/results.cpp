/// `results`, `best`, `errors` and `importances`: what an experiment has found.

#include <algorithm>
#include <cmath>

#include "cli/display/terminal.hpp"
#include "cli/display/trial_tables.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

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
  throw InvalidError(flag + " is one of " + join({kNames.begin(), kNames.end()}, ", ") + "; got '" +
                     word + "'");
}

class Results final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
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
      throw InvalidError("'" + experiment.name() + "' has no objective to rank its trials by");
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

class Best final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Print the best trial, and the command that runs it again");
    arguments.flag("--json", json_, "Print its record as JSON");
    arguments.examples({"tunemq best", "tunemq best digits --json | jq .params"});
  }

  int run_on(const Experiment& experiment) override {
    const ExperimentStatus status = experiment.status();
    if (json_) {
      print_json(to_value(status.best));
    } else if (status.best) {
      print(best_lines(experiment, *status.best, broker_));
    }
    if (status.best) return kExitSuccess;
    say("'" + status.name + "' has no best trial: " + why_none(experiment.spec(), status));
    return kExitExperimentFailed;
  }

  static std::string why_none(const Spec& spec, const ExperimentStatus& status) {
    if (spec.is_batch()) return "it is a batch of jobs, with no objective";
    if (count_of(status, TrialState::completed) == 0) return "none has completed";
    return spec.constraints.empty() ? "no parameter set has all its repeats"
                                    : "none that completed meets the constraints";
  }

  bool json_ = false;
};

class Errors final : public ExperimentCommand {
  static constexpr std::size_t kLinesShown = 200;
  static constexpr std::int64_t kTrialsShown = 20;

  void describe_own(Arguments& arguments) override {
    arguments.summary("Show why trials failed, grouped by cause");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq errors", "tunemq errors digits --json"});
  }

  int run_on(const Experiment& experiment) override {
    const std::vector<ErrorGroup> groups = experiment.errors();
    if (json_) {
      print_json(to_value(groups));
      return kExitSuccess;
    }
    if (groups.empty()) say("No trial has failed.");
    for (const ErrorGroup& group : groups) {
      if (&group != groups.data()) print("");
      print(error_lines(group, kLinesShown));
      std::vector<std::string> numbers;
      for (const TrialNumber trial : group.trials) {
        if (std::ssize(numbers) < kTrialsShown) numbers.push_back(std::to_string(trial));
      }
      if (numbers.empty()) continue;
      if (group.count > std::ssize(numbers)) numbers.emplace_back("and more");
      print((group.count == 1 ? "Trial " : "Trials ") + join(numbers, ", ") +
            ". Full output: " + broker_.suggest({"logs", experiment.name(), numbers.front()}));
      const std::string command = rerun_command(
          experiment.spec(), experiment.trial(group.trials.front()).record, io::absolute_path("."));
      if (!command.empty()) print("Run trial " + numbers.front() + " again:\n  " + command);
    }
    return kExitSuccess;
  }

  bool json_ = false;
};

class Importances final : public ExperimentCommand {
  static constexpr std::size_t kBarWidth = 30;

  void describe_own(Arguments& arguments) override {
    arguments.summary("Show each parameter's share in the variation of the score");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq importances", "tunemq importances digits --json"});
  }

  int run_on(const Experiment& experiment) override {
    const auto shares = experiment.importances();
    std::vector<std::pair<std::string, double>> ranked{shares.begin(), shares.end()};
    std::ranges::sort(ranked, {},
                      [](const auto& one) { return std::pair{-one.second, one.first}; });
    if (ranked.empty()) say("There are too few results with different scores to tell.");
    Map json;
    std::vector<Row> rows;
    for (const auto& [name, share] : ranked) {
      json.append(name, share);
      rows.push_back(
          {name, progress_bar(share, kBarWidth), format_number(std::round(share * 100)) + "%"});
    }
    if (json_) {
      print_json(json);
    } else {
      print(align(std::move(rows)));
    }
    return kExitSuccess;
  }

  bool json_ = false;
};

const Registration<Results> kResults{"results"};
const Registration<Best> kBest{"best"};
const Registration<Errors> kErrors{"errors"};
const Registration<Importances> kImportances{"importances"};

}  // namespace
}  // namespace tunemq::cli
