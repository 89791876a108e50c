/// Creates an experiment from the events of an exported one.
#include <fmt/format.h>

#include <algorithm>

#include "broker/core/experiments/attempts.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/requests/submission.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kMaxOpenImports = 4;

/// `apply` trusts the specs of a journal. An export comes from outside, so its own are validated.
Result<> validate(const event::Submission& submission) {
  const auto spec = parse_spec(submission.spec);
  if (!spec) return spec.failure();
  const std::optional<SearchPlan>& stored = submission.plan;
  const auto plan = plan_experiment(*spec, stored ? std::optional(stored->method) : std::nullopt);
  if (!plan) return plan.failure();
  if (stored && (stored->space_size != plan->space_size || stored->learns != plan->learns))
    return invalid("its plan does not fit its spec");
  return {};
}

Result<Experiment> replay(const std::vector<event::Entry>& entries) {
  Experiment experiment;
  for (const event::Entry& entry : entries) {
    if (const event::Submission* submission = event::submission_in(entry.change)) {
      if (auto valid = validate(*submission); !valid) return valid.failure();
    }
    if (auto applied = apply(experiment, entry); !applied) return applied.failure();
  }
  if (entries.empty()) return invalid("it has no events");
  return experiment;
}

Result<request::Done> finish_import(State& state, const request::Import& import,
                                    std::vector<event::Entry> entries) {
  auto* created =
      entries.empty() ? nullptr : std::get_if<event::ExperimentCreated>(&entries.front().change);
  if (created != nullptr) created->submission.key = import.key;
  auto replayed = replay(entries);
  if (!replayed) return invalid("the export is damaged: " + replayed.failure().message);
  const std::string name = import.name.value_or(replayed->name);
  if (auto named = change_spec(*replayed->spec, {{"name", name}}); !named) return named.failure();
  if (const auto twin = state.catalog.find(replayed->id); twin != state.catalog.end()) {
    return Failure{FailureCode::conflict, fmt::format("this experiment is here already, as '{}'",
                                                      twin->second.status.name)};
  }
  if (state.outbox.deleted.contains(replayed->id)) {
    return Failure{FailureCode::conflict, "this experiment is being deleted; import it again"};
  }
  if (find_experiment_id(state, name)) {
    return Failure{
        FailureCode::conflict,
        fmt::format("there is an experiment '{}' already; import under another name", name)};
  }

  Append& append = state.outbox.appends[replayed->id];
  for (const event::Entry& entry : entries) append.entries.push_back(write_entry(entry));
  LoadedExperiment& experiment = add_replayed_experiment(state, *std::move(replayed));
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

Result<request::Done> execute(State& state, const request::Import& import) {
  const bool repeated =
      !import.key.empty() && std::ranges::any_of(state.catalog, [&](const auto& entry) {
        return entry.second.creation_key == import.key;
      });
  if (repeated) return request::Done{};
  // Clients that gave up leave their pages behind.
  if (!state.imports.contains(import.key) && state.imports.size() == kMaxOpenImports) {
    state.imports.erase(state.imports.begin());
  }
  std::vector<event::Entry> entries = std::move(state.imports[import.key]);
  state.imports.erase(import.key);
  for (const Map& fields : import.events) {
    auto entry = event::read_entry(pack(fields));
    if (!entry) return invalid("the export cannot be read: " + entry.failure().message);
    if (entry->seq > std::ssize(entries) + 1) {
      return Failure{
          FailureCode::conflict,
          fmt::format(
              "events before number {} are missing; if the broker was restarted, import again",
              entry->seq)};
    }
    if (entry->seq > std::ssize(entries)) entries.push_back(*std::move(entry));
  }
  if (import.last) return finish_import(state, import, std::move(entries));
  state.imports[import.key] = std::move(entries);
  return request::Done{};
}

}  // namespace tunemq::broker
