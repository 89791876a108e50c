#include "cli/foreground/trial_choice.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/arguments/trial_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spec_text.hpp"
#include "search/space/trial_seed.hpp"

namespace tunemq::cli {
namespace {

Proposal propose_trial(const Spec& spec, TrialNumber number) {
  if (number < 0 || number >= kMaxProposals) {
    throw InvalidError(fmt::format("--trial takes a number from 0 to {}", kMaxProposals - 1));
  }
  const std::int64_t set = number / spec.repeats;
  const auto proposals = first_proposals(spec, value_or_throw(search::plan_search(spec)), set + 1);
  if (std::ssize(proposals) <= set) {
    throw NotFoundError(fmt::format("there is no trial {}, since the search proposes {}", number,
                                    counted(std::ssize(proposals) * spec.repeats, "trial")));
  }
  Proposal proposal = proposals.back();
  proposal.trial = number;
  proposal.seed = search::trial_seed(spec.seed.value_or(0), number);
  return proposal;
}

Proposal recall_trial(const Experiment& experiment, const Spec& spec, const std::string& word) {
  const TrialDetail detail = experiment.trial(find_trial(experiment, word));
  const TrialRecord& record = detail.record;
  if (record.schedule && record.schedule->size() > 1) {
    say("Note: PBT changed this trial's parameters as it trained. This run has the last ones.");
  }
  Proposal proposal{record.trial, record.params, record.seed};
  if (spec.early_stopping) proposal.budget = spec.early_stopping->max_step;
  // With `max_step: auto`, a trial that trained to its end shows where that end is.
  const bool completed = record.state == TrialState::completed && !detail.reports.empty();
  if (spec.early_stopping && !proposal.budget && completed) {
    proposal.budget = detail.reports.back().step;
  }
  return proposal;
}

/// Returns nothing if the experiment is not stored. That is an error instead if `--broker` or
/// `--dir` was given, or if `word` is not a number.
std::optional<ChosenTrial> recall_trial_of_spec(Spec spec, const std::string& word,
                                                const BrokerArguments& broker) {
  std::optional<BrokerConnection> connection;
  std::optional<Experiment> experiment;
  try {
    connection.emplace(broker.connect());
    experiment = connection->client.experiment(spec.name);
  } catch (const NotFoundError&) {
    if (broker.broker || broker.folder || !parse_integer(word)) throw;
    return std::nullopt;
  }
  const Spec stored = experiment->spec();
  for (const std::string& change : breaking_changes(stored, spec)) {
    say("Note: the parameters are those of the stored trial, but the spec has changed: " + change);
  }
  spec.spellings = stored.spellings;
  return ChosenTrial{spec, recall_trial(*experiment, spec, word)};
}

ChosenTrial choose_from_spec(const SpecArguments& arguments, const std::optional<std::string>& word,
                             const BrokerArguments& broker) {
  auto [spec, warnings] = value_or_throw(arguments.load());
  say(warnings);
  if (!word) return {spec, propose_trial(spec, 0)};
  if (auto stored = recall_trial_of_spec(spec, *word, broker)) return *std::move(stored);
  Proposal proposal = propose_trial(spec, *parse_integer(*word));
  say(fmt::format("Note: no experiment '{}' is stored here, so these parameters are a proposal.",
                  spec.name));
  return {spec, std::move(proposal)};
}

ChosenTrial choose_from_store(const SpecArguments& arguments, const std::string& word,
                              const BrokerArguments& broker, const std::string& scratch) {
  if (arguments !=
      SpecArguments{.file = arguments.file, .changes = arguments.changes, .name = arguments.name}) {
    throw InvalidError("only --set changes a stored experiment; other flags need its spec file");
  }
  const BrokerConnection connection = broker.connect();
  const Experiment experiment =
      connection.client.experiment(arguments.name.value_or(arguments.file.value_or("")));
  ChosenTrial chosen{experiment.spec()};
  if (!arguments.changes.empty()) {
    const Map changes = value_or_throw(parse_changes(arguments.changes));
    chosen.spec = value_or_throw(change_spec(chosen.spec, changes));
    if (std::ranges::any_of(changes,
                            [](const auto& set) { return set.first.starts_with("params"); }))
      throw InvalidError("--set cannot change the parameters of a stored trial");
  }
  chosen.proposal = recall_trial(experiment, chosen.spec, word);
  if (const std::string code = scratch + "/code"; experiment.pull_code(code)) {
    chosen.spec.workdir = code;
    say("Note: this runs a copy of the code as it was submitted.");
  }
  if (const std::string file = scratch + "/function"; experiment.pull_function(file)) {
    chosen.payload = file;
  }
  return chosen;
}

/// Whether the positional word can only be an experiment's name.
bool is_experiment_name(const std::string& word) {
  const std::filesystem::path path{word};
  if (path.has_parent_path() || path.extension() == ".yaml" || path.extension() == ".yml" ||
      path.extension() == ".json") {
    return false;
  }
  std::error_code ignored;
  return !std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

ChosenTrial choose_trial(const SpecArguments& arguments, const std::optional<std::string>& trial,
                         const BrokerArguments& broker, const std::string& scratch) {
  const bool describes_spec =
      !arguments.command.empty() || (arguments.file && !is_experiment_name(*arguments.file));
  return trial && !describes_spec ? choose_from_store(arguments, *trial, broker, scratch)
                                  : choose_from_spec(arguments, trial, broker);
}

}  // namespace tunemq::cli
