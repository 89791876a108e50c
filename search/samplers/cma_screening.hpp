/// Picks the most promising of several draws of CMA-ES, by a small model of the results around
/// them. Only cmaes.cpp includes this.
///
/// The model is a Gaussian process with nothing to fit. It measures distance in units of the search
/// distribution, which has already learnt how far a step along each direction matters. It predicts
/// ranks, so failures and huge losses need no care.
#pragma once

#include <Eigen/Cholesky>

#include "search/analysis/statistics.hpp"

namespace tunemq::search::cma {

/// Each column is a point, placed so that a usual draw lies at a distance of 1 from the origin.
/// `results` has the best first, and is not empty. Returns the column of `draws` to try.
[[nodiscard]] inline Eigen::Index most_promising(const Eigen::MatrixXd& draws,
                                                 const Eigen::MatrixXd& results) {
  constexpr double kLengthScale = 2;
  constexpr double kNoiseVariance = 0.01;
  const auto kernel_with_results = [&](const Eigen::MatrixXd& points) {
    Eigen::MatrixXd squares(results.cols(), points.cols());
    for (Eigen::Index point = 0; point < points.cols(); ++point) {
      squares.col(point) = (results.colwise() - points.col(point)).colwise().squaredNorm();
    }
    return Eigen::MatrixXd((squares / (-2 * kLengthScale * kLengthScale)).array().exp());
  };

  Eigen::VectorXd ranks(results.cols());
  for (Eigen::Index rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank] =
        normal_quantile((static_cast<double>(rank) + 0.5) / static_cast<double>(ranks.size()));
  }
  Eigen::MatrixXd kernel = kernel_with_results(results);
  kernel.diagonal().array() += kNoiseVariance;
  const Eigen::VectorXd weights = kernel.llt().solve(ranks);
  Eigen::Index best = 0;
  kernel_with_results(draws).transpose().lazyProduct(weights).minCoeff(&best);
  return best;
}

}  // namespace tunemq::search::cma
