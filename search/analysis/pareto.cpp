#include "search/analysis/pareto.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace tunemq::search {

std::vector<std::size_t> pareto_front(const std::vector<std::vector<double>>& losses) {
  // In lexicographic order a row can be beaten only by an earlier one, and then by one on the
  // front.
  std::vector<std::size_t> order(losses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return losses[a] < losses[b]; });

  std::vector<std::size_t> front;
  for (const std::size_t index : order) {
    const auto& row = losses[index];
    const auto beats_row = [&](std::size_t other) {
      return std::ranges::equal(losses[other], row, std::less_equal{}) && losses[other] != row;
    };
    // With two losses, each member of the front has a lower second loss than the one before, so
    // only the last member can beat this row.
    const auto rivals_end = row.size() <= 2 && !front.empty() ? front.rbegin() + 1 : front.rend();
    if (std::none_of(front.rbegin(), rivals_end, beats_row)) front.push_back(index);
  }
  std::ranges::sort(front);
  return front;
}

}  // namespace tunemq::search
