/// Creates an experiment from the events of an exported one.
#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/planning.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/requests/access.hpp"
#include "broker/core/requests/commands.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kMaxOpenImports = 4;

/// `apply` trusts the specs of a journal. An export comes from outside, so its own are validated.
Result<> validate(const event::Submission& submission) {
  const auto spec = parse_spec(submission.spec);
  if (!spec) return spec.failure();
  const auto plan = plan_experiment(*spec, submission.items);
  return plan ? Result<>() : plan.failure();
}

/// Samplers rely on their plan, so it must be one that the space could have been given.
Result<> check_plan(const Experiment& experiment) {
  const auto plan =
      plan_again(experiment, *experiment.spec, experiment.submission, experiment.asked);
  if (!plan) return plan.failure();
  const SearchPlan& stored = experiment.plan;
  if (stored.method == plan->method && stored.space_size == plan->space_size &&
      stored.learns == plan->learns)
    return {};
  return invalid("its plan does not fit its spec");
}

Result<> add_event(PartialImport& partial, event::Entry entry) {
  if (const event::Submission* submission = event::submission_in(entry.change)) {
    if (auto valid = validate(*submission); !valid) return valid;
  }
  entry.bytes = std::ssize(partial.entries.emplace_back(write_entry(entry)));
  Experiment& experiment = partial.experiment;
  if (auto applied = apply(experiment, entry); !applied) return applied.failure();
  const bool has_plan = std::holds_alternative<event::SpaceGrew>(entry.change) ||
                        event::submission_in(entry.change) != nullptr;
  return has_plan ? check_plan(experiment) : Result<>();
}

Result<request::Done> finish_import(State& state, const request::Import& import,
                                    PartialImport partial) {
  if (partial.entries.empty()) return invalid("the export is damaged: it has no events");
  Experiment& replayed = partial.experiment;
  const std::string name = import.name.value_or(replayed.name);
  if (auto named = change_spec(*replayed.spec, {{"name", name}}); !named) return named.failure();
  if (const auto twin = state.catalog.find(replayed.id); twin != state.catalog.end()) {
    return Failure{FailureCode::conflict, fmt::format("this experiment is here already, as '{}'",
                                                      twin->second.status.name)};
  }
  if (state.outbox.deleted.contains(replayed.id)) {
    return Failure{FailureCode::conflict, "this experiment is being deleted; import it again"};
  }
  if (find_experiment_id(state, name)) {
    return Failure{
        FailureCode::conflict,
        fmt::format("there is an experiment '{}' already; import under another name", name)};
  }

  state.outbox.appends[replayed.id].entries = std::move(partial.entries);
  LoadedExperiment& experiment = add_replayed_experiment(state, std::move(replayed));
  record(state, experiment, event::ExperimentRenamed{name});
  // Importing is not submitting: it runs no code until someone resumes it.
  if (experiment.state == ExperimentState::running) {
    record(state, experiment, event::ExperimentPaused{});
  }
  for (const TrialNumber number : std::set(experiment.running)) {
    // A final result, or the verdict `stop`, that was exported still stands.
    end_attempt(state, experiment, number, {Ending::interrupted});
  }
  return request::Done{};
}

}  // namespace

Result<request::Done> execute(State& state, const request::Import& import, const Caller& caller) {
  const bool repeated =
      !import.key.empty() && std::ranges::any_of(state.catalog, [&](const auto& entry) {
        return entry.second.creation_key == import.key;
      });
  if (repeated) return request::Done{};
  // Clients that gave up leave their pages behind.
  if (!state.imports.contains(import.key) && state.imports.size() == kMaxOpenImports) {
    state.imports.erase(state.imports.begin());
  }
  PartialImport partial = std::move(state.imports[import.key]);
  state.imports.erase(import.key);
  for (const Map& fields : import.events) {
    auto entry = event::read_entry(pack(fields));
    if (!entry) return invalid("the export cannot be read: " + entry.failure().message);
    if (entry->seq > partial.experiment.seq + 1) {
      return Failure{
          FailureCode::conflict,
          fmt::format(
              "events before number {} are missing; if the broker was restarted, import again",
              entry->seq)};
    }
    if (entry->seq <= partial.experiment.seq) continue;
    if (auto* created = std::get_if<event::ExperimentCreated>(&entry->change)) {
      created->submission.key = import.key;
      created->owner = owner_of(caller);
    }
    if (auto added = add_event(partial, *std::move(entry)); !added) {
      return invalid("the export is damaged: " + added.failure().message);
    }
  }
  if (import.last) return finish_import(state, import, std::move(partial));
  state.imports[import.key] = std::move(partial);
  return request::Done{};
}

}  // namespace tunemq::broker
