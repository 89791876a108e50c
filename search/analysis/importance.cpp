/// Importance is the variance that a parameter's splits remove in a forest of randomised trees.
/// The trees fit ranks, so that a few diverged trials do not decide everything.
#include "search/analysis/importance.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "search/samplers/ranking.hpp"

namespace tunemq::search {
namespace {

constexpr std::size_t kMinResults = 4;
constexpr std::size_t kMaxExplained = 1000;
/// Limits the product of results, parameters and trees, and so the time that an estimate takes.
constexpr std::size_t kWork = 200'000;
constexpr std::size_t kMaxTrees = 64;
constexpr int kDepth = 6;
constexpr int kCutsPerAxis = 3;

class Forest {
 public:
  Forest(const Cube& cube, const EncodedTrials& results)
      : cube_(cube), results_(results), targets_(final_ranks(results)), gains_(cube.size()) {}

  void grow_tree() {
    std::vector<std::size_t> rows(results_.size());
    std::iota(rows.begin(), rows.end(), 0);
    grow(rows, kDepth);
  }

  [[nodiscard]] const std::vector<double>& gains() const { return gains_; }

 private:
  struct Cut {
    std::size_t axis = 0;
    double position = 0;
    double gain = 0;
  };

  /// A row that lacks the parameter goes right. gain_of leaves such rows out, so that the credit
  /// for switching a parameter on goes to the parameter that its condition names.
  [[nodiscard]] bool is_left(const Cut& cut, std::size_t row) const {
    const double position = results_[row]->point[cut.axis];
    return cube_.axis(cut.axis).ordered() ? position <= cut.position : position == cut.position;
  }

  /// How much the cut lowers the sum of squared errors, minus what it would on pure noise.
  [[nodiscard]] double gain_of(const Cut& cut, std::span<const std::size_t> rows) const {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double left_count = 0;
    double left_sum = 0;
    for (const std::size_t row : rows) {
      if (is_absent(results_[row]->point[cut.axis])) continue;
      const double target = targets_[row] - targets_[rows.front()];
      const double left = is_left(cut, row) ? 1 : 0;
      count += 1;
      sum += target;
      squares += target * target;
      left_count += left;
      left_sum += left * target;
    }
    if (left_count == 0 || left_count == count) return 0;
    const double excess = left_sum - (left_count * sum / count);
    const double variance = (squares - (sum * sum / count)) / count;
    return (excess * excess * count / (left_count * (count - left_count))) - variance;
  }

  void grow(std::span<std::size_t> rows, int depth) {
    if (depth == 0 || rows.size() < kMinResults) return;
    Cut best;
    const auto& axes = cube_.varying();
    // The first axis wins a tie, so it is chosen at random. Parameters that always change together
    // then share the credit.
    const std::size_t first = random_.below(axes.size());
    for (std::size_t turn = 0; turn < axes.size() * kCutsPerAxis; ++turn) {
      const std::size_t axis = axes[(first + turn) % axes.size()];
      Cut cut{axis, results_[rows[random_.below(rows.size())]]->point[axis]};
      cut.gain = gain_of(cut, rows);
      if (cut.gain > best.gain) best = cut;
    }
    if (best.gain == 0) return;
    gains_[best.axis] += best.gain;
    const auto right =
        std::ranges::partition(rows, [&](std::size_t row) { return is_left(best, row); });
    grow(rows.first(rows.size() - right.size()), depth - 1);
    grow(rows.last(right.size()), depth - 1);
  }

  const Cube& cube_;
  const EncodedTrials& results_;
  std::vector<double> targets_;
  std::vector<double> gains_;
  Random random_{0};
};

}  // namespace

std::map<std::string, double> importances(const Space& space,
                                          const std::vector<Observation>& observations) {
  const Cube cube(space);
  const std::size_t axes = cube.varying().size();
  if (axes == 0) return {};
  std::vector<const Observation*> scored;
  for (const Observation& observation : observations) {
    if (observation.confirms) continue;
    if (observation.outcome == Outcome::completed || observation.outcome == Outcome::partial) {
      scored.push_back(&observation);
    }
  }
  const std::size_t count = std::min({scored.size(), kMaxExplained, kWork / 4 / axes});
  std::vector<EncodedTrial> kept;
  kept.reserve(count);
  EncodedTrials results;
  for (std::size_t index = 0; index < count; ++index) {
    const Observation& observation = *scored[index * scored.size() / count];
    const EncodedTrial& trial = kept.emplace_back(observation, cube.encode(observation.params), 1);
    if (trial.is_result()) results.push_back(&trial);
  }
  if (results.size() < kMinResults) return {};

  Forest forest(cube, results);
  for (auto trees = std::min(kWork / (count * axes), kMaxTrees); trees > 0; --trees) {
    forest.grow_tree();
  }
  const double total = std::accumulate(forest.gains().begin(), forest.gains().end(), 0.0);
  if (total == 0) return {};
  std::map<std::string, double> shares;
  for (const std::size_t axis : cube.varying()) {
    shares[cube.name(axis)] = forest.gains()[axis] / total;
  }
  return shares;
}

}  // namespace tunemq::search
