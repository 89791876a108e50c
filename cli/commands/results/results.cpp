/// `tunemq results` prints trials or parameter sets as a table, CSV or JSON.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/arguments/choices.hpp"
#include "cli/arguments/experiment_command.hpp"
#include "cli/display/set_table.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/trial_table.hpp"
#include "cli/display/views.hpp"
#include "client/tables/results_csv.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::cli {
namespace {

enum class Format : std::uint8_t { table, csv, json, jsonl };
constexpr auto enum_names(Format /*tag*/) {
  return std::to_array<std::string_view>({"table", "csv", "json", "jsonl"});
}

template <class T>
Stream<T> stream_of(std::vector<T> items) {
  return Stream<T>{[items = std::move(items), next = std::size_t{0}]() mutable {
    return next < items.size() ? std::optional<T>{std::move(items[next++])} : std::nullopt;
  }};
}

/// Prints each record as it arrives: in one list, or with `jsonl` on a line of its own.
template <class T>
void print_json_records(Stream<T> records, Format format) {
  BufferedOutput output;
  if (format == Format::json) output.print_bytes("[");
  for (std::optional<T> record = records.next(); record;) {
    const Value value = to_value(*std::exchange(record, records.next()));
    output.print_json(value, format == Format::jsonl ? "\n" : record ? "," : "");
  }
  if (format == Format::json) output.print("]");
  output.flush();
}

/// The `count` best of the trials that can be best. With `repeats` they rank by their sets' means,
/// and those of a set that has not ended come last, since one run may just have been lucky.
std::vector<TrialRecord> top_trials(const Spec& spec, Stream<TrialRecord> trials,
                                    std::int64_t count) {
  std::map<std::tuple<bool, double, TrialNumber>, TrialRecord> ranked;
  for (const TrialRecord& trial : trials) {
    const std::optional<double> score = ranking_score(trial);
    if (trial.state != TrialState::completed || !score || !trial.feasible.value_or(true)) continue;
    const bool lacks_mean = spec.repeats > 1 && !trial.mean_score;
    ranked.emplace(std::tuple{lacks_mean, spec.objectives.front().loss(*score), trial.trial},
                   trial);
    if (std::ssize(ranked) > count) ranked.erase(std::prev(ranked.end()));
  }
  std::vector<TrialRecord> best;
  best.reserve(ranked.size());
  for (auto& [rank, trial] : ranked) best.push_back(std::move(trial));
  return best;
}

/// As top_trials. A set with a run that breaks a constraint is left out.
std::vector<SetRecord> top_sets(const Experiment& experiment, const Spec& spec,
                                std::int64_t count) {
  std::set<TrialNumber> infeasible;
  if (!spec.constraints.empty()) {
    for (const TrialRecord& trial : experiment.trials()) {
      if (!trial.feasible.value_or(true)) infeasible.insert(trial.trial);
    }
  }
  const auto is_infeasible = [&](TrialNumber trial) { return infeasible.contains(trial); };
  std::vector<SetRecord> sets;
  for (const SetRecord& set : experiment.sets()) {
    if (set.mean && std::ranges::none_of(set.trials, is_infeasible)) sets.push_back(set);
  }
  std::ranges::sort(sets, {}, [&](const SetRecord& set) {
    return std::tuple{set.runs < spec.repeats, spec.objectives.front().loss(*set.mean), set.set};
  });
  sets.resize(std::min(sets.size(), static_cast<std::size_t>(count)));
  return sets;
}

class ResultsCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Print an experiment's trials");
    arguments.option("--format", "FORMAT", format_word_, "table (the default), csv, json or jsonl");
    arguments.flag("--json", json_, "The same as --format json");
    arguments.option("--state", "STATE", state_words_,
                     "Only trials in these states, such as failed,cancelled");
    arguments.option("--revision", "N", filter_.revision, "Only trials of this revision, from 1");
    arguments.option("--top", "N", top_, "Only the N best completed trials, the best first");
    arguments.flag("--front", front_, "Only the Pareto front of several objectives");
    arguments.flag("--by-set", by_set_, "A row for each parameter set: runs, mean and deviation");
    arguments.examples({"tunemq results --top 10", "tunemq results --by-set --top 5",
                        "tunemq results digits --format csv > digits.csv",
                        "tunemq results --front --format jsonl"});
  }

  void prepare() override {
    if (json_ && format_word_) throw InvalidError("give --json or --format, not both");
    if (top_ && *top_ < 1) throw InvalidError("--top needs a count of at least 1");
    if (by_set_ && (front_ || filter_.revision || !state_words_.empty())) {
      throw InvalidError("--state, --revision and --front choose among trials, not among sets");
    }
    format_ =
        json_ ? Format::json : read_choice<Format>("--format", format_word_.value_or("table"));
    filter_.states = read_choices<TrialState>("--state", state_words_);
  }

  int run_on(const Experiment& experiment) override {
    const Spec spec = experiment.spec();
    if ((top_ || front_) && spec.is_batch()) {
      throw InvalidError(
          fmt::format("'{}' has no objective to rank its trials by", experiment.name()));
    }
    if (filter_.revision) check_revision(experiment.progress(), *filter_.revision);
    by_set_ ? print_sets(experiment, spec) : print_trials(select_trials(experiment, spec), spec);
    if (is_json()) {
      const auto warning = warn_of_labels(spec, "in JSON; --format csv keeps it as it was written");
      if (warning) say("Note: " + *warning);
    }
    if (top_) say(hint_lines(experiment.status()));
    return kExitSuccess;
  }

  static void check_revision(const ExperimentStatus& status, std::int64_t revision) {
    if (revision >= 1 && revision <= status.revision) return;
    throw NotFoundError(
        fmt::format("'{}' has no revision {}; they count from 1, and its latest is {}", status.name,
                    revision, status.revision));
  }

  [[nodiscard]] bool is_json() const { return format_ == Format::json || format_ == Format::jsonl; }

  [[nodiscard]] Stream<TrialRecord> select_trials(const Experiment& experiment,
                                                  const Spec& spec) const {
    Stream<TrialRecord> trials =
        front_ ? stream_of(filtered(experiment.front())) : experiment.trials_where(filter_);
    return top_ ? stream_of(top_trials(spec, std::move(trials), *top_)) : trials;
  }

  [[nodiscard]] std::vector<TrialRecord> filtered(std::vector<TrialRecord> trials) const {
    std::erase_if(trials, [&](const TrialRecord& trial) {
      return trial.revision != filter_.revision.value_or(trial.revision) ||
             (!filter_.states.empty() && std::ranges::count(filter_.states, trial.state) == 0);
    });
    return trials;
  }

  void print_trials(Stream<TrialRecord> trials, const Spec& spec) const {
    if (is_json()) return print_json_records(std::move(trials), format_);
    TrialRows rows{spec};
    for (const TrialRecord& trial : trials) rows.add(trial);
    if (format_ == Format::csv) {
      BufferedOutput output;
      write_results_csv(rows, [&](std::string_view line) { output.print_bytes(line); });
      output.flush();
    } else if (rows.empty()) {
      say("There are no such trials.");
    } else {
      print_trial_table(rows);
    }
  }

  void print_sets(const Experiment& experiment, const Spec& spec) const {
    Stream<SetRecord> chosen =
        top_ ? stream_of(top_sets(experiment, spec, *top_)) : experiment.sets();
    if (is_json()) return print_json_records(std::move(chosen), format_);
    std::vector<SetRecord> sets;
    for (const SetRecord& set : chosen) sets.push_back(set);
    if (format_ == Format::csv) {
      print_set_csv(spec, sets);
    } else if (sets.empty()) {
      say("There are no such sets.");
    } else {
      print_set_table(spec, sets);
    }
  }

  std::optional<std::string> format_word_;
  std::vector<std::string> state_words_;
  std::optional<std::int64_t> top_;
  bool json_ = false;
  bool front_ = false;
  bool by_set_ = false;
  Format format_ = Format::table;
  TrialFilter filter_;
};

const Registration<ResultsCommand> kResultsCommand{"results"};

}  // namespace
}  // namespace tunemq::cli
