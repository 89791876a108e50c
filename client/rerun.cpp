#include <fmt/format.h>

#include <algorithm>

#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"
#include "tunemq/experiment.hpp"

namespace tunemq {
namespace {

std::string shell_quoted(const std::string& word) { return quote_words({word}); }

/// Where the command line carries every parameter, the variables would only be clutter.
bool takes_params_as_words(const Spec& spec, const Params& params) {
  for (const char* all : {"args", "flags", "overrides", "params_file"}) {
    if (uses_placeholder(spec, all)) return true;
  }
  return !spec.script && std::ranges::all_of(params, [&](const Map::Entry& entry) {
    return uses_placeholder(spec, entry.first);
  });
}

std::vector<std::string> assignments(const Spec& spec, const Params& params,
                                     const TrialContext& context) {
  std::vector<std::string> words;
  const auto assign = [&](const std::string& name, const std::string& value) {
    words.push_back(fmt::format("{}={}", name, shell_quoted(value)));
  };
  for (const auto& [name, value] : spec.env) assign(name, value);
  if (!uses_placeholder(spec, "seed")) assign("TUNEMQ_SEED", std::to_string(context.seed));
  if (takes_params_as_words(spec, params)) return words;

  assign("TUNEMQ_TRIAL", std::to_string(context.trial));
  assign("TUNEMQ_TRIAL_DIR", context.trial_dir);
  if (context.budget) assign("TUNEMQ_BUDGET", format_number(context.budget->value));
  assign("TUNEMQ_PARAMS", to_json(params));
  for (const auto& [name, value] : params) {
    assign(parameter_variable(name), parameter_text(spec, name, value));
  }
  return words;
}

}  // namespace

std::string rerun_command(const Spec& spec, const TrialRecord& trial, const std::string& folder) {
  if (spec.command.empty() && !spec.script) return "";
  TrialContext context{.trial = trial.trial,
                       .seed = trial.seed,
                       .trial_dir = ".",
                       .params_file = fmt::format("trial-{}.json", trial.trial),
                       .workdir = spec.workdir};
  if (spec.early_stopping) {
    context.budget = spec.early_stopping->max_step ? spec.early_stopping->max_step : trial.step;
  }

  std::vector<std::string> steps;
  if (spec.workdir != folder) {
    const bool below = !folder.empty() && spec.workdir.starts_with(folder + "/");
    steps.push_back("cd " + shell_quoted(spec.workdir.substr(below ? folder.size() + 1 : 0)));
  }
  if (uses_placeholder(spec, "params_file")) {
    steps.push_back(
        fmt::format("printf %s {} > {}", shell_quoted(to_json(trial.params)), context.params_file));
  }
  std::vector<std::string> words = assignments(spec, trial.params, context);
  words.push_back(spec.script ? "sh -ec " + shell_quoted(*spec.script)
                              : quote_words(expand_command(spec, trial.params, context)));
  steps.push_back(join(words, " "));
  return join(steps, " && ");
}

}  // namespace tunemq
