/// How commands such as `logs` and `pull` are told which trial, attempt and worker is meant.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "tunemq/experiment.hpp"

namespace tunemq::cli {

inline constexpr const char* kTrialHelp = "The trial's number, `best`, or `all`";
inline constexpr std::string_view kAllTrials = "all";

/// Reads a trial's number, or the word `best`.
[[nodiscard]] TrialNumber find_trial(const Experiment& experiment, const std::string& word);

/// For a command that found no log or file: throws if that is because `prune` deleted them.
void check_files_not_pruned(const Experiment& experiment);
/// For one that found some: warns if `prune` deleted others.
void warn_of_pruned_files(const Experiment& experiment);

/// Lets the first of the positional arguments in `places`, NAME, be left out. The parser fills them
/// from the left, so if the last is empty, each word is moved one place to the right.
///
/// A word that is no trial was meant as NAME, so the error then asks for the trial.
void make_name_optional(const std::vector<std::optional<std::string>*>& places,
                        const std::string& usage);

/// `--attempt` and `--rank`.
struct WorkerArguments {
  void describe(Arguments& arguments) {
    arguments.option("--attempt", "N", attempt, "Only this attempt, from 1");
    arguments.option("--rank", "N", rank, "Of a trial with several workers, this one (default: 0)");
  }
  [[nodiscard]] WorkerChoice choice() const { return {attempt, rank.value_or(0)}; }

  std::optional<std::int64_t> attempt;
  std::optional<std::int64_t> rank;
};

/// `--state`, which goes with the word `all` in place of a trial.
struct AllTrialsArguments {
  void describe(Arguments& arguments);
  /// Nothing if `trial` is not `all`. Throws if the flags do not go with `trial`.
  [[nodiscard]] std::optional<TrialFilter> filter(const std::string& trial,
                                                  const WorkerArguments& worker) const;

  std::vector<std::string> states;
};

}  // namespace tunemq::cli
