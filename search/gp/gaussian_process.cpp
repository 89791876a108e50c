/// The covariance is a sum of parts, and the fit decides how much of each the data hold:
/// - Matérn 5/2 over all axes, with a length for each, for anything smooth;
/// - a sum of one kernel for each axis, which learns effects that do not interact from few trials;
/// - a quadratic trend, which finds the middle of a rugged bowl that the others take for noise.
#include "search/gp/gaussian_process.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "search/gp/minimize.hpp"
#include "search/gp/warp.hpp"

namespace tunemq::search {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Where each hyperparameter lies in the vector that is fitted. All but the warp's power are
/// logarithms. From kWeights on, the vector holds each axis's weight: one over its squared length
/// scale.
enum Hyperparameter : std::uint8_t {
  kJoint,
  kAdditive,
  kSharpness,  ///< How much shorter the lengths of the additive part are.
  kSlope,
  kCurvature,
  kNoise,
  kPower,
  kOffset,
  kWeights,
};
using Hyperparameters = std::vector<double>;

constexpr double kMinNoise = 1e-6;

/// Points as the kernel reads them: a row for each, and a column for each varying axis.
struct Inputs {
  Inputs(const Cube& cube, std::span<const Point> points)
      : positions(std::ssize(points), std::ssize(cube.varying())),
        slopes(MatrixXd::Zero(positions.rows(), positions.cols())),
        curvatures(slopes) {
    for (Index column = 0; column < positions.cols(); ++column) {
      const std::size_t axis = cube.varying()[column];
      const bool ordered = cube.axis(axis).ordered();
      categorical.push_back(!ordered);
      for (Index row = 0; row < positions.rows(); ++row) {
        // An inactive number sits in the middle, and an inactive choice is a category of its own.
        const double position = points[row][axis];
        positions(row, column) = is_absent(position) ? (ordered ? 0.5 : -1) : position;
        if (!ordered) continue;
        slopes(row, column) = (2 * positions(row, column)) - 1;
        curvatures(row, column) = (slopes(row, column) * slopes(row, column)) - (1.0 / 3);
      }
    }
    shared_curvature =
        curvatures.rowwise().sum() / std::sqrt(static_cast<double>(positions.cols()));
  }

  [[nodiscard]] Index size() const { return positions.rows(); }
  [[nodiscard]] Index axes() const { return positions.cols(); }

  /// Fills row i of `squared_distances` with the squared distance, on each axis, from point i to
  /// point `row` of `other`. It fills as many rows as `squared_distances` has.
  void squared_distances_to(const Inputs& other, Index row,
                            Eigen::Ref<ArrayXXd> squared_distances) const {
    for (Index axis = 0; axis < axes(); ++axis) {
      const auto difference =
          positions.col(axis).head(squared_distances.rows()) - other.positions(row, axis);
      if (categorical[axis]) {
        squared_distances.col(axis) = (difference.abs() * 1e9).min(1.0);
      } else {
        squared_distances.col(axis) = difference.square();
      }
    }
  }

  ArrayXXd positions;
  MatrixXd slopes;
  MatrixXd curvatures;
  VectorXd shared_curvature;  ///< The curvature that all axes share.
  std::vector<bool> categorical;
};

struct Kernel {
  explicit Kernel(const Hyperparameters& hyperparameters)
      : weights(
            ArrayXd::Map(&hyperparameters[kWeights], std::ssize(hyperparameters) - kWeights).exp()),
        joint(std::exp(hyperparameters[kJoint])),
        additive(std::exp(hyperparameters[kAdditive]) / static_cast<double>(weights.size())),
        sharpness(std::exp(hyperparameters[kSharpness])),
        slope(std::exp(hyperparameters[kSlope]) / static_cast<double>(weights.size())),
        curvature(std::exp(hyperparameters[kCurvature]) / static_cast<double>(weights.size())),
        noise(std::exp(hyperparameters[kNoise]) + kMinNoise) {}

