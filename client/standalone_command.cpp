/// Implements the free function `rerun_command`, which gives a trial's own command line, for use
/// where there is no tunemq. A trial that needs more than a command line gets `tunemq try`.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/items.hpp"
#include "tunemq/experiment.hpp"

namespace tunemq {
namespace {

/// Placeholders that stand for a file or folder that the agent makes.
constexpr std::array kPathPlaceholders{"params_file", "config", "trial_dir"};
/// Signs that a shell script uses the report socket.
constexpr std::array kSocketUses{"TUNEMQ_FD", "&3"};

bool needs_try(const Spec& spec) {
  const std::string text = spec.script.value_or(join(spec.command, " "));
  const auto mentions = [&](const char* part) { return text.find(part) != std::string::npos; };
  const auto uses = [&](const char* name) { return uses_placeholder(spec, name); };
  const bool fills_wandb_config = std::ranges::count(spec.capture.frameworks, Framework::wandb) > 0;
  // The values of `env` may be tokens, so they are never written into a command.
  return spec.function || !spec.after.empty() || !spec.env.empty() || spec.isolate_cwd ||
         spec.config || spec.sandbox.level == SandboxLevel::strict || spec.workers.number > 1 ||
         !spec.workers.parameter.empty() || fills_wandb_config ||
         std::ranges::any_of(kPathPlaceholders, uses) || std::ranges::any_of(kSocketUses, mentions);
}

/// Whether the trial asked for parameters as it ran, which only `try` could answer again.
bool has_asked(const Spec& spec, const Params& params) {
  const std::vector<std::string> items = item_names(spec);
  return std::ranges::any_of(params, [&](const Map::Entry& entry) {
    return std::ranges::find(spec.params, entry.first, &Parameter::name) == spec.params.end() &&
           std::ranges::count(items, entry.first) == 0;
  });
}

/// Whether the command line has every parameter. Their environment variables are then left out.
bool takes_params_as_words(const Spec& spec, const Params& params) {
  const auto uses = [&](std::string_view name) { return uses_placeholder(spec, name); };
  if (spec.script || join(spec.command, " ").find("PARAM") != std::string::npos) return false;
  return std::ranges::any_of(std::array{"args", "flags", "overrides", "hydra", "params_json"},
                             uses) ||
         std::ranges::all_of(params, uses, &Map::Entry::first);
}

/// The `NAME=value` words in front of the command.
std::vector<std::string> assignments(const Spec& spec, const Params& params,
                                     const TrialContext& context) {
  // The trial's folder is new and empty, so that what the trial writes there replaces nothing.
  std::vector<std::string> words{R"sh(TUNEMQ_TRIAL_DIR="$(mktemp -d)")sh",
                                 R"(TUNEMQ_WORKDIR="$PWD")"};
  const auto assign = [&](const std::string& name, const std::string& value) {
    words.push_back(fmt::format("{}={}", name, quote_words({value})));
  };
  assign("TUNEMQ_TRIAL", std::to_string(context.trial));
  assign("TUNEMQ_SEED", std::to_string(context.seed));
  if (context.budget) assign("TUNEMQ_BUDGET", fmt::format("{}", context.budget->value));
  if (takes_params_as_words(spec, params)) return words;

  assign("TUNEMQ_PARAMS", to_json(params));
  for (const auto& [name, value] : params) {
    assign(parameter_variable(name),
           parameter_text(spec, name, value, context.trial, context.spelled));
  }
  return words;
}

std::string plain_command(const Spec& spec, const TrialRecord& trial, const std::string& folder) {
  TrialContext context{
      .trial = trial.trial, .seed = trial.seed, .workdir = spec.workdir, .spelled = trial.spelled};
  if (spec.early_stopping) {
    context.budget = spec.early_stopping->max_step ? spec.early_stopping->max_step : trial.step;
  }
  std::string command =
      fmt::format("{} {}", join(assignments(spec, trial.params, context), " "),
                  quote_words(spec.script ? std::vector<std::string>{"sh", "-ec", *spec.script}
                                          : expand_command(spec, trial.params, context)));
  if (spec.workdir == folder) return command;
  const bool below = !folder.empty() && spec.workdir.starts_with(folder + "/");
  return fmt::format("cd {} && {}",
                     quote_words({spec.workdir.substr(below ? folder.size() + 1 : 0)}), command);
}

}  // namespace

std::string rerun_command(const Spec& spec, const TrialRecord& trial, const std::string& folder) {
  if (!spec.runs_on_agents()) return "";
  if (!needs_try(spec) && !has_asked(spec, trial.params)) return plain_command(spec, trial, folder);
  return quote_words(
      {"tunemq", "try", "--name", spec.name, "--trial", std::to_string(trial.trial)});
}

}  // namespace tunemq
