/// Learns when a program asks for each of its parameters. A sampler that knows this can search a
/// space that is defined at run time as if its conditions had been declared.
#pragma once

#include "search/samplers/history.hpp"
#include "search/space/cube.hpp"

namespace tunemq::search {

/// Gives each asked axis of `cube` the conditions on earlier axes that best tell the results which
/// asked for it from those which did not. A condition is a set of values or a threshold. A wrong
/// guess does no harm: the trial still gets a value, and its result corrects the guess.
void infer_conditions(Cube& cube, const EncodedTrials& results);

}  // namespace tunemq::search
