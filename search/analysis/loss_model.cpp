/// The covariance is a Matérn 3/2 kernel over all axes, plus one kernel for each axis alone, plus
/// an effect of each name that several parameters choose from. Sets of earlier revisions lie apart
/// on an axis of their own, and may scatter more, since their code or a parameter that was since
/// removed may explain their losses.
#include "search/analysis/loss_model.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "search/analysis/statistics.hpp"
#include "search/gp/minimize.hpp"

namespace tunemq::search {
namespace loss_model {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// With more, the results that a model can hold say nothing about their noise.
constexpr std::size_t kMaxAxes = 48;
/// The squared distance between two categories, where a whole range is 1.
constexpr double kCategoryDistance = 0.1;
/// An effect is small if it typically moves the loss by this share of its spread from one end of
/// the axis to the other.
constexpr double kSmallEffect = 0.4;
constexpr double kJitter = 1e-6;

/// The logarithms that are fitted. From kWeights on there is one for each axis: the inverse of its
/// squared length scale.
enum Setting : std::uint8_t { kJoint, kAdditive, kSharpness, kScatter, kDrift, kNames, kWeights };
using Settings = std::vector<double>;

/// Leaves the better half of the losses as they are, and draws the rest in logarithmically, so that
/// a few wrecks do not pass for noise. The targets have a mean of 0 and a deviation of 1.
struct Scale {
  Scale(const std::vector<double>& losses, double run_noise) : knee(median_of(losses)) {
    const auto [best, worst] = std::ranges::minmax(losses);
    bend = std::max(knee > best ? knee - best : (worst - best) / 100, 2 * run_noise);
    std::vector<double> bent(losses.size());
    std::ranges::transform(losses, bent.begin(), [&](double loss) { return target(loss); });
    centre = mean_of(bent);
    for (double& value : bent) value = std::pow(value - centre, 2);
    width = std::max(std::sqrt(mean_of(bent)), run_noise / bend);
  }

  [[nodiscard]] double target(double loss) const {
    const double excess = std::min((loss - knee) / bend, 1e300);
    return ((excess > 0 ? std::log1p(excess) : excess) - centre) / width;
  }
  [[nodiscard]] double loss(double target) const {
    const double excess = (target * width) + centre;
    return knee + (bend * (excess > 0 ? std::expm1(excess) : excess));
  }
  [[nodiscard]] double spread() const { return bend * width; }

  double knee;
  double bend = 1;
  double centre = 0;
  double width = 1;
};

/// The sets as the kernel reads them.
struct Data {
  Data(const Cube& space, std::span<const ScoredSet> sets, const Scale& scale, double run_noise)
      : cube(space),
        axes(cube.varying()),
        targets(std::ssize(sets)),
        noise(targets.size()),
        earlier(targets.size()) {
    for (const std::size_t axis : axes) ordered.push_back(cube.axis(axis).ordered());
    const auto old = std::ranges::count(sets, true, &ScoredSet::earlier_revision);
    if (old > 0 && old < std::ssize(sets)) ordered.push_back(false);
    for (Index row = 0; row < targets.size(); ++row) {
      const ScoredSet& set = sets[static_cast<std::size_t>(row)];
      inputs.push_back(input(set.point, set.earlier_revision));
      targets[row] = scale.target(set.loss);
      noise[row] = std::pow(run_noise / scale.spread(), 2) / set.runs;
      earlier[row] = set.earlier_revision ? 1 : 0;
    }
  }

  /// An absent number sits in the middle, and an absent choice is a category of its own. The counts
  /// of the shared names follow the axes.
  [[nodiscard]] Point input(const Point& point, bool earlier_revision = false) const {
    Point values(ordered.size(), earlier_revision ? 1 : 0);
    for (std::size_t column = 0; column < axes.size(); ++column) {
      const double position = point[axes[column]];
      values[column] = is_absent(position) ? (ordered[column] ? 0.5 : -1) : position;
    }
    const std::vector<double> counts = cube.shared_name_counts(point, axes);
    values.insert(values.end(), counts.begin(), counts.end());
    return values;
  }

