/// The covariance is a sum of parts, and the fit decides how much of each the data hold:
/// - Matérn 5/2 over all axes, with a length for each, for anything smooth;
/// - a sum of one kernel for each axis, which learns effects that do not interact from few trials;
/// - a quadratic trend, which finds the middle of a rugged bowl that the others take for noise;
/// - an effect of each name that several parameters choose from, so that one teaches the others.
/// Only the sources of this folder include this.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "search/gp/gaussian_process.hpp"
#include "search/gp/warp.hpp"

namespace tunemq::search::gp_model {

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
  kNames,
  kNoise,
  kVagueness,  ///< The variance of what moves the vague losses, together and each alone.
  kPower,
  kOffset,
  kWeights,
};
using Hyperparameters = std::vector<double>;

inline constexpr double kMinNoise = 1e-6;

/// Points as the kernel reads them: a row for each, and a column for each axis that is kept.
struct Inputs {
  Inputs(const Cube& cube, const std::vector<std::size_t>& kept, std::span<const Point> points)
      : positions(std::ssize(points), std::ssize(kept)),
        slopes(MatrixXd::Zero(positions.rows(), positions.cols())),
        curvatures(slopes),
        name_counts(positions.rows(), static_cast<Index>(cube.shared_names())) {
    for (Index column = 0; column < positions.cols(); ++column) {
      const std::size_t axis = kept[column];
      const bool ordered = cube.axis(axis).ordered();
      categorical.push_back(!ordered);
      coarse.push_back(!ordered || cube.axis(axis).is_coarse());
      for (Index row = 0; row < positions.rows(); ++row) {
        // An inactive number sits in the middle, and an inactive choice is a category of its own.
        const double position = points[row][axis];
        positions(row, column) = is_absent(position) ? (ordered ? 0.5 : -1) : position;
        if (!ordered) continue;
        slopes(row, column) = (2 * positions(row, column)) - 1;
        curvatures(row, column) = (slopes(row, column) * slopes(row, column)) - (1.0 / 3);
      }
    }
    for (Index row = 0; row < name_counts.rows() && name_counts.cols() > 0; ++row) {
      const std::vector<double> counts = cube.shared_name_counts(points[row], kept);
      name_counts.row(row) = VectorXd::Map(counts.data(), name_counts.cols());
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
  MatrixXd name_counts;
  VectorXd shared_curvature;  ///< The curvature that all axes share.
  std::vector<bool> categorical;
  std::vector<bool> coarse;
};

/// The reliability of the measured losses, as the kernel reads it.
struct Doubts {
  Doubts(std::span<const Reliability> reliabilities, Index size)
      : noise_shares(VectorXd::Ones(size)), vague(VectorXd::Zero(size)), error_variances(vague) {
    for (Index row = 0; row < std::ssize(reliabilities); ++row) {
      noise_shares[row] /= static_cast<double>(reliabilities[row].runs);
      vague[row] = reliabilities[row].is_vague ? 1 : 0;
      error_variances[row] = reliabilities[row].error_variance;
    }
  }

  VectorXd noise_shares;
  VectorXd vague;
  VectorXd error_variances;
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
        names(std::exp(hyperparameters[kNames]) / static_cast<double>(weights.size())),
        noise(std::exp(hyperparameters[kNoise]) + kMinNoise),
        vagueness(std::exp(hyperparameters[kVagueness])) {}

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
    MatrixXd features(inputs.size(), (2 * inputs.axes()) + inputs.name_counts.cols() + 2);
    features.leftCols(inputs.axes()) = std::sqrt(slope) * inputs.slopes;
    features.middleCols(inputs.axes(), inputs.axes()) = std::sqrt(curvature) * inputs.curvatures;
    features.middleCols(2 * inputs.axes(), inputs.name_counts.cols()) =
        std::sqrt(names) * inputs.name_counts;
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

  void add_noise(const Doubts& doubts, Eigen::Ref<MatrixXd> covariance) const {
    covariance.diagonal() +=
        noise * doubts.noise_shares + vagueness * doubts.vague + doubts.error_variances;
    if (doubts.vague.any())
      covariance.noalias() += vagueness * doubts.vague * doubts.vague.transpose();
  }

  ArrayXd weights;
  double joint;
  double additive;
  double sharpness;
  double slope;
  double curvature;
  double names;
  double noise;
  double vagueness;
};

/// Ranges are usually drawn around the good values, so their edges are expected to be worse.
inline const VectorXd& prior_mean(const Inputs& inputs) { return inputs.shared_curvature; }

inline VectorXd residuals(const Warped& warped, const Inputs& inputs) {
  return VectorXd::Map(warped.targets.data(), inputs.size()) - prior_mean(inputs);
}

}  // namespace tunemq::search::gp_model
