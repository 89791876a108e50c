/// CMA-ES. A generation is the next `population` results in the order of their numbers, whichever
/// distribution they were drawn from. So no trial waits for a generation to end, and the state can
/// be rebuilt from the history. The values of a categorical choice have no order, so each is drawn
/// about as often as it occurred among the best results.
///
/// Where it takes over a search, there are results enough to tell good draws from bad ones. It then
/// makes several draws for each trial, and proposes the most promising.
#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "search/analysis/statistics.hpp"
#include "search/samplers/cma_distribution.hpp"
#include "search/samplers/cma_screening.hpp"
#include "search/samplers/ranking.hpp"
#include "search/samplers/strategy.hpp"

namespace tunemq::search {
namespace {

using cma::Distribution;
using cma::Rates;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The share of the results taken over that give the first shape. The very best alone lie along
/// wherever that search stalled, and one shaped like them would often stall there too.
constexpr double kTakeoverShare = 0.8;
/// The share of that shape's mean variance that is added in every direction, for the same reason.
constexpr double kTakeoverRounding = 0.25;
/// After a takeover a trial is picked from this many draws, by the nearest of the latest results.
constexpr std::size_t kScreenedDraws = 32;
constexpr std::size_t kNearestResults = 100;
constexpr std::int64_t kLatestResults = 256;
constexpr double kCategoryRate = 0.3;
constexpr double kCategoryExploration = 0.1;
/// How many past generations are kept. A result that arrives late makes the later generations be
/// computed again; if it is older than all those kept, they are all computed from the start.
constexpr std::size_t kKeptGenerations = 64;
constexpr int kMaxWidenings = 48;

struct Generation {
  std::int64_t last_number = std::numeric_limits<std::int64_t>::min();
  Distribution numbers;
  double least_loss = std::numeric_limits<double>::infinity();  ///< Of the feasible results so far.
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
  Cmaes(const Cube& cube, const Spec& spec, Takeover takeover)
      : cube_(cube),
        numeric_axes_(varying_axes(cube, true)),
        categorical_axes_(varying_axes(cube, false)),
        population_(spec.search.population.value_or(usual_population(cube))),
        rates_(static_cast<double>(numeric_axes_.size()), population_),
        takeover_(std::move(takeover)),
        start_(cube.encode(spec.initial.empty() ? Params{} : spec.initial.front())) {}

  void invalidate(std::int64_t number) override {
    while (!generations_.empty() && generations_.back().last_number >= number) {
      generations_.pop_back();
    }
  }

  std::optional<Point> suggest(ProposalRequest& request) override {
    catch_up(request.history);
    const std::size_t wanted = takeover_.results == 0 ? 1 : kScreenedDraws;
    std::vector<Point> draws;
    // With discrete values, a narrow distribution keeps drawing sets that were tried. So it is
    // widened a little after each such draw.
    for (int widenings = 0; draws.size() < wanted && widenings < kMaxWidenings;) {
      Point point = draw(generations_.back(), std::pow(1.2, widenings), request.random);
      if (request.make_valid_and_check_new(point)) {
        draws.push_back(std::move(point));
      } else {
        ++widenings;
      }
    }
    if (draws.empty()) return std::nullopt;
    return draws.size() == 1 ? draws.front() : screened(draws, request.history);
  }

 private:
  [[nodiscard]] const Point& screened(const std::vector<Point>& draws,
                                      const History& history) const {
    const EncodedTrials latest =
        history.results_after(generations_.back().last_number - kLatestResults);
    std::vector<double> distances;
    for (const EncodedTrial* result : latest) distances.push_back(offset_of(result->point).norm());
    EncodedTrials nearest;
    for (const std::size_t index : ascending_order(distances)) {
      if (nearest.size() < kNearestResults) nearest.push_back(latest[index]);
    }
    nearest = best_of(nearest, 1, nearest.size());

    MatrixXd known(numeric_axes_.size(), nearest.size());
    for (Index rank = 0; rank < known.cols(); ++rank) {
      known.col(rank) = offset_of(nearest[rank]->point);
    }
    MatrixXd drawn(numeric_axes_.size(), draws.size());
    for (Index index = 0; index < drawn.cols(); ++index) drawn.col(index) = offset_of(draws[index]);
    return draws[cma::most_promising(drawn, known)];
  }

  /// The point's offset from the centre of the search, in units that make a usual draw's 1 long.
  [[nodiscard]] VectorXd offset_of(const Point& point) const {
    const Distribution& numbers = generations_.back().numbers;
    const VectorXd step = numbers_of(point, numbers.mean) - numbers.mean;
    return numbers.inverse_root * step / (numbers.step_size * rates_.usual_length);
  }

