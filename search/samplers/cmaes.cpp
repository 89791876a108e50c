/// CMA-ES, with the rates of Hansen's tutorial. A generation is the next `population` results by
/// number, whichever distribution drew them, so no slot waits and the state follows from the
/// history alone. Names have no order, so each choice of them keeps the frequencies of its best.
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

constexpr double kFirstScale = 0.25;
/// A search narrower than this has converged, and starts afresh.
constexpr double kLeastWidth = 1e-9;
constexpr double kNameRate = 0.3;
constexpr double kNameExploration = 0.1;
/// A late result replays the generations since; one older than this many replays them all.
constexpr std::size_t kKeptGenerations = 64;
constexpr int kMostCmaDraws = 48;

struct Rates {
  Rates(double axes, std::size_t population) : weights(std::max<std::size_t>(population / 2, 1)) {
    for (Index rank = 0; rank < weights.size(); ++rank) {
      weights[rank] =
          std::log((static_cast<double>(weights.size()) + 0.5) / static_cast<double>(rank + 1));
    }
    weights /= weights.sum();
    parents = 1 / weights.squaredNorm();
    scale_path = (parents + 2) / (axes + parents + 5);
    damping = 1 + scale_path + (2 * std::max(0.0, std::sqrt((parents - 1) / (axes + 1)) - 1));
    shape_path = (4 + (parents / axes)) / (axes + 4 + (2 * parents / axes));
    rank_one = 2 / (std::pow(axes + 1.3, 2) + parents);
    rank_many = std::min(1 - rank_one,
                         2 * (parents - 1.75 + (1 / parents)) / (std::pow(axes + 2, 2) + parents));
    usual_length = std::sqrt(axes) * (1 - (1 / (4 * axes)) + (1 / (21 * axes * axes)));
    longest_step = std::sqrt(axes) + (2 * axes / (axes + 2));
  }

  VectorXd weights;
  double parents;  ///< The effective number of them.
  double scale_path;
  double damping;
  double shape_path;
  double rank_one;
  double rank_many;
  double usual_length;  ///< Of a standard normal vector.
  double longest_step;  ///< Points from elsewhere, such as `initial`, are pulled in to this.
};

struct Distribution {
  explicit Distribution(Index axes)
      : mean(VectorXd::Constant(axes, 0.5)),
        shape(MatrixXd::Identity(axes, axes)),
        root(shape),
        inverse_root(shape),
        scale_path(VectorXd::Zero(axes)),
        shape_path(scale_path) {}

  /// `steps` has a column for each parent, best first: its offset from the mean, over `scale`.
  void adapt(MatrixXd steps, const Rates& rates) {
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      const VectorXd step = steps.col(rank);
      steps.col(rank) /= std::max(1.0, VectorXd(inverse_root * step).norm() / rates.longest_step);
    }
    const VectorXd shift = steps * rates.weights;
    const auto follow = [&](VectorXd& path, double rate, const VectorXd& step) {
      path = (1 - rate) * path + std::sqrt(rate * (2 - rate) * rates.parents) * step;
    };
    mean += scale * shift;
    follow(scale_path, rates.scale_path, inverse_root * shift);
    const double haste = scale_path.norm() / rates.usual_length;
    // While the scale is still growing fast, the shape must not stretch as well.
    const bool steady = haste < 1.4 + (2 / static_cast<double>(mean.size() + 1));
    follow(shape_path, rates.shape_path, steady ? shift : 0 * shift);

    shape *= 1 - rates.rank_one - rates.rank_many;
    const auto stretch = [&](double rate, const VectorXd& step) {
      for (Index axis = 0; axis < step.size(); ++axis) shape.col(axis) += rate * step[axis] * step;
    };
    stretch(rates.rank_one, shape_path);
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      stretch(rates.rank_many * rates.weights[rank], steps.col(rank));
    }
    scale *= std::exp(std::min(rates.scale_path / rates.damping * (haste - 1), 1.0));

    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(shape);
    const double widest = std::sqrt(solver.eigenvalues().maxCoeff());
    const VectorXd widths = solver.eigenvalues().cwiseMax(0).cwiseSqrt().cwiseMax(1e-7 * widest);
    const MatrixXd& basis = solver.eigenvectors();
    root = basis * widths.asDiagonal();
    inverse_root =
        MatrixXd(basis * widths.cwiseInverse().asDiagonal()).lazyProduct(basis.transpose());
    scale = std::min(scale, 1 / widest);
    if (!(scale * widest > kLeastWidth)) *this = Distribution(mean.size());
  }

  VectorXd mean;
  double scale = kFirstScale;
  MatrixXd shape;
  MatrixXd root;
  MatrixXd inverse_root;
  VectorXd scale_path;
  VectorXd shape_path;
};

