#include "search/gp/improvement.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "search/analysis/pareto.hpp"
#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

using Rows = std::vector<std::vector<double>>;

/// How far a normal loss is expected to fall below `edge`.
double expected_shortfall(const Prediction& prediction, double edge) {
  const double z = (edge - prediction.mean) / prediction.deviation;
  constexpr double kHopeless = -35;
  if (z < kHopeless) return 0;
  return prediction.deviation * ((z * normal_cdf(z)) + normal_density(z));
}

Rows front_of(const Rows& rows) {
  Rows front;
  for (const std::size_t index : pareto_front(rows)) front.push_back(rows[index]);
  return front;
}

}  // namespace

Improvement::Improvement(Rows losses, const std::vector<double>& reference) {
  std::erase_if(losses,
                [&](const auto& row) { return !std::ranges::equal(row, reference, std::less{}); });
  const Rows front = front_of(losses);
  for (std::size_t objective = 0; objective < reference.size(); ++objective) {
    auto& edges = edges_.emplace_back();
    edges = {-std::numeric_limits<double>::infinity(), reference[objective]};
    for (const auto& row : front) edges.push_back(row[objective]);
    std::ranges::sort(edges);
  }
  std::vector<Side> box(reference.size());
  slice(front, reference.size(), box);
}

void Improvement::slice(const Rows& rows, std::size_t objectives, std::vector<Side>& box) {
  const std::size_t last = objectives - 1;
  const auto& edges = edges_[last];
  std::vector<std::size_t> cuts{0, edges.size() - 1};
  for (const auto& row : rows)
    cuts.push_back(std::ranges::lower_bound(edges, row[last]) - edges.begin());
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  for (std::size_t slab = 0; slab + 1 < cuts.size(); ++slab) {
    box[last] = {cuts[slab], cuts[slab + 1]};
    if (last == 0) {
      // Everything beyond the first row is dominated.
      sides_.insert(sides_.end(), box.begin(), box.end());
      return;
    }
    Rows below;
    for (const auto& row : rows) {
      if (row[last] <= edges[cuts[slab]]) below.emplace_back(row.begin(), row.end() - 1);
    }
    slice(front_of(below), last, box);
  }
}

double Improvement::expected(std::span<const Prediction> predictions) const {
  const std::size_t objectives = edges_.size();
  const std::size_t count = edges_.front().size();
  std::vector<double> shortfalls;
  shortfalls.reserve(objectives * count);
  for (std::size_t objective = 0; objective < objectives; ++objective) {
    for (const double edge : edges_[objective]) {
      shortfalls.push_back(expected_shortfall(predictions[objective], edge));
    }
  }
  double total = 0;
  for (std::size_t first = 0; first < sides_.size(); first += objectives) {
    double volume = 1;
    for (std::size_t objective = 0; objective < objectives; ++objective) {
      const auto [low, high] = sides_[first + objective];
      volume *= shortfalls[(objective * count) + high] - shortfalls[(objective * count) + low];
    }
    total += volume;
  }
  return total;
}

}  // namespace tunemq::search
