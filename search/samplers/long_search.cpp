/// What `auto` does beyond its first trials. A Gaussian process holds only so many results, and
/// stalls once it has found the right region. So a method whose cost does not grow takes over, and
/// the Gaussian process gets an ever smaller share of the trials, to look for a better region.
#include <algorithm>
#include <bit>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {
namespace {

/// The number of results at which CMA-ES takes over, and at which TPE does.
constexpr std::int64_t kEvolutionHandover = 128;
constexpr std::int64_t kTpeHandover = 512;

/// CMA-ES needs one loss to descend, and mostly numbers that it can move in small steps.
bool suits_evolution(const Spec& spec, const Cube& cube) {
  const auto fine = std::ranges::count_if(cube.varying(), [&](std::size_t index) {
    return cube.axis(index).ordered() && !cube.axis(index).is_coarse();
  });
  return spec.objectives.size() == 1 && !spec.early_stopping && fine >= 2 &&
         2 * fine >= std::ssize(cube.varying());
}

/// Whether the Gaussian process proposes this set. Its share is a quarter at first, and falls
/// to a quarter of that whenever the search doubles in length.
bool is_scouting(std::int64_t number, std::int64_t handover) {
  constexpr std::int64_t kLongest = 16;  // From there on the share stays as it is.
  const auto lengths = std::bit_floor(
      static_cast<std::uint64_t>(std::clamp<std::int64_t>(number / handover, 1, kLongest)));
  return number % static_cast<std::int64_t>(4 * lengths * lengths) == 0;
}

class LongSearch final : public Strategy {
 public:
  LongSearch(const Spec& spec, const Cube& cube)
      : handover_(std::max(suits_evolution(spec, cube) ? kEvolutionHandover : kTpeHandover,
                           spec.search.startup.value_or(0))),
        first_(make_bayesian(cube, *spec.seed, spec.search)) {
    const auto is_foreign = [this](std::int64_t number) { return is_scouting(number, handover_); };
    second_ = suits_evolution(spec, cube) ? make_cmaes(cube, spec, {handover_, is_foreign})
                                          : make_tpe(spec.search);
  }

  std::optional<Point> suggest(ProposalRequest& request) override {
    const bool is_early = static_cast<std::int64_t>(request.history.result_count()) < handover_;
    const bool is_firsts_turn = is_early || is_scouting(request.number, handover_);
    return (is_firsts_turn ? first_ : second_)->suggest(request);
  }

  void invalidate(std::int64_t number) override { second_->invalidate(number); }

 private:
  std::int64_t handover_;
  std::unique_ptr<Strategy> first_;
  std::unique_ptr<Strategy> second_;
};

}  // namespace

std::unique_ptr<Strategy> make_long_search(const Cube& cube, const Spec& spec) {
  return std::make_unique<LongSearch>(spec, cube);
}

}  // namespace tunemq::search
