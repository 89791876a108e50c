#include "search/analysis/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace tunemq::search {

double normal_density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double normal_quantile(double probability) {
  const double tail = std::max(std::min(probability, 1 - probability), 1e-16);
  // The logarithm of the CDF is concave, so Newton's method on it converges from below.
  double z = -std::sqrt(-2 * std::log(tail));
  for (int iteration = 0; iteration < 6; ++iteration) {
    const double mass = normal_cdf(z);
    z -= std::log(mass / tail) * mass / normal_density(z);
  }
  return probability < 0.5 ? z : -z;
}

double mean_of(std::span<const double> values) {
  double mean = 0;
  double count = 0;
  for (const double value : values) mean = std::lerp(mean, value, 1 / ++count);
  return mean;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return quantile(values, 0.5);
}

std::vector<std::size_t> ascending_order(std::span<const double> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return values[a] < values[b] || (values[a] == values[b] && a < b);
  });
  return order;
}

std::vector<double> fractional_ranks(std::span<const double> values) {
  const auto order = ascending_order(values);
  std::vector<double> ranks(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    end = first + 1;
    while (end < order.size() && values[order[end]] == values[order[first]]) ++end;
    const double rank = static_cast<double>(first + end) / static_cast<double>(2 * order.size());
    for (std::size_t place = first; place < end; ++place) ranks[order[place]] = rank;
  }
  return ranks;
}

double quantile(std::span<const double> sorted, double fraction) {
  const auto count = static_cast<double>(sorted.size());
  const double place = std::clamp((fraction * count) - 0.5, 0.0, count - 1);
  const auto below = static_cast<std::size_t>(place);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], place - static_cast<double>(below));
}

}  // namespace tunemq::search
