#include "search/gp/fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

#include "search/gp/minimize.hpp"

namespace tunemq::search::gp_model {
namespace {

/// Normal priors on the hyperparameters.
class Prior {
 public:
  Prior(const Inputs& inputs, Random& random) : centre_(kWeights), spread_(kWeights) {
    const auto set = [&](Hyperparameter index, double centre, double spread) {
      centre_[index] = centre + (kRandomShift * spread * random.normal());
      spread_[index] = spread;
    };
    const auto axes = static_cast<double>(inputs.axes());
    // Where all axes are coarse, the second of two centres holds. Results are then less alike from
    // one value to the next, less often lie in a bowl, and have a longer tail of poor ones.
    const double coarse = static_cast<double>(std::ranges::count(inputs.coarse, true)) / axes;
    set(kJoint, -0.5, 1.5);
    set(kAdditive, std::lerp(-0.5, -1.2, coarse), 1.5);
    set(kSharpness, std::log(axes), 1);
    set(kSlope, std::lerp(-0.5, 0.5, coarse), 1.5);
    set(kCurvature, std::lerp(-1.5, -2.6, coarse), 1.5);
    // With no shared names this has no effect, and it then takes no random number either.
    centre_[kNames] = -0.5;
    spread_[kNames] = 1.5;
    if (inputs.name_counts.cols() > 0) set(kNames, centre_[kNames], spread_[kNames]);
    set(kNoise, std::lerp(-5.0, -3.5, coarse), 2.5);
    set(kVagueness, -3, 2);
    set(kPower, std::lerp(0.5, -0.2, coarse), 0.7);
    set(kOffset, -1, 1);
    // Distances grow with the number of axes, and the lengths with them.
    for (Index axis = 0; axis < inputs.axes(); ++axis) {
      const double weight = (inputs.categorical[axis] ? 1.2 : 12) * (inputs.coarse[axis] ? 2 : 1);
      centre_.push_back(std::log(weight / axes) + (kRandomShift * kOwnDeviation * random.normal()));
    }
  }

  [[nodiscard]] const Hyperparameters& mode() const { return centre_; }

  /// Returns the negative log density, and adds its gradient to `gradient`. Changing the weights of
  /// all axes together is penalised less than changing one of them alone.
  double penalty(const Hyperparameters& hyperparameters, Hyperparameters& gradient) const {
    const auto axes = static_cast<double>(hyperparameters.size() - kWeights);
    double shared = 0;
    for (std::size_t index = kWeights; index < hyperparameters.size(); ++index) {
      shared += (hyperparameters[index] - centre_[index]) /
                (axes + std::pow(kOwnDeviation / kSharedDeviation, 2));
    }
    double total = 0;
    for (std::size_t index = 0; index < hyperparameters.size(); ++index) {
      const double gap = hyperparameters[index] - centre_[index];
      const double pull = index < kWeights ? gap / (spread_[index] * spread_[index])
                                           : (gap - shared) / (kOwnDeviation * kOwnDeviation);
      gradient[index] += pull;
      total += gap * pull / 2;
    }
    return total;
  }

 private:
  static constexpr double kRandomShift = 0.7;  ///< How far each prior mean is moved, in deviations.
  /// The deviation of one axis's weight from the rest.
  static constexpr double kOwnDeviation = 1.2;
  /// The standard deviation of a shift that all the axes' weights share.
  static constexpr double kSharedDeviation = 1.5;

  Hyperparameters centre_;
  Hyperparameters spread_;
};

/// A third of the work of solving for the identity, since it skips the zeros and the upper half.
MatrixXd inverse_of(const Eigen::LLT<MatrixXd>& factor) {
  constexpr Index kBlock = 16;
  const Index size = factor.rows();
  MatrixXd inverse = MatrixXd::Identity(size, size);
  for (Index first = 0; first < size; first += kBlock) {
    const Index rows = size - first;
    const auto lower =
        factor.matrixLLT().bottomRightCorner(rows, rows).triangularView<Eigen::Lower>();
    auto columns = inverse.block(first, first, rows, std::min(kBlock, rows));
    lower.solveInPlace(columns);
    lower.transpose().solveInPlace(columns);
  }
  return inverse.selfadjointView<Eigen::Lower>();
}

/// Minus the log marginal likelihood of the losses. Pairs of points are kept in one long column
/// for each axis, so that every step runs over contiguous memory.
class NegativeLogLikelihood {
 public:
  NegativeLogLikelihood(const Inputs& inputs, const Doubts& doubts, const Warp& warp)
      : inputs_(inputs),
        doubts_(doubts),
        warp_(warp),
        squared_distances_(pairs_before(inputs.size()), inputs.axes()) {
    for (Index row = 1; row < inputs.size(); ++row) {
      inputs.squared_distances_to(inputs, row,
                                  squared_distances_.middleRows(pairs_before(row), row));
    }
  }

