/// With early stopping a poor guess costs a few steps, and a safe one a whole training. A sampler
/// that always played safe would spend nearly all steps on small variations of its best set.
#pragma once

#include <vector>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// Some random untried points, of which the model is to pick one; or none, if it should search
/// freely. That happens just often enough for both kinds of trial to get about equal steps, and
/// always while no trial has been stopped.
[[nodiscard]] std::vector<Point> scouts(Request& request, const EvidenceList& results);

}  // namespace tunemq::search
