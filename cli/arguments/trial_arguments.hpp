/// How commands such as `logs` and `pull` are told which trial, attempt and worker is meant.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "tunemq/experiment.hpp"

namespace tunemq::cli {

inline constexpr const char* kTrialHelp = "The trial's number, or `best`";

/// Reads a trial's number, or the word `best`.
[[nodiscard]] TrialNumber find_trial(const Experiment& experiment, const std::string& word);

/// Lets the first of the positional arguments in `places`, NAME, be left out. The parser fills them
/// from the left, so if the last is empty, each word is moved one place to the right.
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

}  // namespace tunemq::cli
