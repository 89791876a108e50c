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

/// The hyperparameters, as logarithms but for the warp's power. Each axis's weight, one over its
/// squared length, follows from kWeights on.
enum Slot : std::uint8_t {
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
using Setting = std::vector<double>;

constexpr double kLeastNoise = 1e-6;

/// Points as the kernel reads them: a row for each, and a column for each varying axis.
struct Inputs {
  Inputs(const Cube& cube, std::span<const Point> points)
      : positions(std::ssize(points), std::ssize(cube.varying())),
        slopes(MatrixXd::Zero(positions.rows(), positions.cols())),
        curvatures(slopes) {
    for (Index column = 0; column < positions.cols(); ++column) {
      const std::size_t axis = cube.varying()[column];
      const bool ordered = cube.axis(axis).ordered();
      named.push_back(!ordered);
      for (Index row = 0; row < positions.rows(); ++row) {
        // An inactive number sits in the middle, and an inactive name is a name of its own.
        const double position = points[row][axis];
        positions(row, column) = is_absent(position) ? (ordered ? 0.5 : -1) : position;
        if (!ordered) continue;
        slopes(row, column) = (2 * positions(row, column)) - 1;
        curvatures(row, column) = (slopes(row, column) * slopes(row, column)) - (1.0 / 3);
      }
    }
    bowl = curvatures.rowwise().sum() / std::sqrt(static_cast<double>(positions.cols()));
  }

  [[nodiscard]] Index size() const { return positions.rows(); }
  [[nodiscard]] Index axes() const { return positions.cols(); }

  /// Squared distances on each axis from the first `gaps.rows()` points to one of `other`.
  void measure(const Inputs& other, Index row, Eigen::Ref<ArrayXXd> gaps) const {
    for (Index axis = 0; axis < axes(); ++axis) {
      const auto difference = positions.col(axis).head(gaps.rows()) - other.positions(row, axis);
      if (named[axis]) {
        gaps.col(axis) = (difference.abs() * 1e9).min(1.0);
      } else {
        gaps.col(axis) = difference.square();
      }
    }
  }

  ArrayXXd positions;
  MatrixXd slopes;
  MatrixXd curvatures;
  VectorXd bowl;  ///< The curvature that all axes share.
  std::vector<bool> named;
};

struct Kernel {
  explicit Kernel(const Setting& setting)
      : weights(ArrayXd::Map(&setting[kWeights], std::ssize(setting) - kWeights).exp()),
        joint(std::exp(setting[kJoint])),
        additive(std::exp(setting[kAdditive]) / static_cast<double>(weights.size())),
        sharpness(std::exp(setting[kSharpness])),
        slope(std::exp(setting[kSlope]) / static_cast<double>(weights.size())),
        curvature(std::exp(setting[kCurvature]) / static_cast<double>(weights.size())),
        noise(std::exp(setting[kNoise]) + kLeastNoise) {}

  /// The parts that depend on distance alone, for pairs of points with these gaps.
  struct Near {
    ArrayXd distance;  ///< Times the root of 5.
    ArrayXd decay;
    ArrayXd joint;
    ArrayXXd by_axis;
    ArrayXd additive;
  };
  void near(const ArrayXXd& gaps, Near& parts) const {
    parts.distance.setZero(gaps.rows());
    parts.additive.setZero(gaps.rows());
    parts.by_axis.resizeLike(gaps);
    for (Index axis = 0; axis < gaps.cols(); ++axis) {
      parts.distance += gaps.col(axis) * (5 * weights[axis]);
      parts.by_axis.col(axis) = (1 + gaps.col(axis) * (sharpness * weights[axis])).inverse();
      parts.additive += additive * parts.by_axis.col(axis);
    }
    parts.distance = parts.distance.sqrt();
    parts.decay = joint * (-parts.distance).exp();
    parts.joint = (1 + parts.distance + parts.distance.square() * (1.0 / 3)) * parts.decay;
  }
  [[nodiscard]] double at_zero() const {
    return joint + (additive * static_cast<double>(weights.size()));
  }

  /// A row for each point, such that the trend's covariance is the product of two rows.
  [[nodiscard]] MatrixXd trend(const Inputs& inputs) const {
    MatrixXd features(inputs.size(), (2 * inputs.axes()) + 2);
    features.leftCols(inputs.axes()) = std::sqrt(slope) * inputs.slopes;
    features.middleCols(inputs.axes(), inputs.axes()) = std::sqrt(curvature) * inputs.curvatures;
    features.col(features.cols() - 2) = inputs.bowl;
    features.col(features.cols() - 1).setOnes();
    return features;
  }

