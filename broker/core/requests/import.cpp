/// Creates an experiment from the events of an exported one. Each page is stored as it arrives, in
/// a provisional journal, so that no commit holds the whole experiment.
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
/// An import is forgotten well before the store would drop its journal.
constexpr Seconds kLongestPause = kProvisionalLife / 2;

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

void drop_import(State& state, const std::string& key) {
  auto partial = std::make_shared<LoadedExperiment>(std::move(state.imports.extract(key).mapped()));
  // An empty journal takes the place of its pages.
  if (partial->seq > 0) state.outbox.appends[partial->id] = {.provisional = true};
  state.outbox.unloaded.push_back(std::move(partial));
}

void drop_imports_if(State& state, const auto& is_dropped) {
  for (auto next = state.imports.begin(); next != state.imports.end();) {
    const auto& [key, partial] = *next++;
    if (is_dropped(partial)) drop_import(state, key);
  }
}

/// Makes the id free for a new journal. An earlier import of it gives way.
Result<> claim_id(State& state, const ExperimentId& id) {
  if (const auto twin = state.catalog.find(id); twin != state.catalog.end()) {
    return Failure{FailureCode::conflict, fmt::format("this experiment is here already, as '{}'",
                                                      twin->second.status.name)};
  }
  if (state.outbox.deleted.contains(id)) {
    return Failure{FailureCode::conflict, "this experiment is being deleted; import it again"};
  }
  drop_imports_if(state, [&](const Experiment& other) { return other.seq > 0 && other.id == id; });
  return {};
}

Result<> add_event(State& state, Experiment& experiment, event::Entry entry) {
  if (const event::Submission* submission = event::submission_in(entry.change)) {
    if (auto valid = validate(*submission); !valid) return valid;
  }
  std::string bytes = write_entry(entry);
  entry.bytes = std::ssize(bytes);
  if (auto applied = apply(experiment, entry); !applied) return applied.failure();
  const bool has_plan = std::holds_alternative<event::SpaceGrew>(entry.change) ||
                        event::submission_in(entry.change) != nullptr;
  if (auto fits = has_plan ? check_plan(experiment) : Result<>(); !fits) return fits;
  Append& append = state.outbox.appends.try_emplace(experiment.id, entry.seq - 1).first->second;
  append.entries.push_back(std::move(bytes));
  append.provisional = true;
  return {};
}

Result<> add_page(State& state, Experiment& partial, const request::Import& import,
                  const Caller& caller) {
  for (const Map& fields : import.events) {
    auto entry = event::read_entry(pack(fields));
    if (!entry) return invalid("the export cannot be read: " + entry.failure().message);
    if (entry->seq > partial.seq + 1) {
      return Failure{
          FailureCode::conflict,
          fmt::format(
              "events before number {} are missing; if the broker was restarted, or another "
              "import of this experiment began, import again",
              entry->seq)};
    }
    if (entry->seq <= partial.seq) continue;
    auto* created = std::get_if<event::ExperimentCreated>(&entry->change);
    if (created != nullptr && partial.seq == 0) {
      if (auto claimed = claim_id(state, created->id); !claimed) return claimed;
      created->submission.key = import.key;
      created->owner = owner_of(caller);
    }
    if (auto added = add_event(state, partial, *std::move(entry)); !added) {
      return invalid("the export is damaged: " + added.failure().message);
    }
  }
  return {};
}

Result<> finish_import(State& state, Experiment& replayed, const request::Import& import) {
  if (replayed.seq == 0) return invalid("the export is damaged: it has no events");
  const std::string name = import.name.value_or(replayed.name);
  if (auto named = change_spec(*replayed.spec, {{"name", name}}); !named) return named.failure();
  if (find_experiment_id(state, name)) {
    return Failure{
        FailureCode::conflict,
        fmt::format("there is an experiment '{}' already; import under another name", name)};
  }

  LoadedExperiment& experiment = add_replayed_experiment(state, std::move(replayed));
  record(state, experiment, event::ExperimentRenamed{name});
  state.outbox.appends.at(experiment.id).provisional = false;
  // Importing is not submitting: it runs no code until someone resumes it.
  if (experiment.state == ExperimentState::running) {
    record(state, experiment, event::ExperimentPaused{});
  }
  for (const TrialNumber number : std::set(experiment.running)) {
    // A final result, or the verdict `stop`, that was exported still stands.
    end_attempt(state, experiment, number, {Ending::interrupted});
  }
  return {};
}

}  // namespace

Result<request::Done> execute(State& state, const request::Import& import, const Caller& caller) {
  const bool repeated =
      !import.key.empty() && std::ranges::any_of(state.catalog, [&](const auto& entry) {
        return entry.second.creation_key == import.key;
      });
  if (repeated) return request::Done{};
  // Clients that gave up leave their pages behind.
  drop_imports_if(state, [&](const LoadedExperiment& partial) {
    return state.now.unix_time - partial.last_used > kLongestPause;
  });
  if (!state.imports.contains(import.key) && state.imports.size() == kMaxOpenImports) {
    drop_import(state, state.imports.begin()->first);
  }
  LoadedExperiment& partial = state.imports[import.key];
  partial.last_used = state.now.unix_time;
  Result<> outcome = add_page(state, partial, import, caller);
  if (outcome && import.last) outcome = finish_import(state, partial, import);
  if (!outcome) {
    drop_import(state, import.key);
    return outcome.failure();
  }
  if (import.last) state.imports.erase(import.key);
  return request::Done{};
}

void drop_open_imports(State& state) {
  while (!state.imports.empty()) drop_import(state, state.imports.begin()->first);
}

}  // namespace tunemq::broker
