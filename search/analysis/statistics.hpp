/// The normal distribution, averages and ranks.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tunemq::search {

[[nodiscard]] double normal_density(double z);
[[nodiscard]] double normal_cdf(double z);
/// The inverse of normal_cdf, finite even at 0 and 1.
[[nodiscard]] double normal_quantile(double probability);

/// Exact where all values are equal. `values` is not empty.
[[nodiscard]] double mean_of(std::span<const double> values);
/// `values` is not empty.
[[nodiscard]] double median_of(std::vector<double> values);

/// The positions of `values` from the lowest value up; equal ones keep their order.
[[nodiscard]] std::vector<std::size_t> ascending_order(std::span<const double> values);
/// Each value's rank as a fraction in (0, 1); equal values share the mean of their ranks.
[[nodiscard]] std::vector<double> fractional_ranks(std::span<const double> values);
/// The value with that fractional rank among `sorted`, interpolated. `sorted` is not empty.
[[nodiscard]] double quantile(std::span<const double> sorted, double fraction);

}  // namespace tunemq::search