  [[nodiscard]] MatrixXd covariance(const Inputs& rows, const Inputs& columns) const {
    MatrixXd result = trend(rows) * MatrixXd(trend(columns).transpose());
    ArrayXXd gaps(rows.size(), rows.axes());
    Near parts;
    for (Index column = 0; column < columns.size(); ++column) {
      rows.measure(columns, column, gaps);
      near(gaps, parts);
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
const VectorXd& prior_mean(const Inputs& inputs) { return inputs.bowl; }

/// Normal priors on the hyperparameters.
class Prior {
 public:
  Prior(const Inputs& inputs, Random& random) : centre_(kWeights), spread_(kWeights) {
    const auto set = [&](Slot slot, double centre, double spread) {
      centre_[slot] = centre + (kShift * spread * random.normal());
      spread_[slot] = spread;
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
    for (const bool named : inputs.named) {
      centre_.push_back(std::log((named ? 1.2 : 12) / axes) + (kShift * kApart * random.normal()));
    }
  }

  [[nodiscard]] const Setting& mode() const { return centre_; }

  /// Minus the log density; its gradient is added to `gradient`. The weights of the axes may move
  /// together more freely than apart.
  double penalty(const Setting& setting, Setting& gradient) const {
    const auto axes = static_cast<double>(setting.size() - kWeights);
    double shared = 0;
    for (std::size_t slot = kWeights; slot < setting.size(); ++slot) {
      shared += (setting[slot] - centre_[slot]) / (axes + std::pow(kApart / kTogether, 2));
    }
    double total = 0;
    for (std::size_t slot = 0; slot < setting.size(); ++slot) {
      const double gap = setting[slot] - centre_[slot];
      const double pull = slot < kWeights ? gap / (spread_[slot] * spread_[slot])
                                          : (gap - shared) / (kApart * kApart);
      gradient[slot] += pull;
      total += gap * pull / 2;
    }
    return total;
  }

 private:
  static constexpr double kShift = 0.7;     ///< Of each centre, in its own deviations.
  static constexpr double kApart = 1.2;     ///< The deviation of one axis's weight from the rest.
  static constexpr double kTogether = 1.5;  ///< The deviation of what they share.

  Setting centre_;
  Setting spread_;
};

VectorXd residuals(const Warped& warped, const Inputs& inputs) {
  return VectorXd::Map(warped.targets.data(), inputs.size()) - prior_mean(inputs);
}

/// Minus the log marginal likelihood of the losses. Pairs of points are kept in one long column
/// for each axis, so that every step runs over contiguous memory.
class Misfit {
 public:
  Misfit(const Inputs& inputs, const Warp& warp)
      : inputs_(inputs), warp_(warp), gaps_(pairs_before(inputs.size()), inputs.axes()) {
    for (Index row = 1; row < inputs.size(); ++row) {
      inputs.measure(inputs, row, gaps_.middleRows(pairs_before(row), row));
    }
  }

  double evaluate(const Setting& setting, Setting& gradient) {
    const Index size = inputs_.size();
    const Kernel kernel(setting);
    kernel.near(gaps_, parts_);
    const MatrixXd trend = kernel.trend(inputs_);
    MatrixXd covariance = trend * MatrixXd(trend.transpose());
    covariance.diagonal().array() += kernel.at_zero() + kernel.noise;
    for (Index row = 1; row < size; ++row) {
      covariance.row(row).head(row).array() +=
          (parts_.joint + parts_.additive).segment(pairs_before(row), row).transpose();
    }
    const Eigen::LLT<MatrixXd> factor(covariance);
    if (factor.info() != Eigen::Success) return kAbsent;

    const WarpShape shape{setting[kPower], setting[kOffset]};
    const Warped warped = warp_.apply(shape);
    const VectorXd residual = residuals(warped, inputs_);
    // The gradient of the misfit by the covariance is half of `pull`.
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
                            Setting& gradient) const {
    const Index axes = inputs_.axes();
    ArrayXd pairs(gaps_.rows());
    for (Index row = 1; row < inputs_.size(); ++row) {
      pairs.segment(pairs_before(row), row) = pull.col(row).head(row);
    }
    const double diagonal = pull.trace() / 2;
    gradient[kJoint] = (pairs * parts_.joint).sum() + (diagonal * kernel.joint);
    gradient[kAdditive] =
        (pairs * parts_.additive).sum() + (diagonal * (kernel.at_zero() - kernel.joint));
    gradient[kNoise] = diagonal * (kernel.noise - kLeastNoise);
    const ArrayXXd by_feature = MatrixXd(pull * trend).array() * trend.array();
    gradient[kSlope] = by_feature.leftCols(axes).sum() / 2;
    gradient[kCurvature] = by_feature.middleCols(axes, axes).sum() / 2;

    const ArrayXd joint_slope = pairs * (1 + parts_.distance) * parts_.decay * (-5.0 / 6);
    gradient[kSharpness] = 0;
    for (Index axis = 0; axis < axes; ++axis) {
      const auto near = parts_.by_axis.col(axis);
      const double additive = kernel.additive * (pairs * near * (near - 1)).sum();
      gradient[kSharpness] += additive;
      gradient[kWeights + axis] =
          additive + (kernel.weights[axis] * (joint_slope * gaps_.col(axis)).sum());
    }
  }

  const Inputs& inputs_;
  const Warp& warp_;
  ArrayXXd gaps_;
  Kernel::Near parts_;
};

Setting fit(const Inputs& inputs, const Warp& warp, Random& random) {
  constexpr int kEvaluations = 25;
  constexpr double kTolerance = 0.03;
  const Prior prior(inputs, random);
  Misfit misfit(inputs, warp);
  Setting start = prior.mode();
  // With next to no noise the likelihood is steep, and the first steps would be wasted.
  start[kNoise] = -4;
  return minimize(
      [&](const Setting& setting, Setting& gradient) {
        const double value = misfit.evaluate(setting, gradient);
        return value + prior.penalty(setting, gradient);
      },
      start, kEvaluations, kTolerance);
}

}  // namespace

struct GaussianProcess::Posterior {
  Posterior(const Cube& space, std::span<const Point> known, const Warp& warp, Random& random)
      : cube(space),
        points(known.begin(), known.end()),
        inputs(cube, points),
        setting(fit(inputs, warp, random)),
        kernel(setting),
        targets(warp.apply({setting[kPower], setting[kOffset]}).targets),
        measured(inputs.size()) {
    condition();
  }

  void condition() {
    MatrixXd covariance = kernel.covariance(inputs, inputs);
    covariance.diagonal().head(measured).array() += kernel.noise;
    // Rounding can spoil a nearly singular matrix; a little more noise mends it.
    double jitter = kLeastNoise;
    do {
      covariance.diagonal().array() += std::exchange(jitter, jitter * 100);
    } while (factor.compute(covariance).info() != Eigen::Success && jitter < 1e6);
    const MatrixXd residual = residuals({targets}, inputs);
    whitened = factor.matrixL().solve(residual);
  }

  const Cube& cube;
  std::vector<Point> points;
  Inputs inputs;
  Setting setting;
  Kernel kernel;
  std::vector<double> targets;
  Index measured;  ///< The points after these are believed.
  Eigen::LLT<MatrixXd> factor;
  MatrixXd whitened;  ///< The residuals, divided by the factor.
};

GaussianProcess::GaussianProcess(const Cube& cube, std::span<const Point> points,
                                 std::span<const double> losses, Random& random)
    : posterior_(std::make_unique<Posterior>(cube, points, Warp(losses), random)) {}
GaussianProcess::GaussianProcess(GaussianProcess&& other) noexcept = default;
GaussianProcess& GaussianProcess::operator=(GaussianProcess&& other) noexcept = default;
GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::believe(std::span<const Point> points) {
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
  MatrixXd reach = posterior.kernel.covariance(posterior.inputs, inputs);
  posterior.factor.matrixL().solveInPlace(reach);
  const VectorXd& mean = prior_mean(inputs);
  const MatrixXd trend = posterior.kernel.trend(inputs);
  std::vector<Prediction> predictions;
  for (Index row = 0; row < inputs.size(); ++row) {
    const double variance =
        posterior.kernel.at_zero() + trend.row(row).squaredNorm() - reach.col(row).squaredNorm();
    predictions.push_back({mean[row] + reach.col(row).dot(posterior.whitened.col(0)),
                           std::sqrt(std::max(variance, 1e-12))});
  }
  return predictions;
}

double GaussianProcess::noise() const { return std::sqrt(posterior_->kernel.noise); }

std::span<const double> GaussianProcess::targets() const {
  return std::span(posterior_->targets).first(posterior_->measured);
}

}  // namespace tunemq::search
