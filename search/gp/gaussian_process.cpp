#include "search/gp/gaussian_process.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

#include "search/gp/fit.hpp"
#include "search/gp/relevance.hpp"

namespace tunemq::search {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// With fewer axes the fitted lengths find the idle ones, and with fewer points nothing can.
constexpr std::size_t kMinScreenedAxes = 8;
constexpr std::size_t kMinScreenedPoints = 10;
/// The log of the odds by which a subset of the axes must beat all of them.
constexpr double kSubsetMargin = 1;

}  // namespace

struct GaussianProcess::Posterior {
  Posterior(const Cube& space, std::vector<std::size_t> kept, std::span<const Point> known,
            std::span<const Reliability> reliabilities, const Warp& warp, Random& random)
      : cube(space),
        axes(std::move(kept)),
        points(known.begin(), known.end()),
        inputs(cube, axes, points),
        doubts(reliabilities, inputs.size()),
        fitted(gp_model::fit(inputs, doubts, warp, random)),
        kernel(fitted.hyperparameters),
        targets(warp.apply({fitted.hyperparameters[gp_model::kPower],
                            fitted.hyperparameters[gp_model::kOffset]})
                    .targets),
        measured(inputs.size()) {}

  void condition() {
    MatrixXd covariance = kernel.covariance(inputs, inputs);
    kernel.add_noise(doubts, covariance.topLeftCorner(measured, measured));
    // Rounding can spoil a nearly singular matrix; a little more noise mends it.
    double jitter = gp_model::kMinNoise;
    do {
      covariance.diagonal().array() += std::exchange(jitter, jitter * 100);
    } while (factor.compute(covariance).info() != Eigen::Success && jitter < 1e6);
    const MatrixXd residual = gp_model::residuals({targets}, inputs);
    whitened = factor.matrixL().solve(residual);
  }

  const Cube& cube;
  std::vector<std::size_t> axes;
  std::vector<Point> points;
  gp_model::Inputs inputs;
  gp_model::Doubts doubts;
  gp_model::Fit fitted;
  gp_model::Kernel kernel;
  std::vector<double> targets;
  Index measured;  ///< How many points are real results; the rest come from assume_predicted.
  Eigen::LLT<MatrixXd> factor;
  MatrixXd whitened;  ///< The residuals, multiplied by the inverse of the Cholesky factor.
};

GaussianProcess::GaussianProcess(const Cube& cube, std::span<const Point> points,
                                 std::span<const double> losses, Random& random,
                                 std::span<const Reliability> reliabilities) {
  const Warp warp(losses);
  Random same_shifts = random;
  posterior_ =
      std::make_unique<Posterior>(cube, cube.varying(), points, reliabilities, warp, random);

  const std::size_t axes = cube.varying().size();
  const bool screens = axes >= kMinScreenedAxes && points.size() >= kMinScreenedPoints;
  auto few = screens ? relevant_axes(cube, points, posterior_->targets) : cube.varying();
  if (!few.empty() && 2 * few.size() <= axes) {
    const double penalty = subset_penalty(few.size(), axes) + kSubsetMargin;
    auto sparse =
        std::make_unique<Posterior>(cube, std::move(few), points, reliabilities, warp, same_shifts);
    if (sparse->fitted.misfit + penalty < posterior_->fitted.misfit) posterior_ = std::move(sparse);
  }
  posterior_->condition();
}

GaussianProcess::GaussianProcess(GaussianProcess&& other) noexcept = default;
GaussianProcess& GaussianProcess::operator=(GaussianProcess&& other) noexcept = default;
GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::assume_predicted(std::span<const Point> points, double margin) {
  if (points.empty()) return;
  Posterior& posterior = *posterior_;
  for (const Prediction& prediction : predict(points))
    posterior.targets.push_back(prediction.mean + (margin * prediction.deviation));
  posterior.points.insert(posterior.points.end(), points.begin(), points.end());
  posterior.inputs = gp_model::Inputs(posterior.cube, posterior.axes, posterior.points);
  posterior.condition();
}

std::vector<Prediction> GaussianProcess::predict(std::span<const Point> points) const {
  if (points.empty()) return {};  // Eigen's solvers take the address of the first element.
  const Posterior& posterior = *posterior_;
  const gp_model::Inputs inputs(posterior.cube, posterior.axes, points);
  MatrixXd cross_covariance = posterior.kernel.covariance(posterior.inputs, inputs);
  posterior.factor.matrixL().solveInPlace(cross_covariance);
  const VectorXd& mean = gp_model::prior_mean(inputs);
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

const std::vector<std::size_t>& GaussianProcess::axes() const { return posterior_->axes; }

double GaussianProcess::noise() const { return std::sqrt(posterior_->kernel.noise); }

std::span<const double> GaussianProcess::targets() const {
  return std::span(posterior_->targets).first(posterior_->measured);
}

}  // namespace tunemq::search
