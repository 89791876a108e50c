/// CMA-ES, with the learning rates of Hansen's tutorial. A generation is the next `population`
/// results in the order of their numbers, whichever distribution they were drawn from. So no trial
/// waits for a generation to end, and the state can be rebuilt from the history. The values of a
/// categorical choice have no order, so each is drawn about as often as it occurred among the best
/// results.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "search/samplers/ranking.hpp"
#include "search/samplers/strategy.hpp"

namespace tunemq::search {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kInitialStepSize = 0.25;
/// A search narrower than this has converged, and starts afresh.
constexpr double kMinWidth = 1e-9;
constexpr double kCategoryRate = 0.3;
constexpr double kCategoryExploration = 0.1;
/// How many past generations are kept. A result that arrives late makes the later generations be
/// computed again; if it is older than all those kept, they are all computed from the start.
constexpr std::size_t kKeptGenerations = 64;
constexpr int kMaxCmaDraws = 48;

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
    usual_length = std::sqrt(axes) * (1 - (1 / (4 * axes)) + (1 / (21 * axes * axes)));
    longest_step = std::sqrt(axes) + (2 * axes / (axes + 2));
  }

  VectorXd weights;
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

  /// `steps` has a column for each parent, best first: its offset from the mean, over `step_size`.
  void adapt(MatrixXd steps, const Rates& rates) {
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      const VectorXd step = steps.col(rank);
      steps.col(rank) /= std::max(1.0, VectorXd(inverse_root * step).norm() / rates.longest_step);
    }
    const VectorXd shift = steps * rates.weights;
    const auto follow = [&](VectorXd& path, double rate, const VectorXd& step) {
      path = (1 - rate) * path + std::sqrt(rate * (2 - rate) * rates.parents) * step;
    };
    mean += step_size * shift;
    follow(step_size_path, rates.step_size_path, inverse_root * shift);
    const double relative_path_length = step_size_path.norm() / rates.usual_length;
    // While the step size is still growing fast, the covariance must not stretch as well.
    const bool steady = relative_path_length < 1.4 + (2 / static_cast<double>(mean.size() + 1));
    follow(covariance_path, rates.covariance_path, steady ? shift : 0 * shift);

    covariance *= 1 - rates.rank_one - rates.rank_many;
    const auto stretch = [&](double rate, const VectorXd& step) {
      for (Index axis = 0; axis < step.size(); ++axis)
        covariance.col(axis) += rate * step[axis] * step;
    };
    stretch(rates.rank_one, covariance_path);
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      stretch(rates.rank_many * rates.weights[rank], steps.col(rank));
    }
    step_size *=
        std::exp(std::min(rates.step_size_path / rates.damping * (relative_path_length - 1), 1.0));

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

struct Generation {
  std::int64_t last_number = std::numeric_limits<std::int64_t>::min();
  Distribution numbers;
  std::vector<std::vector<double>> categories;  ///< For each categorical axis, by level.
};

std::vector<std::size_t> varying_axes(const Cube& cube, bool ordered) {
  auto axes = cube.varying();
  std::erase_if(axes, [&](std::size_t axis) { return cube.axis(axis).ordered() != ordered; });
  return axes;
}

std::size_t usual_population(const Cube& cube) {
  return 4 + static_cast<std::size_t>(3 * std::log(static_cast<double>(cube.varying().size())));
}

class Cmaes final : public Strategy {
 public:
  Cmaes(const Cube& cube, const Search& options)
      : cube_(cube),
        numeric_axes_(varying_axes(cube, true)),
        categorical_axes_(varying_axes(cube, false)),
        population_(options.population.value_or(usual_population(cube))),
        rates_(static_cast<double>(numeric_axes_.size()), population_) {}

  void invalidate(std::int64_t number) override {
    while (!generations_.empty() && generations_.back().last_number >= number) {
      generations_.pop_back();
    }
  }

