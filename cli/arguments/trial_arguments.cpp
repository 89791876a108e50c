#include "cli/arguments/trial_arguments.hpp"

#include <fmt/format.h>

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

void make_name_optional(const std::vector<std::optional<std::string>*>& places,
                        const std::string& usage) {
  if (!*places.back()) {
    for (std::size_t index = places.size() - 1; index > 0; --index) {
      *places[index] = std::exchange(*places[index - 1], std::nullopt);
    }
  }
  if (!*places.back()) throw InvalidError("usage: tunemq " + usage);
}

}  // namespace tunemq::cli
