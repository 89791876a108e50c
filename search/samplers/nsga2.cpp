/// NSGA-II in its steady-state form: the population is the best of the results so far, so no slot
/// waits for a generation to end, and there is no state to keep.
#include <algorithm>
#include <cmath>

#include "search/samplers/ranking.hpp"
#include "search/samplers/strategy.hpp"

namespace tunemq::search {
namespace {

constexpr std::int64_t kPopulation = 20;
/// The distribution indices of crossover and mutation: higher keeps a child nearer its parents.
constexpr double kCrossoverIndex = 5;
constexpr double kMutationIndex = 10;
constexpr int kMaxChildren = 64;

/// Simulated binary crossover.
double cross(double own, double other, Random& random) {
  const double draw = random.uniform();
  const double spread =
      std::pow(draw < 0.5 ? 2 * draw : 0.5 / (1 - draw), 1 / (kCrossoverIndex + 1));
  return ((own + other) / 2) + (spread * (own - other) / 2);
}

/// Polynomial mutation; a discrete value always changes.
double mutate(const Axis& axis, double position, Random& random) {
  if (!axis.ordered()) return axis.neighbour(position, random);
  const double shift = 1 - std::pow(random.uniform(), 1 / (kMutationIndex + 1));
  const double moved = axis.snap(position + (random.below(2) == 0 ? shift : -shift));
  const bool stuck = axis.levels() > 0 && moved == axis.snap(position);
  return stuck ? axis.neighbour(position, random) : moved;
}

Point breed(const Cube& cube, const Point& mother, const Point& father, Random& random) {
  Point child = mother;
  for (const std::size_t index : cube.varying()) {
    const Axis& axis = cube.axis(index);
    double& gene = child[index];
    if (is_absent(gene)) {
      gene = father[index];
    } else if (!is_absent(father[index]) && random.below(2) == 0) {
      gene = axis.ordered() ? cross(father[index], gene, random) : father[index];
    }
    if (!is_absent(gene) && random.below(cube.varying().size()) == 0) {
      gene = mutate(axis, gene, random);
    }
  }
  return child;
}

class Nsga2 final : public Strategy {
 public:
  explicit Nsga2(const Search& options) : population_(options.population.value_or(kPopulation)) {}

  std::optional<Point> suggest(ProposalRequest& request) override {
    if (!request.has_finished_startup(population_)) return std::nullopt;
    const auto size = static_cast<std::size_t>(population_);
    const EncodedTrials parents = best_of(request.history.representative_results(3 * size),
                                          request.history.objectives(), size);
    const auto tournament = [&]() -> const Point& {
      const std::uint64_t first = request.random.below(parents.size());
      return parents[std::min(first, request.random.below(parents.size()))]->point;
    };
    for (int attempt = 0; attempt < kMaxChildren; ++attempt) {
      const Point& mother = tournament();
      Point child = breed(request.cube, mother, tournament(), request.random);
      if (request.make_valid_and_check_new(child)) return child;
    }
    return std::nullopt;
  }

 private:
  std::int64_t population_;
};

}  // namespace

std::unique_ptr<Strategy> make_nsga2(const Search& options) {
  return std::make_unique<Nsga2>(options);
}

}  // namespace tunemq::search
