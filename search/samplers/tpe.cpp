/// The multivariate tree-structured Parzen estimator: draws candidates around the best results,
/// and takes the one most likely under their density relative to that of the rest.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "search/analysis/statistics.hpp"
#include "search/samplers/cost_model.hpp"
#include "search/samplers/exploration.hpp"
#include "search/samplers/opening.hpp"
#include "search/samplers/ranking.hpp"
#include "search/samplers/strategy.hpp"

namespace tunemq::search {
namespace {

constexpr std::int64_t kTpeStartup = 10;
constexpr double kGoodShare = 0.15;
constexpr std::size_t kMaxGood = 25;
constexpr std::size_t kMaxTpeResults = 150;
constexpr std::size_t kMaxTpePending = 64;
constexpr std::size_t kCandidates = 24;
/// The least and greatest width of a kernel, as multiples of the mean gap between members. Each
/// proposal draws its least width between the first two, so that some steps are coarse and some
/// fine.
constexpr double kFinestWidth = 0.33;
constexpr double kCoarsestWidth = 1.3;
constexpr double kGreatestWidth = 2;
/// Limits the draws for one proposal. In a space that is nearly used up, most hit tried sets.
constexpr std::size_t kMaxTpeDraws = 8 * kCandidates;

/// A mixture of the space's own distribution and one kernel around each member. A kernel is a
/// product over the axes, which keeps the dependence between parameters.
class Parzen {
 public:
  Parzen(const Cube& cube, const EncodedTrials& members, std::vector<double> weights,
         double least_width)
      : cube_(cube), members_(members), weights_(std::move(weights)), kernels_(cube.size()) {
    for (const double weight : weights_) total_weight_ += weight;
    for (const std::size_t axis : cube.varying()) fit(axis, least_width);
  }

  [[nodiscard]] Point draw(Random& random) const {
    Point point(cube_.size(), kAbsent);
    double weight_left = random.uniform() * total_weight_;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      weight_left -= weights_[member];
      if (weight_left >= 0) continue;
      for (const std::size_t axis : cube_.varying()) point[axis] = draw(axis, member, random);
      break;
    }
    return point;
  }

  /// Relative to the uniform density.
  [[nodiscard]] double log_density(const Point& point) const {
    std::vector<double> logs(members_.size());
    for (const std::size_t axis : cube_.varying()) {
      if (!is_absent(point[axis])) add_log_kernels(axis, point[axis], logs);
    }
    double largest = 0;
    for (const double log : logs) largest = std::max(largest, log);
    double sum = std::exp(-largest);
    for (std::size_t member = 0; member < logs.size(); ++member) {
      constexpr double kNegligible = -20;
      const double log = logs[member] - largest;
      if (log > kNegligible) sum += weights_[member] * std::exp(log);
    }
    return largest + std::log(sum / total_weight_);
  }

 private:
  /// One member's kernel on one axis. Where the member lacks the parameter, all fields are zero,
  /// which makes the kernel flat.
  struct Kernel {
    double centre = 0;
    /// One over the width. On a categorical axis, the log of how much likelier the member's own
    /// category is than another.
    double sharpness = 0;
    double log_peak = 0;
  };

  /// The share of a categorical kernel that is spread evenly over all categories.
  [[nodiscard]] double uniform_share(const Axis& axis) const {
    const auto levels = static_cast<double>(axis.levels());
    return levels / (levels + static_cast<double>(members_.size()) + 1);
  }

  void fit(std::size_t index, double least_width) {
    const Axis& axis = cube_.axis(index);
    auto& kernels = kernels_[index];
    kernels.resize(members_.size());
    std::vector<std::pair<double, std::size_t>> centres;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      const double position = members_[member]->point[index];
      if (!is_absent(position)) centres.emplace_back(std::clamp(position, 0.0, 1.0), member);
    }
    if (!axis.ordered()) {
      const double other = uniform_share(axis);
      const double own = other + ((1 - other) * static_cast<double>(axis.levels()));
      const double log_odds = std::log(own / other);
      const double log_peak = std::log(own);
      for (const auto& [centre, member] : centres) kernels[member] = {centre, log_odds, log_peak};
      return;
    }
    // A kernel is as wide as the larger gap to a neighbour, so it narrows as results gather.
    std::ranges::sort(centres);
    const double mean_gap = 1 / std::min(static_cast<double>(centres.size()) + 2, 100.0);
    double least = least_width * mean_gap;
    if (axis.levels() > 0) least = std::max(least, 0.4 / static_cast<double>(axis.levels()));
    for (std::size_t place = 0; place < centres.size(); ++place) {
      const auto [centre, member] = centres[place];
      double width = centres.size() == 1 ? 1 : 0;
      if (place > 0) width = std::max(width, centre - centres[place - 1].first);
      if (place + 1 < centres.size()) width = std::max(width, centres[place + 1].first - centre);
      width = std::max(least, std::min(width, kGreatestWidth * mean_gap));
      kernels[member] = {centre, 1 / width,
                         std::log(normal_density(0) / (width * mass_inside(centre, width)))};
    }
  }