  /// The terms of the covariance that depend on distance alone, with a row for each pair of points.
  struct DistanceTerms {
    ArrayXd distance;  ///< The scaled distance, multiplied by sqrt(5).
    ArrayXd decay;
    ArrayXd joint;
    ArrayXXd by_axis;
    ArrayXd additive;
  };
  void distance_terms(const ArrayXXd& squared_distances, DistanceTerms& parts) const {
    parts.distance.setZero(squared_distances.rows());
    parts.additive.setZero(squared_distances.rows());
    parts.by_axis.resizeLike(squared_distances);
    for (Index axis = 0; axis < squared_distances.cols(); ++axis) {
      parts.distance += squared_distances.col(axis) * (5 * weights[axis]);
      parts.by_axis.col(axis) =
          (1 + squared_distances.col(axis) * (sharpness * weights[axis])).inverse();
      parts.additive += additive * parts.by_axis.col(axis);
    }
    parts.distance = parts.distance.sqrt();
    parts.decay = joint * (-parts.distance).exp();
    parts.joint = (1 + parts.distance + parts.distance.square() * (1.0 / 3)) * parts.decay;
  }
  [[nodiscard]] double variance() const {
    return joint + (additive * static_cast<double>(weights.size()));
  }

  /// A row for each point, such that the trend's covariance is the product of two rows.
  [[nodiscard]] MatrixXd trend(const Inputs& inputs) const {
    MatrixXd features(inputs.size(), (2 * inputs.axes()) + 2);
    features.leftCols(inputs.axes()) = std::sqrt(slope) * inputs.slopes;
    features.middleCols(inputs.axes(), inputs.axes()) = std::sqrt(curvature) * inputs.curvatures;
    features.col(features.cols() - 2) = inputs.shared_curvature;
    features.col(features.cols() - 1).setOnes();
    return features;
  }

  [[nodiscard]] MatrixXd covariance(const Inputs& rows, const Inputs& columns) const {
    MatrixXd result = trend(rows) * MatrixXd(trend(columns).transpose());
    ArrayXXd squared_distances(rows.size(), rows.axes());
    DistanceTerms parts;
    for (Index column = 0; column < columns.size(); ++column) {
      rows.squared_distances_to(columns, column, squared_distances);
      distance_terms(squared_distances, parts);
      result.col(column).array() += parts.joint + parts.additive;
    }
    return result;
  }

  ArrayXd weights;
  double joint;
  double additive;
  double sharpness;
  double slope;
  double curvature;
  double noise;
};

/// Ranges are usually drawn around the good values, so their edges are expected to be worse.
const VectorXd& prior_mean(const Inputs& inputs) { return inputs.shared_curvature; }

/// Normal priors on the hyperparameters.
class Prior {
 public:
  Prior(const Inputs& inputs, Random& random) : centre_(kWeights), spread_(kWeights) {
    const auto set = [&](Hyperparameter index, double centre, double spread) {
      centre_[index] = centre + (kRandomShift * spread * random.normal());
      spread_[index] = spread;
    };
    const auto axes = static_cast<double>(inputs.axes());
    set(kJoint, -0.5, 1.5);
    set(kAdditive, -0.5, 1.5);
    set(kSharpness, std::log(axes), 1);
    set(kSlope, -0.5, 1.5);
    set(kCurvature, -1.5, 1.5);
    set(kNoise, -5, 2.5);
    set(kPower, 0.5, 0.7);
    set(kOffset, -1, 1);
    // Distances grow with the number of axes, and the lengths with them.
    for (const bool categorical : inputs.categorical) {
      centre_.push_back(std::log((categorical ? 1.2 : 12) / axes) +
                        (kRandomShift * kOwnDeviation * random.normal()));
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
  static constexpr double kOwnDeviation =
      1.2;  ///< The deviation of one axis's weight from the rest.
  /// The standard deviation of a shift that all the axes' weights share.
  static constexpr double kSharedDeviation = 1.5;

  Hyperparameters centre_;
  Hyperparameters spread_;
};

VectorXd residuals(const Warped& warped, const Inputs& inputs) {
  return VectorXd::Map(warped.targets.data(), inputs.size()) - prior_mean(inputs);
}

/// Minus the log marginal likelihood of the losses. Pairs of points are kept in one long column
/// for each axis, so that every step runs over contiguous memory.
class NegativeLogLikelihood {
 public:
  NegativeLogLikelihood(const Inputs& inputs, const Warp& warp)
      : inputs_(inputs),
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
    MatrixXd covariance = trend * MatrixXd(trend.transpose());
    covariance.diagonal().array() += kernel.variance() + kernel.noise;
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
    MatrixXd pull = factor.solve(MatrixXd::Identity(size, size));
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
    gradient[kNoise] = diagonal * (kernel.noise - kMinNoise);
    const ArrayXXd by_feature = MatrixXd(pull * trend).array() * trend.array();
    gradient[kSlope] = by_feature.leftCols(axes).sum() / 2;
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
  const Warp& warp_;
  ArrayXXd squared_distances_;
  Kernel::DistanceTerms parts_;
};

Hyperparameters fit(const Inputs& inputs, const Warp& warp, Random& random) {
  constexpr int kEvaluations = 25;
  constexpr double kTolerance = 0.03;
  const Prior prior(inputs, random);
  NegativeLogLikelihood likelihood(inputs, warp);
  Hyperparameters start = prior.mode();
  // With next to no noise the likelihood is steep, and the first steps would be wasted.
  start[kNoise] = -4;
  return minimize(
      [&](const Hyperparameters& hyperparameters, Hyperparameters& gradient) {
        const double value = likelihood.evaluate(hyperparameters, gradient);
        return value + prior.penalty(hyperparameters, gradient);
      },
      start, kEvaluations, kTolerance);
}

}  // namespace

struct GaussianProcess::Posterior {
  Posterior(const Cube& space, std::span<const Point> known, const Warp& warp, Random& random)
      : cube(space),
        points(known.begin(), known.end()),
        inputs(cube, points),
        hyperparameters(fit(inputs, warp, random)),
        kernel(hyperparameters),
        targets(warp.apply({hyperparameters[kPower], hyperparameters[kOffset]}).targets),
        measured(inputs.size()) {
    condition();
  }

