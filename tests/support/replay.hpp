/// For comparing a live experiment with what its journal gives.
#pragma once

#include <string>
#include <vector>

#include "broker/core/queries/records.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/msgpack.hpp"

namespace tunemq::broker {

inline Experiment replayed(const std::vector<std::string>& journal) {
  Experiment experiment;
  for (const std::string& bytes : journal) {
    const auto applied = apply(experiment, *event::read_entry(bytes));
    ensure(static_cast<bool>(applied), applied.failure().message);
  }
  return experiment;
}

/// All of an experiment that users or its policy could tell apart, as MessagePack, in which NaN
/// equals itself.
inline std::string observable_state(const Experiment& experiment) {
  List parts{experiment.name,
             experiment.seq,
             name_of(experiment.state),
             experiment.seconds.count(),
             to_value(best_record(experiment)),
             to_value(experiment.policy->next_bracket())};
  for (const Trial& trial : experiment.trials) {
    parts.push_back(to_value(TrialDetail{make_record(experiment, trial), trial.reports,
                                         attempt_records(experiment, trial), trial.checkpoints}));
    parts.push_back(to_value(experiment.policy->run_until(trial.number)));
    parts.push_back(to_value(experiment.policy->budget(trial.number)));
  }
  return pack(parts);
}

}  // namespace tunemq::broker
