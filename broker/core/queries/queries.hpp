/// Requests that read one experiment, which is in memory by then. Each reads a bounded part of it.
#pragma once

#include "broker/core/state.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

/// All of the reply but `asked` and `inputs`, which do not belong to one revision.
[[nodiscard]] request::GetSpec::Reply describe_spec(const RevisionSource& source,
                                                    const std::string& name,
                                                    const request::GetSpec& get);
Result<request::GetSpec::Reply> query(const State& state, const LoadedExperiment& experiment,
                                      const request::GetSpec& get);
[[nodiscard]] request::GetTrials::Reply query(const State& state,
                                              const LoadedExperiment& experiment,
                                              const request::GetTrials& get);
[[nodiscard]] request::GetSets::Reply query(const State& state, const LoadedExperiment& experiment,
                                            const request::GetSets& get);
[[nodiscard]] request::GetInputFiles::Reply query(const State& state,
                                                  const LoadedExperiment& experiment,
                                                  const request::GetInputFiles& get);

}  // namespace tunemq::broker
