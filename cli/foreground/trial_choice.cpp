#include "cli/foreground/trial_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/arguments/trial_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_changes.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spec_text.hpp"
#include "search/space/trial_seed.hpp"

namespace tunemq::cli {
namespace {

bool declares(const Spec& spec, const std::string& name) {
  return std::ranges::count(spec.params, name, &Parameter::name) > 0 ||
         std::ranges::count(item_names(spec), name) > 0;
}

/// Moves the parameters that neither spec declares to the answers, since the trial asks for them.
void move_asked_to_answers(ChosenTrial& chosen, const Spec& earlier) {
  for (const auto& [name, value] : Params{chosen.proposal.params}) {
    if (declares(chosen.spec, name) || declares(earlier, name)) continue;
    chosen.answers.push_back({name, value});
    chosen.proposal.params.erase(name);
  }
}

ChosenTrial propose_trial(LoadedSpec loaded, TrialNumber number) {
  if (number < 0 || number >= kMaxProposals) {
    throw InvalidError(fmt::format("--trial takes a number from 0 to {}", kMaxProposals - 1));
  }
  const Spec& spec = loaded.spec;
  const auto items = value_or_throw(loaded.read_items());
  say(loaded.warnings);
  const std::int64_t set = number / spec.repeats;
  const auto proposals =
      first_proposals(spec, value_or_throw(search::plan_search(spec)), set + 1, items.get());
  if (std::ssize(proposals) <= set) {
    const bool has_more = items && items->count > std::ssize(items->first);
    throw NotFoundError(fmt::format(
        "there is no trial {}, since {} {}", number,
        has_more ? "until this batch has run, `try` reaches only its first" : "the search proposes",
        counted(std::ssize(proposals) * spec.repeats, "trial")));
  }
  ChosenTrial chosen{spec, proposals.back()};
  chosen.proposal.trial = number;
  chosen.proposal.seed = search::trial_seed(spec.seed.value_or(0), number);
  move_asked_to_answers(chosen, spec);
  return chosen;
}

/// `stored` is the spec of the trial's revision, and `spec` the one to run now.
ChosenTrial recall_trial(const TrialDetail& detail, const Spec& stored, const Spec& spec) {
  const TrialRecord& record = detail.record;
  if (record.schedule && record.schedule->size() > 1) {
    say("Note: PBT changed this trial's parameters as it trained. This run has the last ones.");
  }
  ProposedTrial proposal{record.trial, record.params, record.seed, std::nullopt, record.spelled};
  for (const Parameter& parameter : spec.params) {
    if (parameter.was && !declares(stored, parameter.name) &&
        !proposal.params.contains(parameter.name) && parameter.is_active(proposal.params)) {
      proposal.params.append(parameter.name, *parameter.was);
    }
  }
  if (spec.early_stopping) proposal.budget = spec.early_stopping->max_step;
  // With `max_step: auto`, a trial that trained to its end shows where that end is.
  const bool completed = record.state == TrialState::completed && !detail.reports.empty();
  if (spec.early_stopping && !proposal.budget && completed) {
    proposal.budget = detail.reports.back().step;
  }
  ChosenTrial chosen{spec, std::move(proposal)};
  move_asked_to_answers(chosen, stored);
  return chosen;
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
  const TrialDetail detail = experiment->trial(find_trial(*experiment, word));
  const Spec stored = experiment->spec(detail.record.revision);
  for (const SpecChange& change : spec_changes(stored, spec)) {
    if (change.kind < SpecChange::Kind::revision) continue;
    say("Note: the parameters are those of the stored trial, but the spec has changed: " +
        change.text);
  }
  spec.spellings = stored.spellings;
  return recall_trial(detail, stored, spec);
}

ChosenTrial choose_from_spec(const SpecArguments& arguments, const std::optional<std::string>& word,
                             const BrokerArguments& broker) {
  LoadedSpec loaded = value_or_throw(arguments.load());
  say(std::exchange(loaded.warnings, {}));
  if (!word) return propose_trial(std::move(loaded), 0);
  if (auto stored = recall_trial_of_spec(loaded.spec, *word, broker)) return *std::move(stored);
  ChosenTrial proposed = propose_trial(std::move(loaded), *parse_integer(*word));
  say(fmt::format("Note: no experiment '{}' is stored here, so these parameters are a proposal.",
                  proposed.spec.name));
  return proposed;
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
  const TrialDetail detail = experiment.trial(find_trial(experiment, word));
  const std::int64_t revision = detail.record.revision;
  const Spec stored = experiment.spec(revision);
  Spec spec = stored;
  if (!arguments.changes.empty()) {
    const Map changes = value_or_throw(parse_changes(arguments.changes));
    spec = value_or_throw(change_spec(stored, changes));
    if (std::ranges::any_of(changes,
                            [](const auto& set) { return set.first.starts_with("params"); }))
      throw InvalidError("--set cannot change the parameters of a stored trial");
  }
  ChosenTrial chosen = recall_trial(detail, stored, spec);
  if (const std::string code = scratch + "/code"; experiment.pull_code(code, revision)) {
    chosen.spec.workdir = code;
    say("Note: this runs a copy of the code as it was submitted.");
  } else if (revision < experiment.progress().revision && !spec.function) {
    say(fmt::format("Note: this is the command of revision {}, on the files as they are now.",
                    revision));
  }
  if (const std::string file = scratch + "/function"; experiment.pull_function(file, revision)) {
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