  static double mass_inside(double centre, double width) {
    const auto tail = [&](double gap) { return gap > 4 * width ? 0 : normal_cdf(-gap / width); };
    return 1 - tail(centre) - tail(1 - centre);
  }

  double draw(std::size_t axis, std::size_t member, Random& random) const {
    const Kernel& kernel = kernels_[axis][member];
    if (kernel.sharpness == 0) return kAbsent;
    if (!cube_.axis(axis).ordered()) {
      return random.uniform() < uniform_share(cube_.axis(axis)) ? kAbsent : kernel.centre;
    }
    while (true) {
      const double position = kernel.centre + (random.normal() / kernel.sharpness);
      if (position >= 0 && position <= 1) return position;
    }
  }

  void add_log_kernels(std::size_t axis, double position, std::vector<double>& logs) const {
    const bool ordered = cube_.axis(axis).ordered();
    for (std::size_t member = 0; member < logs.size(); ++member) {
      const Kernel& kernel = kernels_[axis][member];
      const double distance = (position - kernel.centre) * kernel.sharpness;
      const double mismatch = position == kernel.centre ? 0 : kernel.sharpness;
      logs[member] += kernel.log_peak - (ordered ? distance * distance / 2 : mismatch);
    }
  }

  const Cube& cube_;
  const EncodedTrials& members_;
  std::vector<double> weights_;
  double total_weight_ = 1;                   ///< The space's own distribution has weight 1.
  std::vector<std::vector<Kernel>> kernels_;  ///< By axis, then member.
};

/// With one objective, better results weigh more; the mean weight is about 1.
std::vector<double> weights_of_good(std::size_t count, std::size_t objectives) {
  std::vector<double> weights(count, 1);
  for (std::size_t rank = 0; objectives == 1 && rank < count; ++rank) {
    weights[rank] =
        3 * std::pow(static_cast<double>(count - rank) / static_cast<double>(count + 1), 2);
  }
  return weights;
}

std::vector<Point> draw_candidates(const Parzen& promising, ProposalRequest& request) {
  std::vector<Point> candidates;
  for (std::size_t draws = 0; draws < kMaxTpeDraws && candidates.size() < kCandidates; ++draws) {
    Point point = promising.draw(request.random);
    if (request.make_valid_and_check_new(point)) candidates.push_back(std::move(point));
  }
  return candidates;
}

class Tpe final : public Strategy {
 public:
  explicit Tpe(const Search& options) : startup_(options.startup.value_or(kTpeStartup)) {}

  std::optional<Point> suggest(ProposalRequest& request) override {
    if (!request.has_finished_startup(startup_)) return guided_opening(request);
    const History& history = request.history;
    EncodedTrials bad = history.representative_results(kMaxTpeResults);
    std::vector<Point> candidates = exploration_candidates(request, bad);
    const auto share = std::ceil(kGoodShare * static_cast<double>(history.result_count()));
    EncodedTrials good =
        best_of(bad, history.objectives(), std::min(static_cast<std::size_t>(share), kMaxGood));
    std::erase_if(good,
                  [](const EncodedTrial* result) { return result->outcome == Outcome::failed; });
    std::erase_if(bad,
                  [&](const EncodedTrial* result) { return std::ranges::count(good, result) > 0; });
    // Running trials count as bad results, so that the next trial goes somewhere else.
    for (const EncodedTrial* running : history.pending(kMaxTpePending)) bad.push_back(running);

    const double width =
        kFinestWidth * std::pow(kCoarsestWidth / kFinestWidth, request.random.uniform());
    const Parzen promising(request.cube, good, weights_of_good(good.size(), history.objectives()),
                           width);
    const Parzen rest(request.cube, bad, std::vector<double>(bad.size(), 1), width);
    if (candidates.empty()) candidates = draw_candidates(promising, request);
    if (candidates.empty()) return std::nullopt;
    const auto costs = CostModel::fit(request.cube, history);
    std::vector<double> ratios(candidates.size());
    std::ranges::transform(candidates, ratios.begin(), [&](const Point& point) {
      const double ratio = promising.log_density(point) - rest.log_density(point);
      return costs ? ratio - std::log(costs->price(point)) : ratio;
    });
    return candidates[ascending_order(ratios).back()];
  }

 private:
  std::int64_t startup_;
};

}  // namespace

std::unique_ptr<Strategy> make_tpe(const Search& options) { return std::make_unique<Tpe>(options); }

}  // namespace tunemq::search