struct Generation {
  std::int64_t last_number = std::numeric_limits<std::int64_t>::min();
  Distribution numbers;
  std::vector<std::vector<double>> names;  ///< For each choice of names, a frequency by level.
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
        numbers_(varying_axes(cube, true)),
        names_(varying_axes(cube, false)),
        population_(options.population.value_or(usual_population(cube))),
        rates_(static_cast<double>(numbers_.size()), population_) {}

  void invalidate(std::int64_t number) override {
    while (!generations_.empty() && generations_.back().last_number >= number) {
      generations_.pop_back();
    }
  }

  std::optional<Point> suggest(Request& request) override {
    catch_up(request.history);
    // A narrow search of discrete values keeps hitting tried sets, so each draw reaches further.
    double reach = 1;
    for (int draws = 0; draws < kMostCmaDraws; ++draws, reach *= 1.2) {
      Point point = draw(generations_.back(), reach, request.random);
      if (request.admit(point)) return point;
    }
    return std::nullopt;
  }

 private:
  void catch_up(const History& history) {
    if (generations_.empty()) {
      Generation first{.numbers = Distribution(std::ssize(numbers_))};
      for (const std::size_t axis : names_) first.names.emplace_back(cube_.axis(axis).levels());
      generations_.push_back(std::move(first));
    }
    EvidenceList members;
    for (const Evidence* result : history.results_after(generations_.back().last_number)) {
      members.push_back(result);
      if (members.size() < population_) continue;
      generations_.push_back(successor(generations_.back(), members));
      if (generations_.size() > kKeptGenerations) generations_.pop_front();
      members.clear();
    }
  }

  [[nodiscard]] Generation successor(Generation generation, const EvidenceList& members) const {
    generation.last_number = members.back()->number;
    const EvidenceList parents = best_of(members, 1, rates_.weights.size());
    Distribution& numbers = generation.numbers;
    MatrixXd steps(numbers_.size(), parents.size());
    for (auto& frequencies : generation.names) {
      for (double& frequency : frequencies) frequency *= 1 - kNameRate;
    }
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      const Point& point = parents[rank]->point;
      for (Index row = 0; row < steps.rows(); ++row) {
        const double position = point[numbers_[row]];
        steps(row, rank) = is_absent(position) ? 0 : (position - numbers.mean[row]) / numbers.scale;
      }
      for (std::size_t choice = 0; choice < names_.size(); ++choice) {
        const double position = point[names_[choice]];
        if (is_absent(position)) continue;
        generation.names[choice][cube_.axis(names_[choice]).level_at(position)] +=
            kNameRate * rates_.weights[rank];
      }
    }
    numbers.adapt(std::move(steps), rates_);
    return generation;
  }

  Point draw(const Generation& generation, double reach, Random& random) const {
    const Distribution& numbers = generation.numbers;
    VectorXd noise(numbers.mean.size());
    for (double& part : noise) part = random.normal();
    const VectorXd step = numbers.root * noise;
    Point point(cube_.size(), kAbsent);
    for (Index row = 0; row < step.size(); ++row) {
      // Mirrored at the bounds, where clipping would pile up equal values.
      const double position = numbers.mean[row] + (reach * numbers.scale * step[row]);
      point[numbers_[row]] = std::abs(std::remainder(position, 2));
    }
    for (std::size_t choice = 0; choice < names_.size(); ++choice) {
      // The frequencies add up to less than 1; the rest is a draw from the space itself.
      double ticket = random.uniform() / (1 - kNameExploration);
      for (std::int64_t level = 0; level < std::ssize(generation.names[choice]); ++level) {
        ticket -= generation.names[choice][level];
        if (ticket >= 0) continue;
        point[names_[choice]] = cube_.axis(names_[choice]).position_of_level(level);
        break;
      }
    }
    return point;
  }

  const Cube& cube_;
  std::vector<std::size_t> numbers_;
  std::vector<std::size_t> names_;
  std::size_t population_;
  Rates rates_;
  std::deque<Generation> generations_;
};

}  // namespace

std::unique_ptr<Strategy> make_cmaes(const Cube& cube, const Search& options) {
  return std::make_unique<Cmaes>(cube, options);
}

}  // namespace tunemq::search