  /// The same, but with the axis in this column left out of the counts of shared names.
  [[nodiscard]] Data without_names_of(std::size_t column) const {
    Data fewer = *this;
    Point point(cube.size());
    for (Point& values : fewer.inputs) {
      point[axes[column]] = values[column] < 0 ? kAbsent : values[column];
      const std::vector<double> own = cube.shared_name_counts(point, {axes[column]});
      const auto counts = values.end() - std::ssize(own);
      std::transform(counts, values.end(), own.begin(), counts, std::minus{});
    }
    return fewer;
  }

  [[nodiscard]] double squared_distance(const Point& a, const Point& b, std::size_t column) const {
    const double gap = a[column] - b[column];
    return ordered[column] || gap == 0 ? gap * gap : kCategoryDistance;
  }

  const Cube& cube;
  std::vector<std::size_t> axes;
  std::vector<std::uint8_t> ordered;  ///< For each of those, and then for the revision's axis.
  std::vector<Point> inputs;
  VectorXd targets;
  ArrayXd noise;    ///< The measured variance of each target.
  ArrayXd earlier;  ///< 1 for a set of an earlier revision, else 0.
};

struct Kernel {
  Kernel(const Data& known, const Settings& settings)
      : data(known),
        weights(settings.begin() + kWeights, settings.end()),
        joint(std::exp(settings[kJoint])),
        additive(std::exp(settings[kAdditive]) / static_cast<double>(weights.size())),
        sharpness(std::exp(settings[kSharpness])),
        scatter(std::exp(settings[kScatter])),
        drift(std::exp(settings[kDrift])),
        names(std::exp(settings[kNames]) / static_cast<double>(weights.size())) {
    for (double& weight : weights) weight = std::exp(weight);
  }

  [[nodiscard]] double operator()(const Point& a, const Point& b) const {
    double squares = 0;
    double alone = 0;
    for (std::size_t column = 0; column < weights.size(); ++column) {
      const double square = weights[column] * data.squared_distance(a, b, column);
      squares += square;
      alone += 1 / (1 + (sharpness * square));
    }
    const double distance = std::sqrt(3 * squares);
    return 1 + (joint * (1 + distance) * std::exp(-distance)) + (additive * alone) + by_names(a, b);
  }

  [[nodiscard]] double by_names(const Point& a, const Point& b) const {
    const auto first = std::ssize(weights);
    return names * std::inner_product(a.begin() + first, a.end(), b.begin() + first, 0.0);
  }

  /// Adds `pull` times the gradient of the covariance of the two inputs.
  void differentiate(const Point& a, const Point& b, double pull, Settings& gradient) const {
    double squares = 0;
    for (std::size_t column = 0; column < weights.size(); ++column) {
      squares += weights[column] * data.squared_distance(a, b, column);
    }
    const double distance = std::sqrt(3 * squares);
    const double decay = pull * joint * std::exp(-distance);
    gradient[kNames] += pull * by_names(a, b);
    gradient[kJoint] += (1 + distance) * decay;
    for (std::size_t column = 0; column < weights.size(); ++column) {
      const double square = weights[column] * data.squared_distance(a, b, column);
      const double term = 1 / (1 + (sharpness * square));
      const double alone = pull * additive * term;
      gradient[kAdditive] += alone;
      gradient[kSharpness] += alone * (term - 1);
      gradient[kWeights + column] += (alone * (term - 1)) - (1.5 * decay * square);
    }
  }

  [[nodiscard]] VectorXd to_each_set(const Point& input) const {
    VectorXd covariances(data.targets.size());
    std::ranges::transform(data.inputs, covariances.data(),
                           [&](const Point& other) { return (*this)(input, other); });
    return covariances;
  }

  const Data& data;
  std::vector<double> weights;
  double joint;
  double additive;
  double sharpness;
  double scatter;
  double drift;
  double names;
};

/// The model under one choice of settings.
struct Posterior {
  Posterior(const Data& data, const Settings& settings) : kernel(data, settings) {
    MatrixXd covariance = MatrixXd::Zero(data.targets.size(), data.targets.size());
    for_each_pair([&](Index row, Index column, const Point& a, const Point& b) {
      covariance(row, column) = kernel(a, b);
    });
    covariance.diagonal().array() +=
        data.noise + (kernel.drift * data.earlier) + kernel.scatter + kJitter;
    factor.compute(covariance);
    coefficients = factor.solve(data.targets);
  }