  std::optional<Point> suggest(ProposalRequest& request) override {
    catch_up(request.history);
    // With discrete values, a narrow distribution keeps drawing sets that were tried. So it is
    // widened a little after each such draw.
    double widening = 1;
    for (int draws = 0; draws < kMaxCmaDraws; ++draws, widening *= 1.2) {
      Point point = draw(generations_.back(), widening, request.random);
      if (request.make_valid_and_check_new(point)) return point;
    }
    return std::nullopt;
  }

 private:
  void catch_up(const History& history) {
    if (generations_.empty()) {
      Generation first{.numbers = Distribution(std::ssize(numeric_axes_))};
      for (const std::size_t axis : categorical_axes_)
        first.categories.emplace_back(cube_.axis(axis).levels());
      generations_.push_back(std::move(first));
    }
    EncodedTrials members;
    for (const EncodedTrial* result : history.results_after(generations_.back().last_number)) {
      members.push_back(result);
      if (members.size() < population_) continue;
      generations_.push_back(successor(generations_.back(), members));
      if (generations_.size() > kKeptGenerations) generations_.pop_front();
      members.clear();
    }
  }

  [[nodiscard]] Generation successor(Generation generation, const EncodedTrials& members) const {
    generation.last_number = members.back()->number;
    const EncodedTrials parents = best_of(members, 1, rates_.weights.size());
    Distribution& numbers = generation.numbers;
    MatrixXd steps(numeric_axes_.size(), parents.size());
    for (auto& frequencies : generation.categories) {
      for (double& frequency : frequencies) frequency *= 1 - kCategoryRate;
    }
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      const Point& point = parents[rank]->point;
      for (Index row = 0; row < steps.rows(); ++row) {
        // A result from outside the range draws the mean to its edge, and no further.
        const double position = std::clamp(point[numeric_axes_[row]], 0.0, 1.0);
        steps(row, rank) =
            is_absent(position) ? 0 : (position - numbers.mean[row]) / numbers.step_size;
      }
      for (std::size_t choice = 0; choice < categorical_axes_.size(); ++choice) {
        const double position = point[categorical_axes_[choice]];
        if (is_absent(position)) continue;
        generation.categories[choice][cube_.axis(categorical_axes_[choice]).level_at(position)] +=
            kCategoryRate * rates_.weights[rank];
      }
    }
    numbers.adapt(std::move(steps), rates_);
    return generation;
  }

  Point draw(const Generation& generation, double widening, Random& random) const {
    const Distribution& numbers = generation.numbers;
    VectorXd noise(numbers.mean.size());
    for (double& part : noise) part = random.normal();
    const VectorXd step = numbers.root * noise;
    Point point(cube_.size(), kAbsent);
    for (Index row = 0; row < step.size(); ++row) {
      // A position outside [0, 1] is reflected back in. Clipping would pile draws up at the bounds.
      const double position = numbers.mean[row] + (widening * numbers.step_size * step[row]);
      point[numeric_axes_[row]] = std::abs(std::remainder(position, 2));
    }
    for (std::size_t choice = 0; choice < categorical_axes_.size(); ++choice) {
      // The frequencies add up to less than 1. If the draw falls in the remainder, the position
      // stays absent, and Cube::make_valid draws it at random.
      double weight_left = random.uniform() / (1 - kCategoryExploration);
      for (std::int64_t level = 0; level < std::ssize(generation.categories[choice]); ++level) {
        weight_left -= generation.categories[choice][level];
        if (weight_left >= 0) continue;
        point[categorical_axes_[choice]] =
            cube_.axis(categorical_axes_[choice]).position_of_level(level);
        break;
      }
    }
    return point;
  }

  const Cube& cube_;
  std::vector<std::size_t> numeric_axes_;
  std::vector<std::size_t> categorical_axes_;
  std::size_t population_;
  Rates rates_;
  std::deque<Generation> generations_;
};

}  // namespace

std::unique_ptr<Strategy> make_cmaes(const Cube& cube, const Search& options) {
  return std::make_unique<Cmaes>(cube, options);
}

}  // namespace tunemq::search
