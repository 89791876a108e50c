#include "search/samplers/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tunemq::search {
namespace {

constexpr std::size_t kMaxCosted = 48;
/// The share of all that has been spent which is added to each trial's price.
constexpr double kOverheadShare = 0.04;
/// A price lies this many deviations above the predicted log cost.
constexpr double kCaution = 0.5;
/// Prior variances of the log cost: its level, the effects of all parameters together, its noise.
constexpr double kLevelVariance = 4;
constexpr double kEffectVariance = 8;
constexpr double kCostNoise = 0.05;

double inner(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::optional<CostModel> CostModel::fit(const Cube& cube, const History& history) {
  EncodedTrials trials = history.representative_results(kMaxCosted);
  double spent = 0;
  for (const EncodedTrial* trial : trials) spent += trial->cost.value_or(0);
  spent *= static_cast<double>(history.result_count()) /
           static_cast<double>(std::max<std::size_t>(trials.size(), 1));
  // A trial that crashed or was stopped says little of what a whole one costs.
  std::erase_if(trials, [](const EncodedTrial* trial) {
    return !trial->cost || trial->outcome != Outcome::completed;
  });
  if (trials.empty()) return std::nullopt;
  return CostModel(cube, std::move(trials), kOverheadShare * spent);
}

CostModel::CostModel(const Cube& cube, EncodedTrials trials, double overhead)
    : cube_(&cube), trials_(std::move(trials)), overhead_(overhead) {
  std::vector<double> logs;
  for (const EncodedTrial* trial : trials_) {
    std::vector<double> row = project(trial->point);
    row.push_back(std::sqrt(covariance(trial->point, trial->point) + kCostNoise - inner(row, row)));
    factor_.push_back(std::move(row));
    logs.push_back(std::log(*trial->cost));
  }
  mean_ = std::reduce(logs.begin(), logs.end()) / static_cast<double>(logs.size());
  for (double& log : logs) log -= mean_;
  whitened_ = whiten(std::move(logs));
}

double CostModel::covariance(const Point& a, const Point& b) const {
  double sum = 0;
  for (const std::size_t axis : cube_->varying()) {
    if (is_absent(a[axis]) || is_absent(b[axis])) continue;
    const double gap = a[axis] - b[axis];
    if (cube_->axis(axis).ordered()) {
      // A slope across the range, and a little room to bend.
      sum += (((2 * a[axis]) - 1) * ((2 * b[axis]) - 1)) + (0.1 / (1 + (10 * gap * gap)));
    } else if (gap == 0) {
      sum += 0.3;
    }
  }
  return kLevelVariance + (kEffectVariance * sum / static_cast<double>(cube_->varying().size()));
}

std::vector<double> CostModel::whiten(std::vector<double> values) const {
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::vector<double>& factors = factor_[row];
    values[row] -= std::inner_product(factors.begin(), factors.end() - 1, values.begin(), 0.0);
    values[row] /= factors.back();
  }
  return values;
}

std::vector<double> CostModel::project(const Point& point) const {
  std::vector<double> covariances(factor_.size());
  for (std::size_t row = 0; row < covariances.size(); ++row) {
    covariances[row] = covariance(trials_[row]->point, point);
  }
  return whiten(std::move(covariances));
}

double CostModel::price(const Point& point) const {
  const std::vector<double> projected = project(point);
  const double variance = std::max(covariance(point, point) - inner(projected, projected), 0.0);
  // In units of a typical trial's cost.
  return std::exp(inner(projected, whitened_) + (kCaution * std::sqrt(variance))) +
         (overhead_ / std::exp(mean_));
}

}  // namespace tunemq::search
