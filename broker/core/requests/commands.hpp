/// Requests that change something. Each is harmless to repeat, and one that is refused has changed
/// nothing. The experiments that a request names are loaded before it is executed.
#pragma once

#include "broker/core/state.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

Result<request::Submit::Reply> execute(State& state, const request::Submit& submit,
                                       const Caller& caller = {});
Result<ExperimentStatus> execute(State& state, const request::Update& update);
Result<request::Done> execute(State& state, const request::Import& import,
                              const Caller& caller = {});

Result<request::Done> execute(State& state, const request::Control& control);
Result<request::Done> execute(State& state, const request::StopTrial& stop);
Result<request::AddTrials::Reply> execute(State& state, const request::AddTrials& add);
Result<request::Done> execute(State& state, const request::Drain& drain);
Result<request::Tell::Reply> execute(State& state, const request::Tell& tell);
Result<request::Suggest::Reply> execute(State& state, const request::Suggest& suggest);

/// Puts the client in line for a trial, and answers once it has one or none will come.
/// Call it again, after placement, while it gives nothing.
[[nodiscard]] std::optional<Result<request::Ask::Reply>> try_ask(State& state,
                                                                 const request::Ask& ask);

/// Frees the room that unfinished imports take in the store, which no `delete` can reach.
void drop_open_imports(State& state);

}  // namespace tunemq::broker