  /// Minus the log likelihood; not a number if the covariance could not be factored.
  [[nodiscard]] double misfit() const {
    if (factor.info() != Eigen::Success) return kAbsent;
    return (kernel.data.targets.dot(coefficients) / 2) +
           factor.matrixLLT().diagonal().array().log().sum();
  }

  [[nodiscard]] Settings gradient() const {
    Settings slopes(kWeights + kernel.weights.size());
    MatrixXd pull = factor.solve(MatrixXd::Identity(factor.rows(), factor.rows()));
    for_each_pair([&](Index row, Index column, const Point& a, const Point& b) {
      pull(row, column) -= coefficients[row] * coefficients[column];
      kernel.differentiate(a, b, pull(row, column) / (row == column ? 2 : 1), slopes);
    });
    slopes[kScatter] = pull.trace() * kernel.scatter / 2;
    slopes[kDrift] = (pull.diagonal().array() * kernel.data.earlier).sum() * kernel.drift / 2;
    return slopes;
  }

  /// Of a quantity with this prior variance, and these covariances with the targets.
  [[nodiscard]] Belief belief(double variance, const VectorXd& covariances) const {
    const double left = variance - covariances.dot(factor.solve(covariances));
    return {covariances.dot(coefficients), std::sqrt(std::max(left, 0.0))};
  }

  void for_each_pair(const auto& visit) const {
    const std::vector<Point>& inputs = kernel.data.inputs;
    for (std::size_t column = 0; column < inputs.size(); ++column) {
      for (std::size_t row = column; row < inputs.size(); ++row) {
        visit(static_cast<Index>(row), static_cast<Index>(column), inputs[row], inputs[column]);
      }
    }
  }

  Kernel kernel;
  Eigen::LLT<MatrixXd> factor;
  VectorXd coefficients;
};

/// A normal prior for each setting.
struct Prior {
  explicit Prior(const Data& data) {
    const auto axes = static_cast<double>(data.ordered.size());
    beliefs = {{-0.5, 1.5}, {-0.5, 1.5}, {std::log(axes), 1}, {-3, 2.5}, {-4, 2.5}, {-0.5, 1.5}};
    beliefs.resize(kWeights + data.ordered.size(), {std::log(8 / axes), 1.2});
  }

  /// Minus the log posterior of the settings, with its gradient.
  double misfit(const Data& data, const Settings& settings, Settings& gradient) const {
    const Posterior posterior(data, settings);
    double total = posterior.misfit();
    gradient = posterior.gradient();
    for (std::size_t index = 0; index < settings.size(); ++index) {
      const double gap = (settings[index] - beliefs[index].mean) / beliefs[index].deviation;
      total += gap * gap / 2;
      gradient[index] += gap / beliefs[index].deviation;
    }
    return total;
  }

  [[nodiscard]] Settings mode() const {
    Settings settings(beliefs.size());
    std::ranges::transform(beliefs, settings.begin(), &Belief::mean);
    return settings;
  }

  std::vector<Belief> beliefs;
};

struct Optimum {
  Settings settings;
  double misfit = 0;
};

Optimum optimize(const Data& data, const Prior& prior, const Settings& start) {
  constexpr int kEvaluations = 25;
  constexpr double kTolerance = 0.02;
  const auto misfit = [&](const Settings& settings, Settings& gradient) {
    return prior.misfit(data, settings, gradient);
  };
  Optimum optimum{minimize(misfit, start, kEvaluations, kTolerance)};
  Settings gradient;
  optimum.misfit = misfit(optimum.settings, gradient);
  return optimum;
}

}  // namespace loss_model

struct LossModel::Fit {
  Fit(const Cube& cube, std::span<const ScoredSet> sets, const loss_model::Scale& of_losses,
      std::optional<double> run_noise)
      : scale(of_losses),
        data(cube, sets, scale, run_noise.value_or(0)),
        prior(data),
        optimum(optimize(data, prior, prior.mode())),
        posterior(data, optimum.settings),
        scatter_is_true(run_noise.has_value()) {}

