/// Comparing results that have several objectives. Every objective is a loss: lower is better.
#pragma once

#include <cstddef>
#include <vector>

namespace tunemq::search {

/// The positions, ascending, of the rows that no other row beats: none is as good in every loss
/// and better in one. Equal rows are all kept. The rows have one length and hold no NaN.
[[nodiscard]] std::vector<std::size_t> pareto_front(const std::vector<std::vector<double>>& losses);

}  // namespace tunemq::search
