/// The normal distribution that active CMA-ES adapts, with the learning rates of Hansen's tutorial.
/// Only cmaes.cpp includes this.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace tunemq::search::cma {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

inline constexpr double kInitialStepSize = 0.25;
/// A search narrower than this has converged, and starts afresh.
inline constexpr double kMinWidth = 1e-9;

struct Rates {
  Rates(double axes, std::size_t population) : weights(std::max<std::size_t>(population / 2, 1)) {
    for (Index rank = 0; rank < weights.size(); ++rank) {
      weights[rank] =
          std::log((static_cast<double>(weights.size()) + 0.5) / static_cast<double>(rank + 1));
    }
    weights /= weights.sum();
    parents = 1 / weights.squaredNorm();
    step_size_path = (parents + 2) / (axes + parents + 5);
    damping = 1 + step_size_path + (2 * std::max(0.0, std::sqrt((parents - 1) / (axes + 1)) - 1));
    covariance_path = (4 + (parents / axes)) / (axes + 4 + (2 * parents / axes));
    rank_one = 2 / (std::pow(axes + 1.3, 2) + parents);
    rank_many = std::min(1 - rank_one,
                         2 * (parents - 1.75 + (1 / parents)) / (std::pow(axes + 2, 2) + parents));
    set_penalties(axes, population);
    usual_length = std::sqrt(axes) * (1 - (1 / (4 * axes)) + (1 / (21 * axes * axes)));
    longest_step = std::sqrt(axes) + (2 * axes / (axes + 2));
  }

  /// The worse half of a generation narrows the covariance in the directions that it took.
  void set_penalties(double axes, std::size_t population) {
    penalties.resize(static_cast<Index>(population) - weights.size());
    for (Index rank = 0; rank < penalties.size(); ++rank) {
      const auto place = static_cast<double>(weights.size() + rank + 1);
      penalties[rank] = std::log(place / (static_cast<double>(weights.size()) + 0.5));
    }
    penalties /= penalties.sum();
    // The last limit keeps the covariance positive definite.
    penalties *=
        std::min({1 + (rank_one / rank_many), 1 + (2 / penalties.squaredNorm() / (parents + 2)),
                  (1 - rank_one - rank_many) / (axes * rank_many)});
  }

  VectorXd weights;
  VectorXd penalties;
  double parents;  ///< The effective number of parents: mu_eff in the tutorial.
  double step_size_path;
  double damping;
  double covariance_path;
  double rank_one;
  double rank_many;
  double usual_length;  ///< The expected length of a standard normal vector.
  double longest_step;  ///< Longer steps, as to a point from `initial`, are shortened to this.
};

struct Distribution {
  explicit Distribution(Index axes)
      : mean(VectorXd::Constant(axes, 0.5)),
        covariance(MatrixXd::Identity(axes, axes)),
        root(covariance),
        inverse_root(covariance),
        step_size_path(VectorXd::Zero(axes)),
        covariance_path(step_size_path) {}

  /// `steps` has a column for each member, best first: its offset from the mean, over `step_size`.
  void adapt(MatrixXd steps, const Rates& rates) {
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      const VectorXd step = steps.col(rank);
      steps.col(rank) /= std::max(1.0, VectorXd(inverse_root * step).norm() / rates.longest_step);
    }
    const VectorXd shift = steps.leftCols(rates.weights.size()) * rates.weights;
    const auto follow = [&](VectorXd& path, double rate, const VectorXd& step) {
      path = (1 - rate) * path + std::sqrt(rate * (2 - rate) * rates.parents) * step;
    };
    mean += step_size * shift;
    follow(step_size_path, rates.step_size_path, inverse_root * shift);
    const double relative_path_length = step_size_path.norm() / rates.usual_length;
    // While the step size is still growing fast, the covariance must not stretch as well.
    const bool steady = relative_path_length < 1.4 + (2 / static_cast<double>(mean.size() + 1));
    follow(covariance_path, rates.covariance_path, steady ? shift : 0 * shift);

    covariance *= 1 - rates.rank_one - (rates.rank_many * (1 - rates.penalties.sum()));
    const auto stretch = [&](double rate, const VectorXd& step) {
      for (Index axis = 0; axis < step.size(); ++axis)
        covariance.col(axis) += rate * step[axis] * step;
    };
    stretch(rates.rank_one, covariance_path);
    for (Index rank = 0; rank < rates.weights.size(); ++rank) {
      stretch(rates.rank_many * rates.weights[rank], steps.col(rank));
    }
    for (Index rank = 0; rank < rates.penalties.size(); ++rank) {
      const VectorXd step = steps.col(rates.weights.size() + rank);
      const double length =
          VectorXd(inverse_root * step).squaredNorm() / static_cast<double>(step.size());
      if (length > 0) stretch(-rates.rank_many * rates.penalties[rank] / length, step);
    }
    step_size *=
        std::exp(std::min(rates.step_size_path / rates.damping * (relative_path_length - 1), 1.0));
    decompose();
  }

  /// Brings the roots up to date with the covariance.
  void decompose() {
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(covariance);
    const double widest = std::sqrt(solver.eigenvalues().maxCoeff());
    const VectorXd widths = solver.eigenvalues().cwiseMax(0).cwiseSqrt().cwiseMax(1e-7 * widest);
    const MatrixXd& basis = solver.eigenvectors();
    root = basis * widths.asDiagonal();
    inverse_root =
        MatrixXd(basis * widths.cwiseInverse().asDiagonal()).lazyProduct(basis.transpose());
    step_size = std::min(step_size, 1 / widest);
    if (!(step_size * widest > kMinWidth)) *this = Distribution(mean.size());
  }

  VectorXd mean;
  double step_size = kInitialStepSize;
  MatrixXd covariance;
  MatrixXd root;
  MatrixXd inverse_root;
  VectorXd step_size_path;
  VectorXd covariance_path;
};

}  // namespace tunemq::search::cma