  double evaluate(const Hyperparameters& hyperparameters, Hyperparameters& gradient) {
    const Index size = inputs_.size();
    const Kernel kernel(hyperparameters);
    kernel.distance_terms(squared_distances_, parts_);
    const MatrixXd trend = kernel.trend(inputs_);
    // Only the lower half is filled in, which is all that the factorisation reads.
    MatrixXd covariance = MatrixXd::Zero(size, size);
    covariance.selfadjointView<Eigen::Lower>().rankUpdate(trend);
    covariance.diagonal().array() += kernel.variance();
    kernel.add_noise(doubts_, covariance);
    for (Index row = 1; row < size; ++row) {
      covariance.row(row).head(row).array() +=
          (parts_.joint + parts_.additive).segment(pairs_before(row), row).transpose();
    }
    const Eigen::LLT<MatrixXd> factor(covariance);
    if (factor.info() != Eigen::Success) return kAbsent;

    const WarpShape shape{hyperparameters[kPower], hyperparameters[kOffset]};
    const Warped warped = warp_.apply(shape);
    const VectorXd residual = residuals(warped, inputs_);
    // The gradient of the result with respect to the covariance matrix is half of `pull`.
    MatrixXd pull = inverse_of(factor);
    const VectorXd coefficients = pull * residual;
    pull.noalias() -= coefficients * coefficients.transpose();
    differentiate_kernel(kernel, trend, pull, gradient);

    constexpr double kNudge = 1e-5;
    const auto slope_towards = [&](WarpShape nudged) {
      const Warped other = warp_.apply(nudged);
      const double change = coefficients.dot(residuals(other, inputs_) - residual);
      return (change - other.log_slope + warped.log_slope) / kNudge;
    };
    gradient[kPower] = slope_towards({shape.power + kNudge, shape.log_offset});
    gradient[kOffset] = slope_towards({shape.power, shape.log_offset + kNudge});
    return (residual.dot(coefficients) / 2) + factor.matrixLLT().diagonal().array().log().sum() -
           warped.log_slope;
  }

 private:
  static Index pairs_before(Index row) { return row * (row - 1) / 2; }

  void differentiate_kernel(const Kernel& kernel, const MatrixXd& trend, const MatrixXd& pull,
                            Hyperparameters& gradient) const {
    const Index axes = inputs_.axes();
    ArrayXd pairs(squared_distances_.rows());
    for (Index row = 1; row < inputs_.size(); ++row) {
      pairs.segment(pairs_before(row), row) = pull.col(row).head(row);
    }
    const double diagonal = pull.trace() / 2;
    gradient[kJoint] = (pairs * parts_.joint).sum() + (diagonal * kernel.joint);
    gradient[kAdditive] =
        (pairs * parts_.additive).sum() + (diagonal * (kernel.variance() - kernel.joint));
    gradient[kNoise] = pull.diagonal().dot(doubts_.noise_shares) * (kernel.noise - kMinNoise) / 2;
    gradient[kVagueness] =
        doubts_.vague.dot(pull.diagonal() + pull * doubts_.vague) * kernel.vagueness / 2;
    const ArrayXXd by_feature = MatrixXd(pull * trend).array() * trend.array();
    gradient[kSlope] = by_feature.leftCols(axes).sum() / 2;
    gradient[kNames] = by_feature.middleCols(2 * axes, inputs_.name_counts.cols()).sum() / 2;
    gradient[kCurvature] = by_feature.middleCols(axes, axes).sum() / 2;

    const ArrayXd joint_slope = pairs * (1 + parts_.distance) * parts_.decay * (-5.0 / 6);
    gradient[kSharpness] = 0;
    for (Index axis = 0; axis < axes; ++axis) {
      const auto term = parts_.by_axis.col(axis);
      const double additive = kernel.additive * (pairs * term * (term - 1)).sum();
      gradient[kSharpness] += additive;
      gradient[kWeights + axis] =
          additive + (kernel.weights[axis] * (joint_slope * squared_distances_.col(axis)).sum());
    }
  }

  const Inputs& inputs_;
  const Doubts& doubts_;
  const Warp& warp_;
  ArrayXXd squared_distances_;
  Kernel::DistanceTerms parts_;
};

}  // namespace

Fit fit(const Inputs& inputs, const Doubts& doubts, const Warp& warp, Random& random) {
  constexpr int kEvaluations = 25;
  constexpr double kTolerance = 0.03;
  const Prior prior(inputs, random);
  NegativeLogLikelihood likelihood(inputs, doubts, warp);
  Hyperparameters start = prior.mode();
  // With next to no noise the likelihood is steep, and the first steps would be wasted.
  start[kNoise] = -4;
  double least = std::numeric_limits<double>::infinity();
  const auto misfit = [&](const Hyperparameters& hyperparameters, Hyperparameters& gradient) {
    double value = likelihood.evaluate(hyperparameters, gradient);
    value += prior.penalty(hyperparameters, gradient);
    least = std::min(least, value);
    return value;
  };
  Hyperparameters best = minimize(misfit, start, kEvaluations, kTolerance);
  return {std::move(best), least};
}

}  // namespace tunemq::search::gp_model
