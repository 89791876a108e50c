/// Holds the results that a learning sampler has observed, indexed so that the best, the latest and
/// the pending ones are quick to find.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "search/samplers/sampler.hpp"
#include "search/space/cube.hpp"

namespace tunemq::search {

/// An Observation whose parameters are encoded as a point. Its numbers are finite, and unless it is
/// pending, failed or abandoned it has a loss for each objective or, if partial, at least the
/// first.
struct EncodedTrial {
  EncodedTrial(const Observation& observation, Point position, std::size_t objectives);

  /// Whether the trial has an outcome that a sampler can learn from.
  [[nodiscard]] bool is_result() const {
    return outcome != Outcome::pending && outcome != Outcome::abandoned;
  }
  /// Whether early stopping pruned or paused it.
  [[nodiscard]] bool was_stopped() const { return outcome == Outcome::partial; }
  [[nodiscard]] bool is_feasible() const { return outcome != Outcome::failed && violation == 0; }

  std::int64_t number;
  Point point;
  /// It lies in today's space, so a new trial could match it. Otherwise its point may not say all
  /// that made its result.
  bool inside = true;
  Outcome outcome;
  std::vector<double> losses;
  double violation;
  double step;
  std::vector<std::pair<double, double>> rungs;
  std::size_t runs;            ///< How many runs its losses are the mean of; at least 1.
  std::optional<double> cost;  ///< Above 0.
  bool initial;
  bool earlier_revision;
};

using EncodedTrials = std::vector<const EncodedTrial*>;

/// Gives kBeyondAnyPosition if there are no trials.
[[nodiscard]] double squared_distance_to_nearest(const Cube& cube, const Point& point,
                                                 const EncodedTrials& trials);

/// The latest observation of each set. Nothing here depends on the order in which they came.
class History {
 public:
  explicit History(std::size_t objectives) : objectives_(objectives) {}

  void record(EncodedTrial trial);

  [[nodiscard]] std::size_t objectives() const { return objectives_; }
  [[nodiscard]] std::size_t result_count() const { return results_.size(); }
  [[nodiscard]] std::size_t pending_count() const { return pending_.size(); }
  /// The latest `limit` sets that are waiting or running.
  [[nodiscard]] EncodedTrials pending(std::size_t limit) const;
  /// The results with a number above `number`, by number.
  [[nodiscard]] EncodedTrials results_after(std::int64_t number) const;
  /// At most `limit` results that represent the whole history, sorted by number: the best, the
  /// latest, and an even spread of the rest. It keeps the cost of a model bounded however long the
  /// history grows.
  [[nodiscard]] EncodedTrials representative_results(std::size_t limit) const;

 private:
  /// A coarse order that needs no other results: by feasibility, progress and first loss.
  struct CoarseOrder {
    bool operator()(const EncodedTrial* a, const EncodedTrial* b) const;
  };

  [[nodiscard]] EncodedTrials best_results(std::size_t limit) const;

  std::size_t objectives_;
  std::vector<std::unique_ptr<EncodedTrial>> all_;  ///< Sorted by number, like the next two.
  EncodedTrials results_;
  EncodedTrials pending_;
  std::set<const EncodedTrial*, CoarseOrder> best_first_;
};

}  // namespace tunemq::search