  loss_model::Scale scale;
  loss_model::Data data;
  loss_model::Prior prior;
  loss_model::Optimum optimum;
  loss_model::Posterior posterior;
  bool scatter_is_true;
};

std::optional<LossModel> LossModel::fit(const Cube& cube, std::span<const ScoredSet> sets,
                                        std::optional<double> run_noise) {
  const std::size_t axes = cube.varying().size();
  if (sets.size() < 2 || axes == 0 || axes > loss_model::kMaxAxes) return std::nullopt;
  const loss_model::Scale scale(losses_of(sets), run_noise.value_or(0));
  if (!std::isnormal(scale.spread())) return std::nullopt;
  auto fitted = std::make_unique<const Fit>(cube, sets, scale, run_noise);
  if (!std::isfinite(fitted->optimum.misfit)) return std::nullopt;
  return LossModel(std::move(fitted));
}

LossModel::LossModel(std::unique_ptr<const Fit> fit) : fit_(std::move(fit)) {}
LossModel::LossModel(LossModel&& other) noexcept = default;
LossModel& LossModel::operator=(LossModel&& other) noexcept = default;
LossModel::~LossModel() = default;

Belief LossModel::true_loss(std::size_t place) const {
  const loss_model::Kernel& kernel = fit_->posterior.kernel;
  const auto row = static_cast<Eigen::Index>(place);
  Eigen::VectorXd covariances = kernel.to_each_set(fit_->data.inputs[place]);
  covariances[row] +=
      (fit_->scatter_is_true ? kernel.scatter : 0) + (kernel.drift * fit_->data.earlier[row]);
  const Belief target = fit_->posterior.belief(covariances[row], covariances);
  return {fit_->scale.loss(target.mean), target.deviation * spread()};
}

Belief LossModel::rise(const Point& from, const Point& to) const {
  const loss_model::Kernel& kernel = fit_->posterior.kernel;
  const Point start = fit_->data.input(from);
  const Point end = fit_->data.input(to);
  return fit_->posterior.belief(kernel(start, start) + kernel(end, end) - (2 * kernel(start, end)),
                                kernel.to_each_set(end) - kernel.to_each_set(start));
}

double LossModel::spread() const { return fit_->scale.spread(); }

double LossModel::scatter() const { return std::sqrt(fit_->posterior.kernel.scatter) * spread(); }

double LossModel::evidence_for_scatter() const {
  constexpr double kNone = -20;
  loss_model::Prior prior = fit_->prior;
  loss_model::Settings start = fit_->optimum.settings;
  start[loss_model::kScatter] = prior.beliefs[loss_model::kScatter].mean = kNone;
  return optimize(fit_->data, prior, start).misfit - fit_->optimum.misfit;
}

LossModel::IdleEvidence LossModel::evidence_for_idle(std::size_t axis) const {
  const std::vector<std::size_t>& axes = fit_->data.axes;
  const auto column = static_cast<std::size_t>(std::ranges::find(axes, axis) - axes.begin());
  const loss_model::Data data = fit_->data.without_names_of(column);
  const auto misfit_at = [&](double weight) {
    loss_model::Settings settings = fit_->optimum.settings;
    settings[loss_model::kWeights + column] = std::log(weight);
    return loss_model::Posterior(data, settings).misfit();
  };
  // For a small weight, the variance of the difference between the two ends is proportional to it.
  const loss_model::Kernel& kernel = fit_->posterior.kernel;
  const double variance = ((3 * kernel.joint) + (2 * kernel.additive * kernel.sharpness)) *
                          (data.ordered[column] ? 1 : loss_model::kCategoryDistance);
  const double idle = misfit_at(1e-30);
  return {fit_->posterior.misfit() - idle,
          misfit_at(std::pow(loss_model::kSmallEffect, 2) / variance) - idle};
}

}  // namespace tunemq::search