  void catch_up(const History& history) {
    if (generations_.empty()) generations_.push_back(first_generation(history));
    EncodedTrials members;
    EncodedTrials all;
    for (const EncodedTrial* result : history.results_after(generations_.back().last_number)) {
      all.push_back(result);
      if (!is_foreign(*result)) members.push_back(result);
      if (members.size() < population_) continue;
      generations_.push_back(successor(generations_.back(), members));
      follow_best(generations_.back(), *best_of(all, 1, 1).front());
      if (generations_.size() > kKeptGenerations) generations_.pop_front();
      members.clear();
      all.clear();
    }
  }

  [[nodiscard]] bool is_foreign(const EncodedTrial& result) const {
    return takeover_.is_foreign && takeover_.is_foreign(result.number);
  }

  /// The point's numbers, with those of `fallback` for any that it lacks. A result from outside a
  /// range draws the search to the edge, and no further.
  [[nodiscard]] VectorXd numbers_of(const Point& point, VectorXd fallback) const {
    for (Index row = 0; row < fallback.size(); ++row) {
      const double position = point[numeric_axes_[row]];
      if (!is_absent(position)) fallback[row] = std::clamp(position, 0.0, 1.0);
    }
    return fallback;
  }

  void count_categories(Generation& generation, const Point& point, double weight) const {
    for (std::size_t choice = 0; choice < categorical_axes_.size(); ++choice) {
      const std::size_t axis = categorical_axes_[choice];
      if (is_absent(point[axis])) continue;
      generation.categories[choice][cube_.axis(axis).level_at(point[axis])] += weight;
    }
  }

  /// It is centred on the user's first set, or shaped like the better results taken over.
  [[nodiscard]] Generation first_generation(const History& history) const {
    Generation first{.numbers = Distribution(std::ssize(numeric_axes_))};
    for (const std::size_t axis : categorical_axes_) {
      first.categories.emplace_back(cube_.axis(axis).levels());
    }
    Distribution& numbers = first.numbers;
    numbers.mean = numbers_of(start_, numbers.mean);
    if (takeover_.results == 0) return first;

    EncodedTrials earlier = history.results_after(first.last_number);
    earlier.resize(takeover_.results);
    first.last_number = earlier.back()->number;
    const double count = std::ceil(kTakeoverShare * static_cast<double>(earlier.size()));
    const EncodedTrials leaders = best_of(earlier, 1, static_cast<std::size_t>(count));
    follow_best(first, *leaders.front());
    numbers.mean = numbers_of(leaders.front()->point, numbers.mean);
    const double share = 1 / static_cast<double>(leaders.size());
    numbers.covariance.setZero();
    for (const EncodedTrial* leader : leaders) {
      const VectorXd step = numbers_of(leader->point, numbers.mean) - numbers.mean;
      numbers.covariance += share * step * step.transpose();
      count_categories(first, leader->point, share);
    }
    const double variance = numbers.covariance.diagonal().mean();
    numbers.covariance.diagonal().array() += (kTakeoverRounding * variance) + 1e-12;
    numbers.step_size = 1;
    numbers.decompose();
    return first;
  }

  /// Moves to a result of another method's that beats all before it.
  void follow_best(Generation& generation, const EncodedTrial& best) const {
    const bool is_sound = best.outcome == Outcome::completed && best.is_feasible();
    if (!is_sound || best.losses.front() >= generation.least_loss) return;
    generation.least_loss = best.losses.front();
    if (!is_foreign(best)) return;
    generation.numbers.mean = numbers_of(best.point, generation.numbers.mean);
  }

  [[nodiscard]] Generation successor(Generation generation, const EncodedTrials& members) const {
    generation.last_number = members.back()->number;
    const EncodedTrials ranked = best_of(members, 1, members.size());
    Distribution& numbers = generation.numbers;
    for (auto& frequencies : generation.categories) {
      for (double& frequency : frequencies) frequency *= 1 - kCategoryRate;
    }
    MatrixXd steps(numeric_axes_.size(), ranked.size());
    for (Index rank = 0; rank < steps.cols(); ++rank) {
      const Point& point = ranked[rank]->point;
      steps.col(rank) = (numbers_of(point, numbers.mean) - numbers.mean) / numbers.step_size;
      if (rank >= rates_.weights.size()) continue;
      count_categories(generation, point, kCategoryRate * rates_.weights[rank]);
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
  Takeover takeover_;
  Point start_;  ///< The first set in `initial`, as far as it is given.
  std::deque<Generation> generations_;
};

}  // namespace

std::unique_ptr<Strategy> make_cmaes(const Cube& cube, const Spec& spec, Takeover takeover) {
  return std::make_unique<Cmaes>(cube, spec, std::move(takeover));
}

}  // namespace tunemq::search
