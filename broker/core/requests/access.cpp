#include "broker/core/requests/access.hpp"

#include <fmt/format.h>

#include "broker/core/lookup.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

enum class Power : std::uint8_t { greet, fetch_inputs, read, change, administer };

template <class T, class... Others>
constexpr bool kIsOneOf = (std::same_as<T, Others> || ...);

/// A request that is not listed here needs an admin.
template <class T>
constexpr Power power_needed_for() {
  using namespace request;
  if (kIsOneOf<T, Hello>) return Power::greet;
  if (kIsOneOf<T, GetInputFiles>) return Power::fetch_inputs;
  if (kIsOneOf<T, ListExperiments, ListAgents, GetStatus, GetSpec, GetTrials, GetSets, GetErrors,
               GetFront, GetImportances, GetStack, ReadEvents, ReadResults, GetLatencies, GetDemand,
               ListPrunable>)
    return Power::read;
  if (kIsOneOf<T, Submit, Update, Control, StopTrial, AddTrials, Ask, Tell, Suggest, Import>)
    return Power::change;
  return Power::administer;
}

/// Each role has this power and those before it.
Power highest_power_of(Role role) {
  switch (role) {
    case Role::agent:
      return Power::fetch_inputs;
    case Role::reader:
      return Power::read;
    case Role::user:
      return Power::change;
    case Role::admin:
      break;
  }
  return Power::administer;
}

/// Fills in an audit record's action and detail, and says whether the request is audited.
struct AuditWriter {
  const State& state;
  AuditRecord& record;

  bool write(std::string_view action, std::string detail = "") const {
    record.action = action;
    record.detail = std::move(detail);
    return true;
  }

  bool operator()(const request::Submit& submit) const {
    if (submit.fresh) return write("submit", "--fresh");
    return write("submit", submit.amend ? "--amend" : "");
  }
  bool operator()(const request::Update& update) const {
    std::vector<std::string> keys;
    for (const auto& [key, value] : update.changes) {
      keys.push_back(key.starts_with("env") ? key
                                            : fmt::format("{}={:.100}", key, format_value(value)));
    }
    return write("update", join(keys, " "));
  }
  bool operator()(const request::Control& control) const { return write(name_of(control.action)); }
  bool operator()(const request::StopTrial& stop) const {
    return write("cancel", fmt::format("trial {}", stop.trial));
  }
  bool operator()(const request::AddTrials& add) const {
    const auto id = find_experiment_id(state, add.experiment);
    return add.extra && id && state.loaded.contains(*id) &&
           state.loaded.at(*id).spec->runs_on_agents() &&
           write("add", counted(std::ssize(add.params), "set"));
  }
  bool operator()(const request::Drain& drain) const {
    record.target = drain.agent;
    return write("drain", drain.undo ? "--undo" : "");
  }
  bool operator()(const request::Import& import) const {
    const auto partial = state.imports.find(import.key);
    const Value* own = import.events.empty() ? nullptr : import.events.front().find("name");
    if (own != nullptr) record.target = format_value(*own);
    if (partial != state.imports.end()) record.target = partial->second.name;
    if (import.name) record.target = *import.name;
    return write("import");
  }
  bool operator()(const auto& /*request*/) const { return false; }
};

}  // namespace

std::optional<std::string> owner_of(const Caller& caller) {
  return caller.name.empty() ? std::nullopt : std::optional(caller.name);
}

bool may_change(const Caller& caller, const ExperimentStatus& status) {
  return caller.role == Role::admin ||
         (caller.role == Role::user && status.owner.value_or(caller.name) == caller.name);
}

bool may_work(const Caller& caller) {
  return caller.role == Role::admin || caller.role == Role::agent;
}

std::optional<std::string> experiment_named_by(const request::Any& request) {
  return std::visit(
      []<class T>(const T& one) -> std::optional<std::string> {
        if constexpr (std::same_as<T, request::Submit>) {
          if (const auto spec = parse_spec(one.spec)) return spec->name;
        } else if constexpr (requires { one.experiment; }) {
          return one.experiment;
        }
        return std::nullopt;
      },
      request);
}

Result<> authorize(const State& state, const Caller& caller, const request::Any& request) {
  if (caller.role == Role::admin) return {};
  const auto [type, power] = std::visit(
      []<class T>(const T& /*one*/) { return std::pair(T::kType, power_needed_for<T>()); },
      request);
  if (power > highest_power_of(caller.role)) {
    return Failure{FailureCode::denied,
                   fmt::format("the key '{}' has the role {}, which may not make the request '{}'",
                               caller.name, name_of(caller.role), type)};
  }
  const std::optional<std::string> name =
      power == Power::change ? experiment_named_by(request) : std::nullopt;
  if (!name) return {};
  const auto id = find_experiment_id(state, *name);
  if (!id || may_change(caller, state.catalog.at(*id).status)) return {};
  const ExperimentStatus& theirs = state.catalog.at(*id).status;
  return Failure{
      FailureCode::denied,
      fmt::format(
          "'{}' belongs to {}, and only that key or an admin's may change it{}", theirs.name,
          *theirs.owner,
          std::holds_alternative<request::Submit>(request) ? "; give yours another name" : "")};
}

std::optional<AuditRecord> describe_for_audit(const State& state, const Caller& caller,
                                              const request::Any& request) {
  AuditRecord record{.time = state.now.unix_time, .who = caller.name};
  if (!std::visit(AuditWriter{state, record}, request)) return std::nullopt;
  if (const std::optional<std::string> name = experiment_named_by(request)) {
    const auto id = find_experiment_id(state, *name);
    record.target = id ? state.catalog.at(*id).status.name : *name;
  }
  return record;
}

void hide_secrets_from(const Caller& caller, Value& spec) {
  Value* env = spec.get_if<Map>() != nullptr ? spec.get_if<Map>()->find("env") : nullptr;
  if (caller.role != Role::reader || env == nullptr || env->get_if<Map>() == nullptr) return;
  Map hidden;
  for (const auto& [name, value] : env->as<Map>()) hidden.append(name, "(hidden)");
  *env = std::move(hidden);
}

}  // namespace tunemq::broker
