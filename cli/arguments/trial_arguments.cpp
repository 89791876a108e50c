#include "cli/arguments/trial_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments/choices.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {

TrialNumber find_trial(const Experiment& experiment, const std::string& word) {
  if (word == "best") {
    if (const auto best = experiment.best()) return best->trial;
    throw NotFoundError(fmt::format("'{}' has no best trial", experiment.name()));
  }
  if (const auto number = parse_integer(word)) return *number;
  throw InvalidError(fmt::format("a trial is a number or `best`, got '{}'", word));
}

void check_files_not_pruned(const Experiment& experiment) {
  if (!experiment.progress().files_pruned) return;
  throw NotFoundError(
      fmt::format("the logs, checkpoints and artifacts of '{}' were deleted by tunemq prune",
                  experiment.name()));
}

void warn_of_pruned_files(const Experiment& experiment) {
  if (!experiment.progress().files_pruned) return;
  say("Warning: tunemq prune deleted the logs and files of the trials that had run by then.");
}

void make_name_optional(const std::vector<std::optional<std::string>*>& places,
                        const std::string& usage) {
  if (*places.back()) return;
  for (std::size_t index = places.size() - 1; index > 0; --index) {
    *places[index] = std::exchange(*places[index - 1], std::nullopt);
  }
  const auto is_trial = [](const std::optional<std::string>* word) {
    return *word && (*word == "best" || *word == kAllTrials || parse_integer(**word));
  };
  const std::optional<std::string>& trial = *places[1];
  if (trial && std::ranges::none_of(places, is_trial)) {
    throw InvalidError(fmt::format("which trial of '{}'? Usage: tunemq {}", *trial, usage));
  }
  if (!*places.back() || !is_trial(&trial)) throw InvalidError("usage: tunemq " + usage);
}

void AllTrialsArguments::describe(Arguments& arguments) {
  arguments.option("--state", "STATE", states,
                   "With `all`, only trials in these states, such as failed,cancelled");
}

std::optional<TrialFilter> AllTrialsArguments::filter(const std::string& trial,
                                                      const WorkerArguments& worker) const {
  if (trial != kAllTrials) {
    if (!states.empty()) throw InvalidError("--state needs `all` in place of one trial");
    return std::nullopt;
  }
  if (worker.attempt || worker.rank) {
    throw InvalidError("--attempt and --rank need one trial in place of `all`");
  }
  return TrialFilter{read_choices<TrialState>("--state", states)};
}

}  // namespace tunemq::cli