  void condition() {
    MatrixXd covariance = kernel.covariance(inputs, inputs);
    covariance.diagonal().head(measured).array() += kernel.noise;
    // Rounding can spoil a nearly singular matrix; a little more noise mends it.
    double jitter = kMinNoise;
    do {
      covariance.diagonal().array() += std::exchange(jitter, jitter * 100);
    } while (factor.compute(covariance).info() != Eigen::Success && jitter < 1e6);
    const MatrixXd residual = residuals({targets}, inputs);
    whitened = factor.matrixL().solve(residual);
  }

  const Cube& cube;
  std::vector<Point> points;
  Inputs inputs;
  Hyperparameters hyperparameters;
  Kernel kernel;
  std::vector<double> targets;
  Index measured;  ///< How many points are real results; the rest come from assume_predicted.
  Eigen::LLT<MatrixXd> factor;
  MatrixXd whitened;  ///< The residuals, multiplied by the inverse of the Cholesky factor.
};

GaussianProcess::GaussianProcess(const Cube& cube, std::span<const Point> points,
                                 std::span<const double> losses, Random& random)
    : posterior_(std::make_unique<Posterior>(cube, points, Warp(losses), random)) {}
GaussianProcess::GaussianProcess(GaussianProcess&& other) noexcept = default;
GaussianProcess& GaussianProcess::operator=(GaussianProcess&& other) noexcept = default;
GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::assume_predicted(std::span<const Point> points) {
  if (points.empty()) return;
  Posterior& posterior = *posterior_;
  for (const Prediction& prediction : predict(points)) posterior.targets.push_back(prediction.mean);
  posterior.points.insert(posterior.points.end(), points.begin(), points.end());
  posterior.inputs = Inputs(posterior.cube, posterior.points);
  posterior.condition();
}

std::vector<Prediction> GaussianProcess::predict(std::span<const Point> points) const {
  if (points.empty()) return {};  // Eigen's solvers take the address of the first element.
  const Posterior& posterior = *posterior_;
  const Inputs inputs(posterior.cube, points);
  MatrixXd cross_covariance = posterior.kernel.covariance(posterior.inputs, inputs);
  posterior.factor.matrixL().solveInPlace(cross_covariance);
  const VectorXd& mean = prior_mean(inputs);
  const MatrixXd trend = posterior.kernel.trend(inputs);
  std::vector<Prediction> predictions;
  for (Index row = 0; row < inputs.size(); ++row) {
    const double variance = posterior.kernel.variance() + trend.row(row).squaredNorm() -
                            cross_covariance.col(row).squaredNorm();
    predictions.push_back({mean[row] + cross_covariance.col(row).dot(posterior.whitened.col(0)),
                           std::sqrt(std::max(variance, 1e-12))});
  }
  return predictions;
}

double GaussianProcess::noise() const { return std::sqrt(posterior_->kernel.noise); }

std::span<const double> GaussianProcess::targets() const {
  return std::span(posterior_->targets).first(posterior_->measured);
}

}  // namespace tunemq::search
