/// Picks out the few parameters that explain the losses, among many that may do nothing.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/space/cube.hpp"

namespace tunemq::search {

/// The subset of the cube's varying axes, in their order, under which the ranks of the losses are
/// most probable. It uses a crude model that needs no fitting, so that hundreds of subsets can be
/// tried, and is a suggestion for a better model to check. Every loss is finite.
[[nodiscard]] std::vector<std::size_t> relevant_axes(const Cube& cube,
                                                     std::span<const Point> points,
                                                     std::span<const double> losses);

/// Minus the log prior of one subset of `chosen` axes, where every size of subset is equally
/// likely.
[[nodiscard]] double subset_penalty(std::size_t chosen, std::size_t axes);

}  // namespace tunemq::search
