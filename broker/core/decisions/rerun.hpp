/// Lets an experiment go on, and runs its suspended and failed trials again.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Lets a paused or finished experiment run. `pass` says what becomes of its failed and its
/// unfinished trials. If those are many, it is busy until continue_long_work has seen the last.
void resume(State& state, LoadedExperiment& experiment, const event::RerunPass& pass = {});

/// Does one slice of the pass.
void continue_rerun(State& state, LoadedExperiment& experiment, event::RerunPass pass);

}  // namespace tunemq::broker
