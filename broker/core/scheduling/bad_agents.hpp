/// Keeps an experiment's trials away from an agent that fails what others complete.
///
/// An agent that fails several trials in a row is a suspect, and gets no more for a while. One of
/// its trials then runs on another agent. If it completes there, the suspect is set aside, and all
/// that it failed get another turn. If it fails there in the same way, the agent is cleared.
/// No one is set aside unless some other agent is in good standing, so a bug that fails everywhere
/// holds nothing up.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "broker/core/state.hpp"

namespace tunemq::broker {

using AgentNames = std::set<std::string>;

/// The suspects that get none of the experiment's trials at this moment.
[[nodiscard]] AgentNames agents_held_back(const State& state, const Experiment& experiment);

/// The agent on which a waiting trial last failed, while the trial waits for another one.
[[nodiscard]] const std::string* agent_to_avoid(const State& state, const Experiment& experiment,
                                                const Trial& trial, const Demand& demand);

/// Whether a failure of this running trial costs no retry, because its agent was set aside.
[[nodiscard]] bool is_excused(const State& state, const Experiment& experiment, const Trial& trial);

/// Sends a suspect's trial to another agent, and sets aside those that are found at fault.
void review_agents(State& state, LoadedExperiment& experiment);

[[nodiscard]] std::vector<SetAside> agents_set_aside(const Experiment& experiment);

}  // namespace tunemq::broker
